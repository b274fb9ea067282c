// A table that is indexed by x - 3 is addressed from before its start.
// build: clang++ -w -m32 -Og -fuse-ld=gold -Wl,-z,now -ffunction-sections -Wl,--icf=safe -fcf-protection -fPIE -pie {src} -o {out}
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
typedef __SIZE_TYPE__ size_t;
C_BEGIN
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
typedef int (__attribute__((regparm(2))) *pointer_7)(int x, int y);
typedef int ( *pointer_10)(double d, int x);
struct a_49 { virtual int run(int) = 0; }; API int go_50(a_49 *, int);
#ifdef LIBRARY
#else
struct erased_2 { void *self; int (*call)(void *, int);
  template <class F> erased_2(F &f) : self(&f), call([](void *p, int x) { return (*(F *)p)(x); }) {} };
OPAQUE int go_3(const erased_2 &f, int x) { return f.call(f.self, x) + 1; }
OPAQUE  int f_11(double d, int x) { return 94; }
static NI  int f_12(double d, int x) { return 65; }
static  int f_13(double d, int x) { volatile char b[2631]; b[0] = x; return b[0] & 1; }
static const pointer_10 all_9[] = {f_11, f_12, f_13};
NI __attribute__((regparm(2))) int f_8(int x, int y) {
    int r = 0;
    { if (x >= 3 && x < 6) r += all_9[x - 3](0.5, x); }
    return r & 255;
 }
OPAQUE __attribute__((regparm(2))) int f_14(int x, int y) { return 34; }
static NI __attribute__((regparm(2))) int f_15(int x, int y) { return 73; }
static const pointer_7 all_6[] = {f_8, f_14, f_15};
NI  int f_5(int x) {
    int r = 0;
    { if (x >= 3 && x < 6) r += all_6[x - 3](x, 2); }
    return r & 255;
 }
OPAQUE int root2(int x) {
    int r = 0;
    { auto closure_4 = [&](int x) { return r + f_5(x ^ 3); }; r += go_3(erased_2(closure_4), x); }
    return r & 255;
}
int go_50(a_49 *a, int x) { return a->run(x) + 1; }
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
         sink = root2(x);
    }
    return 0;
}
#endif
