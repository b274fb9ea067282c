// A callee that is given one field reaches the fields below it, as container_of does.
// build: gcc -O2 {src} -o {out}
// expect: sound run
typedef int (*pointer)(int);
static int first(int x) { return x + 1; }
static int second(int x) { return x - 1; }
struct holder {
    pointer run;
    long gap[3];
    int count;
};
__attribute__((noipa)) static void change(int *count) {
    ((struct holder *)((char *)count - __builtin_offsetof(struct holder, count)))->run = second;
}
int main(int count) {
    struct holder holder;
    holder.run = first;
    change(&holder.count);
    return holder.run(count) * 2;
}
