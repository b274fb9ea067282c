// A packed table holds pointers at odd offsets, with an odd stride.
// build: gcc -Os -fno-pie -no-pie {src} -o {out}
// expect: sound run
typedef int (*pointer)(int);
static int first(int x) { return x + 1; }
static int second(int x) { return x - 1; }
struct __attribute__((packed)) command {
    char id;
    pointer run;
} commands[] = {{1, first}, {2, second}};
int main(int count) { return commands[count & 1].run(count) * 2; }
