# A switch whose index does not count from 0 names an address before its table, among the tables of
# other functions; and a table of functions is no table of labels.
# build: gcc -no-pie -rdynamic {src} -o {out}
# expect: frame biased 320
# expect: static biased
# expect: frame passes_methods 320
# expect: static passes_methods

	.text
	.p2align 4
	.globl main
	.type main, @function
main:
	xor %eax, %eax
	ret
	.size main, . - main

	.p2align 4
.Lmethod:
	push %rbx
	pop %rbx
	xor %eax, %eax
.Lcase:	ret

	.p2align 4
	.globl biased
	.type biased, @function
biased:
	push %rax
	jmp *.Lcases - 8 * 40(, %rdi, 8)
1:	sub $304, %rsp
	call main
	add $304, %rsp
2:	pop %rax
	ret
	.size biased, . - biased

	.p2align 4
	.globl passes_methods
	.type passes_methods, @function
passes_methods:
	push %rax
	lea .Lmethods(%rip), %rsi
	jmp *(%rdi)
	sub $304, %rsp
	call main
	add $304, %rsp
	pop %rax
	ret
	.size passes_methods, . - passes_methods

	.section .rodata
	.p2align 3
	.fill 8 * 40, 1, 'x'
	.quad .Lcase
.Lcases:	.quad 1b, 2b
	.data
	.p2align 3
.Lmethods:	.quad .Lmethod
	.section .note.GNU-stack, "", @progbits
