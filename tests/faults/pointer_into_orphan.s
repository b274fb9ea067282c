# build: gcc -no-pie {src} -o {out} && cp {out} {out}.full && strip {out}
# right: what only a table leads to is live, also when it is taken for a piece of the function before it
# expect: sound run
# `second` changes rbx and so does not look like a function. Only its caller knows that it may.

	.text
	.p2align 4
	.type first, @function
first:	sub $72, %rsp
	movq $0, (%rsp)
	movq $0, 8(%rsp)
	add $72, %rsp
	ret
	.size first, . - first

	.p2align 4
	.type second, @function
second:	mov $1, %ebx
	sub $8, %rsp
	call first
	add $8, %rsp
	ret
	.size second, . - second

	.p2align 4
	.globl main
	.type main, @function
main:	.cfi_startproc
	push %rbx
	call *table(%rip)
	xor %eax, %eax
	pop %rbx
	ret
	.cfi_endproc
	.size main, . - main

	.data
table:	.quad second
	.section .note.GNU-stack, "", @progbits
