// With no symbols and no unwind tables, a computed goto after a call is no tail call of another function, even
// when that call happens to end at an aligned address.
// build: gcc -O2 -fno-pie -no-pie -fno-asynchronous-unwind-tables -Wl,-z,now {src} -o {out} && strip {out}
// expect: sound run
#include "frames.h"

static F(small, 16)
static F(deep, 300)
static volatile int sink;

/* One of the 16 has its call there. */
#define CHOOSER(n)                                    \
    static NI int choose_##n(int x) {                 \
        void *volatile next = x & 1 ? &&odd : &&even; \
        __asm__ volatile(".fill " #n ", 1, 0xf8");    \
        sink = small(x);                              \
        goto *next;                                   \
    odd:                                              \
        return deep(x) + 1;                           \
    even:                                             \
        return 2;                                     \
    }
#define EACH(M) M(0) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11) M(12) M(13) M(14) M(15)
#define CALL(n) sink = choose_##n(count);
EACH(CHOOSER)

int main(int count, char **words) {
    EACH(CALL)
    return 0;
}
