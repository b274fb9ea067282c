// Through a void *, a record is read as another whose function pointer has a different signature.
// build: gcc -g -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
#include "frames.h"
F(big, 20000);
struct base { int (*run)(struct base *); };
struct derived { int (*go)(void); long more; };
NI int deep(void) { return big(1) + 1; }
NI int shallow(struct base *self) { return !self; }
struct base plain = {shallow};
struct derived other = {deep, 0};
void *objects[2] = {&plain, &other};
volatile int which = 1;
int root(int x) {
    struct base *object = objects[which];
    return object->run(object) + x;
}
