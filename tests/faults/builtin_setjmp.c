// With no symbols and no unwind tables, the code where __builtin_longjmp lands is still part of its function.
// build: gcc -m32 -Oz -fno-asynchronous-unwind-tables -fPIE -pie {src} -o {out} && cp {out} {out}.full && strip {out}
// expect: sound run
static void *back[5];
__attribute__((noipa)) static int deep(int x) {
    volatile char bytes[400];
    return bytes[0] = x & 0;
}
__attribute__((noipa)) static void fail(void) { __builtin_longjmp(back, 1); }
__attribute__((noipa)) static int attempt(volatile int x) {
    if (__builtin_setjmp(back)) return deep(x);
    fail();
    return 0;
}
int main(int count) { return attempt(count); }
