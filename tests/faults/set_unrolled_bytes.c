// A variable is filled byte by byte, with no loop left.
// build: clang -O3 -Wl,-z,now {src} -o {out}
// expect: sound run
static int first(int x) { return x + 1; }
static int second(int x) { return x - 1; }
static struct ops { int (*open)(int), (*close)(int); } ours;
struct other { int (*a)(int), (*b)(int); } theirs = {first, second};
__attribute__((noinline)) void fill(void) {
    ours.close = first;
    for (unsigned i = 0; i < sizeof ours; i++) ((volatile char *)&ours)[i] = ((char *)&theirs)[i];
}
__attribute__((noinline)) int call(int x) { return ours.close(x) * 2; }
int main(int count, char **words) {
    fill();
    return call(count) + !words;
}
