// A library built without -fPIC holds the addresses of functions in immediates, which the loader
// relocates: those of its own, of one that can be interposed, and of one in the program.
// build: gcc -O2 -I{dir} -DLIBRARY -fno-pic -mcmodel=large -shared -Wl,-z,notext,-z,now {src} -o libwork.so && gcc -O2 -I{dir} {src} -L. -lwork -Wl,-z,now,-rpath,'$ORIGIN' -o {out}
// expect: sound run
#include "frames.h"
int work(int), in_program(int);
#ifdef LIBRARY
static F(own, 1000);
F(exported, 2000);
static int (*volatile hook)(int);
int work(int x) {
    hook = own;
    x += hook(x);
    hook = exported;
    x += hook(x);
    hook = in_program;
    return x + hook(x);
}
#else
F(in_program, 3000);
int main(int count) { return work(count) & 0; }
#endif
