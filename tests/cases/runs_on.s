# A function that nothing refers to may run on into one that uses its caller's registers without
# saving them on the stack, as the checking form of memcpy does.
# build: gcc -m32 -nostdlib -pie {src} -o {out}
# expect: no-edge before fails
# expect: edge checking fails
# expect: edge checking plain

	.macro function name
	.p2align 4
	.type \name, @function
\name:
	.endm

	.globl _start
	function _start
	call before
	call plain
	call fails
	hlt
	.size _start, . - _start

	function fails
	ret
	.size fails, . - fails

	function before
	push %eax
	pop %eax
	ret
	.size before, . - before

	function checking
	mov 12(%esp), %eax
	cmp %eax, 16(%esp)
	jb fails
	.size checking, . - checking

	function plain
	mov %edi, %eax
	mov 4(%esp), %edi
	mov %eax, %edi
	ret
	.size plain, . - plain
	.section .note.GNU-stack, "", @progbits
