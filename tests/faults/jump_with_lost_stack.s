// With no known height, a jump through a pointer may be a tail call, also beside code that nothing reaches.
// build: gcc {src} -o {out}
// expect: reaches root target
    .text
    .globl main, root, target
    .type root, @function
root:
    .cfi_startproc
    push %rbp
    mov (%rdi), %rsp
    mov pointer(%rip), %rcx
    jmp *%rcx
    mov $1, %eax
    pop %rbp
    ret
    .cfi_endproc
    .size root, . - root
    .type target, @function
target:
    ret
    .size target, . - target
    .type main, @function
main:
    xor %eax, %eax
    ret
    .size main, . - main
    .data
pointer:
    .quad target
    .section .note.GNU-stack, "", @progbits
