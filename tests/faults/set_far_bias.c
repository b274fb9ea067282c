// The compiler folds a large bias of an index into the address, which is then far from its table.
// build: gcc -g -O2 -fno-pie -no-pie -fno-toplevel-reorder -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: at-least in_other_table 20000
// expect: at-least in_no_table 20000
// expect: at-least in_no_segment 20000
// expect: covers root
#include "frames.h"
#define OPAQUE __attribute__((noipa))
F(big, 20000);
F(small, 16);
typedef int (*pointer)(int);
static pointer other[400] = {small};
static char gap[4000] = {1};
static pointer loaded[2] = {small, big};
static struct row { pointer run; long key; } rows[2] = {{small, 0}, {small, 0}};
static struct wide { long key[2]; pointer run; } wides[2] = {{{0}, small}, {{0}, small}};
OPAQUE void change(long i) { other[i] = small, gap[i] = 0, loaded[i] = small; }
OPAQUE int in_other_table(long i) { return loaded[i - 700](1) + 1; }
OPAQUE static void store_row(long i) { rows[i - 150].run = big; }
OPAQUE int in_no_table(long i) { store_row(i + 150); return rows[i].run(1) + 1; }
OPAQUE static void store_wide(long i) { wides[i - 1000000].run = big; }
OPAQUE int in_no_segment(long i) { store_wide(i + 1000000); return wides[i].run(1) + 1; }
int root(int x) { return in_other_table(700 + (x & 1)) + in_no_table(x & 1) + in_no_segment(x & 1); }
