// A thread-local pointer is called.
// build: clang++ -w -m32 -O0 -fuse-ld=lld -Wl,-z,lazy -Wl,-z,norelro -flto -fno-semantic-interposition -g -fPIC -pie {src} -o {out} && cp {out} {out}.full && strip {out}
// expect: sound run
#ifdef __cplusplus
#define C_BEGIN extern "C" {
#define C_END }
#else
#define C_BEGIN
#define C_END
#endif
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak)) HIDDEN
#else
#define OPAQUE __attribute__((noipa)) static
#endif
#define API __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define FENCE __asm__ volatile("" ::: "memory")
typedef __SIZE_TYPE__ size_t;
C_BEGIN
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
typedef int ( *pointer_18)(double d, int x);
typedef int (__attribute__((regparm(2))) *pointer_28)(int x, int y);
struct s_26 { pointer_28 run; }; API void fill_27(struct s_26 *, void *);
#ifdef LIBRARY
#else
OPAQUE  int f_19(double d, int x) { return 87; }
static __thread pointer_18 p_17 = f_19;
static  int f_20(double d, int x) { volatile char b[917]; b[0] = x; return b[0] & 1; }
OPAQUE int root4(int x) {
    int r = 0;
    { if (x > 3) p_17 = f_20; FENCE; r += p_17(0.5, x); }
    return r & 255;
}
void fill_27(struct s_26 *s, void *p) { s->run = (pointer_28)p; }
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
           sink = root4(x);
    }
    return 0;
}
#endif
