# A jump on a frame to an aligned place that only jumps on is no way into another function.
# build: gcc {src} -o {out}
# expect: edge main deep
# expect: returns main
# expect: at-least main 4000

	.text
	.type deep, @function
deep:	sub $4008, %rsp
	add $4008, %rsp
	ret
	.size deep, . - deep

	.globl main
	.type main, @function
	.p2align 4
main:	push %rbp
	mov %rsp, %rbp
	sub $32, %rsp
	lea .Lwork(%rip), %rax
	mov %rax, labels(%rip)
	lea .Lstop(%rip), %rax
	mov %rax, labels + 8(%rip)
	mov labels(%rip), %rax
	jmp .Lgoto
.Lwork:	call deep
	mov labels + 8(%rip), %rax
	.p2align 4, 0x90
.Lgoto:	jmp *%rax
.Lstop:	xor %eax, %eax
	leave
	ret
	.size main, . - main

	.lcomm labels, 16
	.section .note.GNU-stack, "", @progbits
