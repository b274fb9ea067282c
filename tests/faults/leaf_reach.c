// A leaf is charged the red zone that its indexes can reach: all of it only if one may be negative.
// build: gcc -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
// expect: redzone upward 24
// expect: at-most upward 32
// expect: at-least biased 136
#include "frames.h"
F(upward, 16);
__attribute__((noinline)) int biased(long first, long last) {
    volatile char bytes[100];
    for (long i = first; i <= last; i++) bytes[i + 90] = 1;
    return bytes[last + 90];
}
int root(int x) { return upward(x) + biased(-90, x & 7); }
