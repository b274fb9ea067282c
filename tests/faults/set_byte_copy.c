// A loop that copies a pointer byte by byte changes it.
// build: clang -w -m64 -O1 -fuse-ld=gold -Wl,-z,lazy -ffunction-sections -Wl,--icf=safe -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fPIE -pie -DLIBRARY -c {src} -o second.o && clang -w -m64 -O1 -fuse-ld=gold -Wl,-z,lazy -ffunction-sections -Wl,--icf=safe -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fPIE -pie {src} second.o -o {out}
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
API  char f_10(const char *s, unsigned x);
API  int f_11(int x);
API  int f_20(int x, int y, int z);
API  int f_50(int x, int y, int z);
typedef int ( *pointer_73)(int x, int y);
typedef pointer_73 type_72;
#ifdef LIBRARY
NI  char f_10(const char *s, unsigned x) { volatile char b[119]; b[0] = x; return b[0] & 1; }
NI  int f_11(int x) {
    int r = 0;
    return r & 255;
 }
NI  int f_20(int x, int y, int z) { volatile char b[88]; b[0] = x; return b[0] & 1; }
NI  int f_50(int x, int y, int z) { volatile char b[2326]; b[0] = x; return b[0] & 1; }
#else
NI  int f_74(int x, int y) { volatile char b[82]; b[0] = x; return b[0] & 1; }
OPAQUE  int f_75(int x, int y) { volatile char b[79]; b[0] = x; return b[0] & 1; }
OPAQUE int root4(int x) {
    int r = 0;
    { type_72 v_71 = (type_72)(f_74); type_72 w_76 = (type_72)(f_75); for (size_t i = zero; i < sizeof v_71; i++) ((char *)&v_71)[i] = ((char *)&w_76)[i]; r += v_71(x, 2); }
    return r & 255;
}
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
           sink = root4(x);
    }
    return 0;
}
#endif
