// A weak function that nothing defines is never called.
// build: gcc -O2 {src} -o {out}
// expect: bounded main
extern void hook(void) __attribute__((weak));
int main(void) {
    if (hook) hook();
    return 0;
}
