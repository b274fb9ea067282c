// Lazy binding runs an IFUNC's resolver, on the stack of the first caller.
// build: gcc -O2 -I{dir} -DLIBRARY -fPIC -shared -Wl,-z,lazy {src} -o libwork.so && gcc -O2 {src} -L. -lwork -Wl,-z,now,-rpath,'$ORIGIN' -o {out}
// expect: sound run
int work(int);
#ifdef LIBRARY
#include "frames.h"
static F(probe, 9000);
static int fast(int x) { return x - 1; }
static void *resolve(void) { return probe(0) ? fast : 0; }
int chosen(int) __attribute__((ifunc("resolve")));
int work(int x) { return chosen(x) * 2; }
#else
int main(int count) { return work(count); }
#endif
