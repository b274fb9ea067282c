// Arguments that are pushed for an unknown callee count on top of a fixed alloca on one path.
// build: clang -m32 -Oz -mstackrealign -fPIE -pie {src} -o {out}
// expect: sound run
#define NI __attribute__((noinline))
typedef int(__attribute__((fastcall)) * pointer)(int, int, int);
volatile int sink;
static NI int use(char *b) {
    __asm__ volatile("" : : "r"(b) : "memory");
    return b[0] & 1;
}
__attribute__((fastcall)) int callee(int x, int y, int z) { return x + z; }
static __thread pointer *kept;
__attribute__((noinline, weak, visibility("hidden"))) void set(void) { *kept = callee; }
__attribute__((fastcall)) NI int work(int x, int y, int z) {
    volatile char pad[1];
    pad[0] = x;
    if (!(x & 4)) {
        char *b = __builtin_alloca(12);
        b[0] = x;
        use(b);
    }
    pointer v = callee;
    kept = &v;
    set();
    return v(x, 1, 2);
}
int main(int count) {
    sink = work(count, 0, 0);
    return 0;
}
