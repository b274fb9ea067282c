// Tables of offsets: from each entry's own place, as Linux's initcalls are, and from the table's start.
// build: gcc -O2 {src} -o {out}
// expect: reaches main from_itself
// expect: reaches main from_start
// expect: live from_itself
// expect: live from_start
int from_itself(void) { return 1; }
int from_start(void) { return 2; }
__asm__(".section .rodata; .balign 4; own: .long 7, from_itself - .; shared: .long 7, 8, from_start - shared; .text");
extern const int own[], shared[];
int main(int count, char **words) {
    int (*first)(void) = (int (*)(void))((const char *)&own[count] + own[count]);
    int (*second)(void) = (int (*)(void))((const char *)shared + shared[count + 1]);
    return first() + second() - 3;
}
