// gcc keeps the GOT's address in edx across a call of a local function that leaves edx alone.
// build: gcc -m32 -O2 -fPIE -pie {src} -o {out}
// expect: live target
// expect: sound run
typedef int (*pointer)(int);
__attribute__((noipa)) static int target(int x) { return x + 1; }
__attribute__((noinline)) static void touch(int x) { *(volatile int *)&x = x; }
__attribute__((noipa)) pointer choose(int x) {
    touch(x);
    return target;
}
int main(int count) { return choose(count)(-1); }
