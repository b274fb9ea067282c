// A function that gets its argument in eax and indexes its frame with that is no stack probe.
// build: gcc -m32 -O2 -fno-pie -c {src} -o {out}
// expect: dynamic entry
__attribute__((regparm(1), noipa)) unsigned length(unsigned index) {
    volatile unsigned sizes[4] = {16, 4000, 8000, 16};
    return sizes[index & 3];
}
int use(char *);
__asm__(".globl entry; .type entry, @function; entry: push %ebp; mov %esp, %ebp; mov $1, %eax;"
        "call length; sub %eax, %esp; push %esp; call use; leave; ret; .size entry, . - entry");
