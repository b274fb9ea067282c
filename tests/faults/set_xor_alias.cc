// A store through an address that was hidden in arithmetic changes a local.
// build: clang++ -w -m64 -Os -fuse-ld=lld -Wl,-z,lazy -flto -fcf-protection -fno-strict-aliasing -gdwarf-4 -fno-pie -no-pie {src} -o {out}
// expect: sound run
#ifdef __cplusplus
#define C_BEGIN extern "C" {
#define C_END }
#else
#define C_BEGIN
#define C_END
#endif
#define NI __attribute__((noinline))
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak)) HIDDEN
#else
#define OPAQUE __attribute__((noipa)) static
#endif
#define API __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define ESCAPE(p) __asm__ volatile("" : : "r"(p) : "memory")
typedef __SIZE_TYPE__ size_t;
C_BEGIN
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
static NI int use(char *b) { ESCAPE(b); return b[0] & 1; }
typedef char ( *pointer_4)(const char *s, unsigned x);
typedef pointer_4 type_3;
typedef long ( *pointer_20)(void *p, long x, int y);
struct ops_19 { const char *name; pointer_20 run; };
typedef const struct ops_19 * type_26;
typedef int ( *pointer_29)(int x, int y, int z);
struct s_27 { pointer_29 run; }; API void fill_28(struct s_27 *, void *);
API int far_75(int);
#ifdef LIBRARY
#else
static NI  char f_5(const char *s, unsigned x) {
    int r = 0;
    return r & 255;
 }
NI  char f_18(const char *s, unsigned x) { volatile char b[116]; b[0] = x; return b[0] & 1; }
static  long f_23(void *p, long x, int y) { volatile char b[52]; b[0] = x; return b[0] & 1; }
NI  long f_24(void *p, long x, int y) { return 8; }
static const struct ops_19 one_21 = {"a", f_23}, two_22 = {"b", f_24};
NI  char f_1(const char *s, unsigned x) {
    int r = 0;
    { type_3 v_2 = (type_3)(f_5); ESCAPE(&v_2); if (!(x & 4)) __atomic_exchange_n(&v_2, (type_3)(f_18), __ATOMIC_SEQ_CST); r += v_2("s", x); }
    { type_26 v_25 = (type_26)(&one_21); *(type_26 *)((size_t)&v_25 ^ zero) = (type_26)(&two_22); r += v_25->run(0, x ^ 1, 3); }
    return r & 255;
 }
OPAQUE int root1(int x) {
    int r = 0;
    { return f_1("s", x); }
    return r & 255;
}
void fill_28(struct s_27 *s, void *p) { s->run = (pointer_29)p; }
int far_75(int x) { char b[2718]; b[0] = x; return use(b) + 1; }
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
        sink = root1(x);
    }
    return 0;
}
#endif
