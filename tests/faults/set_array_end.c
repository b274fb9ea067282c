// A pointer just past an array leads back into it.
// build: gcc -O2 -g -Wl,-z,now {src} -o {out}
// expect: sound run
typedef int (*pointer)(int);
static int first(int x) { return x + 1; }
static int second(int x) { return x - 1; }
static pointer all[2] = {first, first};
__attribute__((noipa)) void put(pointer *end) { end[-1] = second; }
__attribute__((noipa)) int call(int x) { return all[1](x) * 2; }
int main(int count) {
    put(all + 2);
    return call(count);
}
