// When setjmp returns again, a local holds what was stored in it after the first return.
// build: clang++ -w -m64 -O2 -fuse-ld=lld -Wl,-z,now -ffunction-sections -Wl,--icf=safe -fstack-clash-protection -fno-plt -fno-optimize-sibling-calls -fPIE -pie -DLIBRARY -c {src} -o second.o && clang++ -w -m64 -O2 -fuse-ld=lld -Wl,-z,now -ffunction-sections -Wl,--icf=safe -fstack-clash-protection -fno-plt -fno-optimize-sibling-calls -fPIE -pie {src} second.o -o {out}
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
typedef long jump_buffer[64];
C_BEGIN
int _setjmp(long *) __attribute__((returns_twice));
void _longjmp(long *, int) __attribute__((noreturn));
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
API  int f_11(int x);
API  int f_21(int x);
API  int f_26(int x);
API  int f_38(int x);
API  int f_36(int x);
typedef long ( *pointer_68)(void *p, long x, int y);
typedef pointer_68 type_67;
API  long f_69(void *p, long x, int y);
API  int f_65(int x);
#ifdef LIBRARY
NI  int f_11(int x) {
    int r = 0;
    return r & 255;
 }
NI  int f_21(int x) { volatile char b[46]; b[0] = x; return b[0] & 1; }
NI  int f_26(int x) { volatile char b[57]; b[0] = x; return b[0] & 1; }
NI  int f_36(int x) {
    int r = 0;
    return r & 255;
 }
NI  long f_77(void *p, long x, int y) { volatile char b[29]; b[0] = x; return b[0] & 1; }
static jump_buffer back_78;
OPAQUE void leave_79(void) { _longjmp(back_78, 1); }
NI  int f_65(int x) {
    int r = 0;
    { type_67 volatile w_80 = (type_67)(f_69); if (!_setjmp(back_78)) { w_80 = (type_67)(f_77); leave_79(); } type_67 v_66 = w_80; r += v_66(0, x ^ 1, 3); }
    return r & 255;
 }
#else
NI  int f_38(int x) { volatile char b[668]; b[0] = x; return b[0] & 1; }
NI  long f_69(void *p, long x, int y) {
    int r = 0;
    return r & 255;
 }
OPAQUE  int f_82(int x) { return 30; }
OPAQUE int root4(int x) {
    int r = 0;
    { switch ((unsigned char)(x + 'a')) { case 'a': sink++; break; case 'b': sink--; break; case 'c': r++; case 'd': r += f_65(x); break; case 'f': r += f_82(x + 1); break; case 'g': r -= sink; break; case 'z': sink = x; } }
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
