// A library alone cannot know that its program will not define an exported table of functions too.
// build: gcc -O2 -I{dir} -fPIC -shared {src} -o {out}
// expect: at-least root 4000
// expect: reaches root small
// expect: bounded inner
#include "frames.h"
static F(small, 16);
struct ops { int (*run)(int); };
__attribute__((weak)) const struct ops board_ops = {small};
__attribute__((weak, visibility("hidden"))) const struct ops own_ops = {small};
int root(int x) { return board_ops.run(x) + 1; }
int inner(int x) { return own_ops.run(x) + 1; }
