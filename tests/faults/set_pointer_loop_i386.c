// A loop that walks a pointer over a local array changes an index.
// build: gcc -w -m32 -O0 -fuse-ld=gold -Wl,-z,lazy -fno-omit-frame-pointer -fPIE -pie {src} -o {out}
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
typedef __SIZE_TYPE__ size_t;
C_BEGIN
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
C_END
static volatile int sink;
static volatile size_t zero;
typedef int ( *pointer_12)(int x);
typedef size_t type_17;
#ifdef LIBRARY
#else
static NI  int f_1(int x) { volatile char b[2605]; b[0] = x; return b[0] & 1; }
static NI  int f_13(int x) { volatile char b[1706]; b[0] = x; return b[0] & 1; }
static NI  int f_14(int x) { volatile char b[29]; b[0] = x; return b[0] & 1; }
NI  int f_15(int x) { volatile char b[96]; b[0] = x; return b[0] & 1; }
static const pointer_12 all_11[] = {f_13, f_14, f_13, f_15};
static  int f_3(int x) {
    int r = 0;
    { type_17 a_18[8]; a_18[2] = (type_17)(0); for (type_17 *p = a_18; p < a_18 + (x & 7); p++) *p = (type_17)(3); type_17 v_16 = a_18[2]; r += all_11[v_16](x + 1); }
    return r & 255;
 }
static NI  int f_2(int x) {
    int r = 0;
    { r += f_3(x ^ 3); }
    return r & 255;
 }
OPAQUE int root1(int x) {
    int r = 0;
    { switch (x & 7) { case 0: sink = r; break; case 1: sink++; break; case 2: r++; break; case 3: r += f_1(x + 1); case 4: r ^= sink; break; case 5: sink--; break; case 6: r += f_2(x ^ 3); break; case 7: sink = 1; } }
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
