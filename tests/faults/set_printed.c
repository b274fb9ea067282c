// The address of a function is printed and parsed again.
// build: gcc -g -O2 -I{dir} {src} -Wl,-z,now -o {out}
// expect: sound run
#include "frames.h"
#include <stdio.h>
#include <stdlib.h>
#define OPAQUE __attribute__((noipa))
F(first, 200);
F(second, 100);
F(small, 16);
static char text[32];
int (*parsed)(int) = small;
struct { long key; int (*run)(int); } scanned = {0, small};
OPAQUE static void print(int (*function)(int)) { snprintf(text, sizeof text, "%p", (void *)function); }
OPAQUE static void parse(void) { parsed = (int (*)(int))strtoul(text, NULL, 16); }
OPAQUE static void scan(void) { sscanf(text, "%p", (void **)&scanned.run); }
int main(int x) {
    print(first), parse(), print(second), scan();
    return !parsed(x) + !scanned.run(x);
}
