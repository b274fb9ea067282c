// A small i386 function that finds the GOT by `call 1f; 1: pop` is no thunk, and a call of it is an edge.
// build: clang -m32 -O1 -fPIE -pie {src} -o {out}
// expect: edge main keep
// expect: sound run
int *kept;
__attribute__((noinline)) void keep(int *p) { kept = p; }
int main(int count, char **words) {
    keep(&count);
    return words == 0;
}
