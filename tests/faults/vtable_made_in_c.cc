// As in COM, a virtual call goes through a table of plain functions.
// build: g++ -g -O2 -I{dir} {src} -xc {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
#include "frames.h"
F(big, 20000);
struct Interface { virtual int run() { return 1; } } plain;
int implementation(void *) { return big(1) + 1; }
struct Table { int (*run)(void *); } table = {implementation};
struct Object { Table *methods; } object = {&table};
Interface *volatile current = &plain;
NI void choose() { current = (Interface *)&object; }
extern "C" int root(int x) {
    choose();
    return current->run() + x;
}
