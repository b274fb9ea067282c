// Records hold offsets from the first function of a block of code, as V8 has them for its built-ins.
// build: gcc -O2 -Wl,-z,now {src} -o {out}
// expect: live builtin31
// expect: sound run
__asm__(".macro builtin n\n"
        ".text\n.p2align 4\n.type builtin\\n, @function\n"
        "builtin\\n: .cfi_startproc\nmov $\\n, %eax\nret\n.cfi_endproc\n.size builtin\\n, . - builtin\\n\n"
        ".section .rodata\n.long builtin\\n - block, 6, -1\n"
        ".endm\n"
        ".text\n.p2align 6\n.type block, @function\nblock: ret\n.size block, 1\n"
        ".section .rodata\n.p2align 2\n.long -1, -1, -1\nlayout:\n"
        ".irp high, 1, 2, 3, 4\n.irp low, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\nbuiltin \\high\\low\n.endr\n.endr\n"
        ".text");
extern const struct { unsigned offset, size, flags; } layout[] __attribute__((visibility("hidden")));
void block(void) __attribute__((visibility("hidden")));
void (*volatile code)(void) = block;
int main(int count) { return ((int (*)(void))((char *)code + layout[count + 20].offset))() != 31; }
