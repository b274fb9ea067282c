// A store with a negative index changes a local below the address that it counts from.
// build: gcc -O1 {src} -o {out}
// expect: sound run
typedef int (*pointer)(int);
static int first(int x) { return x + 1; }
static int second(int x) { return x - 1; }
int main(int count) {
    pointer all[4] = {first, first, first, first}, *end = all + 4;
    end[-1 - (count & 1)] = second;
    return all[2](count) * 2;
}
