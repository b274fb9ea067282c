# A callee that is seen to return does so, also into code that another path reaches with less on the stack.
# build: gcc -m32 -c {src} -o {out}
# expect: frame joins 284
# expect: static joins

	.text
	.type leaf, @function
leaf:	ret
	.size leaf, . - leaf

	.globl joins
	.type joins, @function
joins:	push %ebp
	mov %esp, %ebp
	testl $4, 8(%ebp)
	jz 1f
	push %eax
	push %eax
	push %eax
	push %eax
	call leaf
1:	sub $260, %esp
	call leaf
	leave
	ret
	.size joins, . - joins

	.section .note.GNU-stack, "", @progbits
