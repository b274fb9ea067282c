// Without symbols, an alloca in a loop is taken for a sign that a call never returns, and the code after it is lost.
// build: gcc -w -Wno-narrowing -m32 -O1 -fuse-ld=bfd -Wl,-z,lazy -fno-plt -g -DLIBRARY -fPIC -shared -Wl,-soname,program.so {src} -o program.so && gcc -w -Wno-narrowing -m32 -O1 -fuse-ld=bfd -Wl,-z,lazy -fno-plt -fPIE -pie {src} program.so -Wl,-rpath,'$ORIGIN' -o {out} && cp {out} {out}.full && strip {out}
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
typedef size_t type_25;
extern API type_25 v_24; API void set_26(type_25);
API  long f_30(void *p, long x, int y);
API  long f_40(void *p, long x, int y);
typedef size_t type_59;
API  int f_61(long j, long k, long l, long m, long n, void *p, int x, long o);
API  long f_77(void *p, long x, int y);
typedef int type_84;
API void set_85(type_84 *, type_84);
typedef int type_86;
extern API type_86 v_62; API void set_87(type_86);
#ifdef LIBRARY
void set_26(type_25 w) { v_24 = w; }
NI  long f_30(void *p, long x, int y) {
    int r = 0;
    return r & 255;
 }
NI  long f_40(void *p, long x, int y) {
    int r = 0;
    return r & 255;
 }
NI  int f_61(long j, long k, long l, long m, long n, void *p, int x, long o) { volatile char b[1348]; b[0] = x; return b[0] & 1; }
NI  long f_77(void *p, long x, int y) { volatile char b[20]; b[0] = x; return b[0] & 1; }
void set_85(type_84 *p, type_84 w) { *p = w; }
void set_87(type_86 w) { v_62 = w; }
#else
type_25 v_24 = (type_25)(24);
OPAQUE void set_60(type_59 *p, int x) { if (x > 3) *p = (type_59)(5000); }
OPAQUE int root3(int x) {
    int r = 0;
    { type_59 v_58 = (type_59)(24); set_60(&v_58, x); { char *b = (char *)__builtin_alloca(v_58); b[0] = x; r += use(b); } }
    { for (int i = 0; i <= (x & 3); i++) { char *b = (char *)__builtin_alloca(1252); b[0] = x; r += use(b); } }
    return r & 255;
}
type_86 v_62 = (type_86)(0);
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
          sink = root3(x);
    }
    return 0;
}
#endif
