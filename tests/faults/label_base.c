// With no symbols and no unwind tables, the label from which a table of labels counts is no function.
// build: clang -w -Wno-narrowing -m64 -O2 -fuse-ld=gold -Wl,-z,now -Wl,-z,norelro -fstack-clash-protection -fstack-protector-strong -fcf-protection -fno-asynchronous-unwind-tables -g -fPIE -pie {src} -o {out} && cp {out} {out}.full && strip {out}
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
typedef long jump_buffer[64];
C_BEGIN
int _setjmp(long *) __attribute__((returns_twice));
void _longjmp(long *, int) __attribute__((noreturn));
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
static NI int use(char *b) { ESCAPE(b); return b[0] & 1; }
typedef char ( *pointer_45)(const char *s, unsigned x);
API int go_44(pointer_45, int);
#ifdef LIBRARY
#else
OPAQUE int root1(int x) {
    int r = 0;
    return r & 255;
}
OPAQUE int root2(int x) {
    int r = 0;
    return r & 255;
}
OPAQUE  int f_32(int x) { volatile char b[64]; b[0] = x; return b[0] & 1; }
static jump_buffer back_30;
__attribute__((noreturn, noinline)) static void fail_31(int x) { sink = f_32(x + 1); _longjmp(back_30, 1); }
static NI  int f_41(int x) { volatile char b[988]; b[0] = x; return b[0] & 1; }
static NI  int f_42(int x) { volatile char b[104]; b[0] = x; return b[0] & 1; }
static  int f_37(int x) {
    int r = 0;
    { { char b[x * 300 + 1]; b[0] = x; r += use(b); } }
    { { static const int to[] = {(int)((char *)&&a_38 - (char *)&&c_39), (int)((char *)&&b_40 - (char *)&&c_39)}; int n = x & 3; goto *((char *)&&c_39 + to[n & 1]); a_38: r += f_41(x + 1); goto c_39; b_40: r += f_42(x + 1); if (n--) goto *((char *)&&c_39 + to[n & 1]); c_39: sink = r; } }
    return r & 255;
 }
NI  int f_43(int x) { volatile char b[57]; b[0] = x; return b[0] & 1; }
static  int f_33(int x) {
    int r = 0;
    { { static const int to[] = {(int)((char *)&&a_34 - (char *)&&c_35), (int)((char *)&&b_36 - (char *)&&c_35)}; int n = x & 3; goto *((char *)&&c_35 + to[n & 1]); a_34: r += f_37(x + 1); goto c_35; b_36: r += f_43(x); if (n--) goto *((char *)&&c_35 + to[n & 1]); c_35: sink = r; } }
    return r & 255;
 }
OPAQUE int root3(int x) {
    int r = 0;
    { if (_setjmp(back_30)) r += f_33(x + 1); else if (x > 3) fail_31(x); }
    return r & 255;
}
int go_44(pointer_45 p, int x) { return p("s", x) + 1; }
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
        sink = root1(x); sink = root2(x); sink = root3(x);
    }
    return 0;
}
#endif
