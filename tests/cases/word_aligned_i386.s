# A call that is off by a word need not follow a callee that popped one: the code may align the stack to words alone.
# build: gcc -m32 -c {src} -o {out}
# expect: frame defers 20

	.text
	.globl defers
	.type defers, @function
defers:	push %ebp
	mov %esp, %ebp
	push $1
	push $2
	call *8(%ebp)
	push %eax
	call *12(%ebp)
	leave
	ret
	.size defers, . - defers

	.section .note.GNU-stack, "", @progbits
