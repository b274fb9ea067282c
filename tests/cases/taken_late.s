# An address that proves to be taken only in the last search of the gaps still starts a function.
# build: gcc -m32 -pie {src} -o {out}
# expect: no-edge before fails
# expect: edge checking fails

	.macro function name
	.p2align 4
	.type \name, @function
\name:
	.endm

	.globl main
	function main
	push %ebx
	sub $8, %esp
	call 0f
0:	pop %ebx
	add $_GLOBAL_OFFSET_TABLE_ + (. - 0b), %ebx
	call before
	call plain
	call fails
	lea checking@GOTOFF(%ebx), %eax
	add $8, %esp
	pop %ebx
	ret
	.size main, . - main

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
