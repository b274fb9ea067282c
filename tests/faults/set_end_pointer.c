// With no types, only a pointer just past a table is seen to leave, and a store counts back from it.
// build: gcc -O2 -fpie -pie -fno-toplevel-reorder -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: at-least from_code 20000
// expect: at-least from_data 20000
// expect: covers root
#include "frames.h"
#define OPAQUE __attribute__((noipa))
F(big, 20000);
F(small, 16);
typedef int (*pointer)(int);
static pointer first[4] = {small, small, small, small};
static char gap[32] = {1};
static pointer second[4] = {small, small, small, small};
static pointer *volatile top = second + 4;
OPAQUE void push(pointer *end) { end[-1] = big; }
OPAQUE int from_code(int x) { push(first + 4); return first[3](x) + 1; }
OPAQUE int from_data(int x) { push(top); return second[3](x) + 1; }
int root(int x) { return from_code(x) + from_data(x); }
