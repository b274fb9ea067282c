// A program that is not position-independent holds a library function's address as that of its own PLT stub.
// build: gcc -O2 -DLIBRARY -fPIC -shared {src} -o libwork.so && gcc -O2 -fuse-ld=gold -fno-pie -no-pie {src} -L. -lwork -Wl,-rpath,'$ORIGIN' -o {out}
// expect: sound run
#ifdef LIBRARY
int work(int x) { return x - 1; }
#else
int work(int);
struct __attribute__((packed)) command {
    char id;
    int (*run)(int);
} commands[] = {{1, 0}, {2, work}};
int main(int count) { return commands[count].run(count); }
#endif
