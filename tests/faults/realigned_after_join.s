# build: gcc {src} {dir}/paint.c -o {out}
# right: the deepest of three heights counts after rsp is taken back, though all round to the same
# expect: static root
# expect: covers root
# The stack is realigned for one call, where paths with different heights have met.

	.text

	.type leaf, @function
leaf:
	ret
	.size leaf, . - leaf

	.globl root
	.type root, @function
root:
	push %rbp
	mov %rsp, %rbp
	push %rdi
	cmp $1, %edi
	je 2f
	ja 3f
1:	mov %rsp, %r10
	sub $8, %rsp
	and $-16, %rsp
	mov %r10, (%rsp)
	call leaf
	mov (%rsp), %rsp
	sub $4000, %rsp
	movq $0, (%rsp)
	leave
	ret
2:	push %rdi
	jmp 1b
3:	jmp 4f
4:	jmp 5f
5:	push %rdi
	push %rdi
	jmp 1b
	.size root, . - root

	.section .note.GNU-stack,"",@progbits
