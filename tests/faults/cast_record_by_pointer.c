// A record that is cast gets its function from a setter which is itself called through a pointer.
// build: gcc -g -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
#include "frames.h"
F(big, 20000);
struct base { int (*run)(struct base *); };
struct derived { int (*go)(void); long more; };
NI int deep(void) { return big(1) + 1; }
NI int shallow(struct base *self) { return !self; }
struct base plain = {shallow};
struct derived other;
void *objects[2] = {&plain, &other};
volatile int which = 1;
static void set(struct derived *object, int (*go)(void)) { object->go = go; }
void (*volatile setter)(struct derived *, int (*)(void)) = set;
int root(int x) {
    setter(&other, deep);
    struct base *object = objects[which];
    return object->run(object) + x;
}
