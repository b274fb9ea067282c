# An alloca is bounded by a test of its size, or by being one of two constants. A size that a callee
# could have changed has no bound, and nor has a push in a loop that runs any number of times.
# build: gcc {src} -o {out}
# expect: frame tested 1040
# expect: static tested
# expect: frame sometimes 112
# expect: static sometimes
# expect: dynamic escaped
# expect: dynamic pushing
# expect: frame spilled 144
# expect: static spilled
# expect: unknown switched

	.text

	.globl tested
	.type tested, @function
tested:
	push %rbp
	mov %rsp, %rbp
	cmp $1024, %rdi
	ja 1f
	add $15, %rdi
	and $-16, %rdi
	sub %rdi, %rsp
	call leaf
1:	leave
	ret
	.size tested, . - tested

	.globl sometimes
	.type sometimes, @function
sometimes:
	push %rbp
	mov %rsp, %rbp
	test %edi, %edi
	jz 1f
	sub $96, %rsp
	mov %rsp, %rdi
	call leaf
1:	call leaf
	leave
	ret
	.size sometimes, . - sometimes

	.globl escaped
	.type escaped, @function
escaped:
	push %rbp
	mov %rsp, %rbp
	sub $16, %rsp
	movq $32, -8(%rbp)
	lea -8(%rbp), %rdi
	call leaf
	sub -8(%rbp), %rsp
	call leaf
	leave
	ret
	.size escaped, . - escaped

	.globl pushing
	.type pushing, @function
pushing:
	push %rbp
	mov %rsp, %rbp
1:	push $0
	dec %edi
	jnz 1b
	leave
	ret
	.size pushing, . - pushing

	.globl spilled
	.type spilled, @function
spilled:
	mov %rsp, %rax
	sub $72, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp)
	sub $16, %rsp
	call leaf
	mov 24(%rsp), %rsp
	ret
	.size spilled, . - spilled

	.globl switched
	.type switched, @function
switched:
	push %rbx
	mov %rsp, %rbx
	mov %rdi, %rsp
	call leaf
	mov %rbx, %rsp
	pop %rbx
	ret
	.size switched, . - switched

	.globl leaf
	.type leaf, @function
leaf:
	ret
	.size leaf, . - leaf

	.globl main
	.type main, @function
main:
	sub $4104, %rsp
	mov $64, %edi
	call tested
	call sometimes
	call escaped
	mov $2, %edi
	call pushing
	call spilled
	lea 4096(%rsp), %rdi
	call switched
	add $4104, %rsp
	xor %eax, %eax
	ret
	.size main, . - main

	.section .note.GNU-stack,"",@progbits
