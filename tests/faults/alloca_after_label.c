// An alloca after the label of a computed goto may run any number of times. gcc -Os shares one jump, and -O2 does not.
// build: gcc -Os -Dinterpret=shared -c {src} -o a.o && gcc -O2 -DMAIN -Wl,-z,now a.o {src} -o {out}
// expect: at-least shared 4000
// expect: at-least interpret 4000
// expect: sound run
#include <alloca.h>

__attribute__((noipa)) static void use(volatile char *p) { *p = 1; }
static void *handlers[3];

__attribute__((noipa)) int interpret(const char *code) {
    if (!handlers[0]) handlers[0] = &&count, handlers[1] = &&grow, handlers[2] = &&stop;
    int sum = 0;
    goto *handlers[(int)*code++];
count:
    sum++;
    goto *handlers[(int)*code++];
grow:
    use(alloca(2000));
    goto *handlers[(int)*code++];
stop:
    return sum;
}

#ifdef MAIN
int shared(const char *code);
int main(void) { return interpret("\1\0\1\2") - shared("\1\0\1\2"); }
#endif
