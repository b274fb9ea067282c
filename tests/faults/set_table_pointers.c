// A global table is reached through a pointer with a type, which starts in its middle or is cast.
// build: gcc -g -O2 -fno-strict-aliasing -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: at-least forwards 20000
// expect: at-least backwards 20000
// expect: at-least by_index 20000
// expect: at-least by_record 20000
// expect: at-least by_row 20000
// expect: at-least reads 20000
// expect: covers root
#include "frames.h"
#define OPAQUE __attribute__((noipa))
volatile int zero;

// Each has a signature of its own, so that no set borrows from another.
#define TABLE(name, size)                                                                          \
    typedef int (*name##_pointer)(struct name *);                                                  \
    OPAQUE static int name##_small(struct name *p) { return !p; }                                  \
    OPAQUE static int name##_big(struct name *p) {                                                 \
        volatile char room[20000];                                                                 \
        return room[0] = room[19999] = !p;                                                         \
    }                                                                                              \
    static name##_pointer name size = {name##_small}
struct a; struct b; struct c; struct d; struct e; struct f;
TABLE(a, [8]);
TABLE(b, [8]);
TABLE(c, [8]);
TABLE(d, [8]);
TABLE(e, [4][4]);
TABLE(f, [8]);

OPAQUE int forwards(void) {
    for (a_pointer *p = a + 2; p < a + 7 + zero; p++) *p = a_big;
    return a[3](0) + 1;
}
OPAQUE int backwards(void) {
    for (b_pointer *p = b + 7; p > b + zero; p--) *p = b_big;
    return b[1](0) + 1;
}
OPAQUE static void set(c_pointer *p) { *p = c_big; }
OPAQUE int by_index(void) { set(c + 3 + zero); return c[3](0) + 1; }
struct pair { d_pointer first, second; };
OPAQUE static void set_second(struct pair *p) { p->second = d_big; }
OPAQUE int by_record(void) { set_second((struct pair *)d); return d[1](0) + 1; }
OPAQUE static void set_row(e_pointer (*row)[4]) { (*row)[1] = e_big; }
OPAQUE int by_row(void) { set_row(e + 2 + zero); return e[2][1](0) + 1; }
OPAQUE static int call(f_pointer *p) { return (*p)(0) + 1; }
OPAQUE int reads(void) { f[3] = f_big; return call(f + 3 + zero) + 1; }
int root(int x) { return forwards() + backwards() + by_index() + by_record() + by_row() + reads(); }
