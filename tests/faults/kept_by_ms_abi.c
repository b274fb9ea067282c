// A callee of Microsoft's convention preserves rdi, so it is still an argument of the next call.
// build: gcc -Os {src} -o {out}
// expect: sound run
typedef int(__attribute__((ms_abi)) * windows)(int);
__attribute__((ms_abi)) int first(int x) { return x; }
int second(int x) { return x - 2; }
windows one[] = {first, first};
int (*two[])(int) = {second, second};
__attribute__((ms_abi, noipa)) int work(void *p, int x) { return one[x & 1](x) + two[x & 1](x); }
int main(int count) { return work(0, count); }
