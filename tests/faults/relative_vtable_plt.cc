// In a library, a relative vtable leads to a method that can be interposed through its PLT stub.
// build: clang++ -O1 -fuse-ld=lld -fno-rtti -fexperimental-relative-c++-abi-vtables -DLIBRARY -fPIC -shared {src} -o libwork.so && clang++ -O1 {src} -L. -lwork -Wl,-rpath,'$ORIGIN' -o {out}
// expect: sound run
int work(int);
#ifdef LIBRARY
struct base {
    virtual int run(int x) { return x; }
};
struct derived : virtual base {
    int run(int x) { return x - 1; }
};
static base *volatile chosen;
int work(int x) {
    derived object;
    chosen = &object;
    return chosen->run(x) * 2;
}
#else
int main(int count, char **) { return work(count); }
#endif
