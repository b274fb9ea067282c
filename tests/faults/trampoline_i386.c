// The code that builds a trampoline names an address 10 bytes into the nested function.
// build: gcc -m32 -O2 -Wl,-z,now,-z,execstack {src} -o {out}
// expect: reaches main deep
// expect: sound run
#include "frames.h"

static F(deep, 3000)
__attribute__((noipa)) static int apply(int (*f)(int), int x) { return f(x) + 1; }

int main(int count, char **words) {
    int nested(int x) { return deep(x) + count; }
    return apply(nested, count) == 0;
}
