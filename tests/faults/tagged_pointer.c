// A pointer to a function may carry a tag in its low bits, in data and in code.
// build: gcc -O2 -Wl,-z,now {src} -o {out}
// expect: live from_data
// expect: live from_code
// expect: sound run
#include "frames.h"
#include <stdint.h>

static F(from_data, 300)
static F(from_code, 400)
static volatile uintptr_t tagged = (uintptr_t)from_data + 1;

static NI int call(int x) { return ((int (*)(int))(tagged & ~(uintptr_t)1))(x) + 1; }

int main(int count, char **words) {
    int sum = call(count);
    tagged = (uintptr_t)from_code + 1;
    return sum + call(count) == 0;
}
