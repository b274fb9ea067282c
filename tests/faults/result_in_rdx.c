// A callee gets one table in rdx, and hands back another there, as half of its result.
// build: gcc -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
// expect: reaches root big
#include "frames.h"
F(small, 16);
F(big, 4000);
typedef int (*fn)(int);
static const fn usual[] = {small, small}, other[] = {big, big};
struct choice {
    long index;
    const fn *table;
};
__attribute__((noipa)) struct choice choose(int x, int y, const fn *table) {
    return (struct choice){y, x & 4 ? other : table};
}
int root(int x) {
    struct choice chosen = choose(x, x, usual);
    return chosen.table[chosen.index & 1](x) + 1;
}
