// Without symbols, a call through a slot that a resolver fills goes to what the resolver returns.
// build: gcc -O2 -fno-plt -fuse-ld=lld -s {src} -o {out}
// expect: sound run
static int fast(int x) { return x - 1; }
static void *resolve(void) { return fast; }
int chosen(int) __attribute__((ifunc("resolve")));
int main(int count) { return chosen(count) * 2; }
