// The cases of a switch must start from the greatest height at its jump, here after a fixed alloca on one path.
// build: clang -m32 -Os -fno-pie -no-pie {src} -o {out}
// expect: sound run
#define NI __attribute__((noinline))
volatile int sink;
static NI int use(char *b) {
    __asm__ volatile("" : : "r"(b) : "memory");
    return b[0] & 1;
}
static NI void set(int x, int *p, int w) { if (x & 2) *p = w; }
NI int callee(int x) { return sink + x; }
static NI int work(int x) {
    int r = 0;
    volatile char pad[1];
    pad[0] = x;
    if (x != 3) {
        char *b = __builtin_alloca(2400);
        b[0] = x;
        r += use(b);
    }
    int v = 1;
    set(x, &v, 4);
    switch (v) {
    case 0: r += 3; break;
    case 1: r += callee(x); break;
    case 2: sink = r; break;
    case 3: r ^= sink;
    case 4: r += callee(x ^ 3); break;
    case 5: sink = x; break;
    default: __builtin_unreachable();
    }
    return r & 255;
}
int main(int count) {
    sink = work(count) + work(count + 2);
    return 0;
}
