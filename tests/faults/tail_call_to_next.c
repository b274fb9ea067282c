// A tail call through a register, to the function that starts where this one ends.
// build: clang -Oz -mcmodel=large -fPIE -pie -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
// expect: edge root next
#include "frames.h"
static int next(int);
int root(int x) { return next(x + 1); }
static F(next, 4000);
