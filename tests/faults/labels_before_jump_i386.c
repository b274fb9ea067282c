// With no symbols and no unwind tables, a function keeps its labels when another's switch runs on into their table.
// build: clang -m32 -O0 -fno-pie -no-pie -fno-asynchronous-unwind-tables -Wl,-z,now {src} -o {out} && strip {out}
// expect: sound run
#include "frames.h"

static F(small, 16)
static F(deep, 300)

NI int interpret(void **code, int fills) {
    static void *const labels[] = {&&a, &&b, &&c};
    for (int i = 0; fills && i < 3; i++) code[i] = labels[i];
    if (fills) return 0;
    goto **code;
a:
    small(0);
    goto **++code;
b:
    deep(0);
    goto **++code;
c:
    return 0;
}

NI int choose(int x) {
    switch (x) {
    case 0: return small(1);
    case 1: return small(2) + 1;
    case 2: return 7;
    case 3: return 9;
    case 4: return 0;
    default: __builtin_unreachable();
    }
}

int main(void) {
    void *code[3];
    return interpret(code, 1) + interpret(code, 0) + choose(4);
}
