# build: gcc {src} {dir}/paint.c -o {out}
# right: each round leaves 256 bytes, and pops_some moves rsp by an amount that may be negative
# expect: dynamic root
# expect: dynamic pops_some
# expect: static counted
# expect: covers root
# Loops that take stack, and a function that removes as many arguments as it is told.

	.text

	.type pops_some, @function
pops_some:
	pop %r10
	lea (%rsp,%rsi,8), %rsp
	push %r10
	ret
	.size pops_some, . - pops_some

	.type counted, @function
counted:
	mov %rsp, %rdx
	mov $40, %ecx
1:	push %rcx
	sub $1, %ecx
	jne 1b
	mov %rdx, %rsp
	ret
	.size counted, . - counted

	.globl root
	.type root, @function
root:
	push %rbp
	mov %rsp, %rbp
1:	sub $256, %rsp
	xor %esi, %esi
	call pops_some
	call counted
	dec %edi
	jns 1b
	leave
	ret
	.size root, . - root

	.section .note.GNU-stack,"",@progbits
