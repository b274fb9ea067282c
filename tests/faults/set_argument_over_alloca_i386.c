// An argument is stored on the stack of a function whose later alloca seems to reach that word.
// build: gcc -w -m32 -O2 -g -maccumulate-outgoing-args -mpreferred-stack-boundary=2 -fno-pie -no-pie {src} -o {out}
// expect: sound run
#define OPAQUE __attribute__((noipa))
OPAQUE static int deep(int x) { volatile char b[300]; b[0] = x; return b[0]; }
OPAQUE static int use(char *bytes) { return *bytes; }
OPAQUE static int go(int x, int (*function)(int)) { return function(x) + 1; }
OPAQUE static int root(int x) {
    int r = go(x, deep);
    char bytes[(unsigned char)(x * 37) + 1];
    bytes[0] = x;
    return r + use(bytes);
}
int main(int count) { return !root(count); }
