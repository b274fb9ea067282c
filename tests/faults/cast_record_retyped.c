// A function is copied with no type into a field of a second signature, which is read as a third.
// build: gcc -g -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
#include "frames.h"
F(big, 20000);
struct base { int (*run)(struct base *); };
struct derived { int (*go)(void); long more; };
NI long deep(struct derived *self) { return big(self->more) + 1; }
NI int shallow(struct base *self) { return !self; }
struct holder { long before; long (*held)(struct derived *); } holder = {0, deep};
void *volatile box = &holder;
struct base plain = {shallow};
struct derived other;
void *objects[2] = {&plain, &other};
volatile int which = 1;
NI void fill(struct derived *object) { object->go = (int (*)(void))((void **)box)[which]; }
int root(int x) {
    fill(&other);
    struct base *object = objects[which];
    return object->run(object) + x;
}
