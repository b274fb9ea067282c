// With no symbols and no unwind tables, a function must not become a stray part of the one before it, which it calls.
// build: clang -w -m32 -O0 -fuse-ld=bfd -Wl,-z,lazy -fno-omit-frame-pointer -fstack-protector-strong -fno-optimize-sibling-calls -fno-asynchronous-unwind-tables -gdwarf-4 -fno-pie -no-pie {src} -o {out} && cp {out} {out}.full && strip {out}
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
#define HIDDEN __attribute__((visibility("hidden")))
#define FENCE __asm__ volatile("" ::: "memory")
#define ESCAPE(p) __asm__ volatile("" : : "r"(p) : "memory")
typedef __SIZE_TYPE__ size_t;
C_BEGIN
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
typedef int ( *pointer_13)(long j, long k, long l, long m, long n, void *p, int x, long o);
typedef int (__attribute__((stdcall)) *pointer_16)(void *p, int x);
typedef size_t type_21;
typedef int (__attribute__((regparm(2))) *pointer_25)(int x, int y);
typedef pointer_25 type_24;
typedef const pointer_13 * type_33;
typedef int type_35;
#ifdef LIBRARY
#else
OPAQUE __attribute__((stdcall)) int f_17(void *p, int x) { return 31; }
static __attribute__((stdcall)) int f_18(void *p, int x) { volatile char b[7780]; b[0] = x; return b[0] & 1; }
NI __attribute__((stdcall)) int f_19(void *p, int x) { volatile char b[55]; b[0] = x; return b[0] & 1; }
static const pointer_16 all_15[] = {f_17, f_18, f_17, f_19};
static NI __attribute__((regparm(2))) int f_26(int x, int y) { volatile char b[15901]; b[0] = x; return b[0] & 1; }
NI __attribute__((regparm(2))) int f_27(int x, int y) { volatile char b[124]; b[0] = x; return b[0] & 1; }
static __thread type_24 *kept_28;
OPAQUE void set_29(void) { *kept_28 = (type_24)(f_27); }
NI  int f_14(long j, long k, long l, long m, long n, void *p, int x, long o) {
    int r = 0;
    { type_21 v_20 = (type_21)(0); type_21 w_22 = (type_21)(3); for (size_t i = zero; i < sizeof v_20; i++) ((char *)&v_20)[i] = ((char *)&w_22)[i]; r += all_15[v_20](0, x); }
    { type_24 v_23 = (type_24)(f_26); kept_28 = &v_23; set_29(); r += v_23(x, 2); }
    return r & 255;
 }
static NI  int f_30(long j, long k, long l, long m, long n, void *p, int x, long o) { return 44; }
OPAQUE  int f_31(long j, long k, long l, long m, long n, void *p, int x, long o) { volatile char b[109]; b[0] = x; return b[0] & 1; }
static const pointer_13 one_11[] = {f_14, f_14}, two_12[] = {f_30, f_31};
static type_33 a_34[2] = {(type_33)(one_11), (type_33)(one_11)};
NI  int f_2(int x) {
    int r = 0;
    { a_34[x & 1] = (type_33)(two_12); FENCE; type_33 v_32 = a_34[1]; r += v_32[x & 1](1, 2, 3, 4, 5, 0, x, 6); }
    return r & 255;
 }
OPAQUE int root1(int x) {
    int r = 0;
    { type_35 v_1 = (type_35)(8); for (int i = 0; i < (x & 3); i++) { if (i == 1) v_1 = (type_35)(900); sink = i; } { int b[v_1]; ESCAPE(b); r += f_2(x); } }
    return r & 255;
}
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
        sink = root1(x);
    }
    return 0;
}
#endif
