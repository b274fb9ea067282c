// With no symbols and no unwind tables, a table of labels must not run on into the table of functions after it.
// build: gcc -m32 -O1 -fno-pie -no-pie -fno-asynchronous-unwind-tables -Wl,-z,now {src} -o {out} && strip {out}
// expect: sound run
#include "frames.h"

static volatile int sink, zero;
static F(first, 98)
static F(second, 19)
static int (*const all[])(int) = {first, second, 0};

static NI void call_all(int x) {
    for (int (*const *p)(int) = all + zero; *p; p++) sink = (*p)(x);
}

static F(one, 77)
static F(other, 34)

static NI void choose(unsigned x) {
    static void *const labels[] = {&&a, &&b, &&c};
    goto *labels[x % 3];
a:
    sink = one(x);
b:
    sink = other(x);
c:
    sink = 0;
}

int main(void) {
    for (int i = zero; i < 3; i++) call_all(i), choose(i);
    return 0;
}
