// With no types, a store counts from an address that lies far before its table.
// build: gcc -O2 -fno-pie -no-pie -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
#include "frames.h"
F(big, 20000);
F(small, 16);
static int (*table[2])(int) = {small, small};
__attribute__((noipa)) static void store(long i) { table[i - 700] = big; }
int root(int x) { store(700); return table[0](x) + 1; }
