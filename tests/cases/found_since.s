# Code that was offered to the function before it is that one's no longer once it proves to be a
# function itself.
# build: gcc -m32 -pie {src} -o {out}
# expect: no-edge plain fails
# expect: edge unsaved fails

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
	call plain
	call fails
	lea unsaved@GOTOFF(%ebx), %edx
	add $8, %esp
	pop %ebx
	ret
	.size main, . - main

	function fails
	ret
	.size fails, . - fails

	function plain
	mov %edi, %eax
	mov 4(%esp), %edi
	mov %eax, %edi
	ret
	.size plain, . - plain

	function unsaved
	mov %edi, %edx
	mov 4(%esp), %edi
	cmp %edi, %ecx
	mov %edx, %edi
	jb fails
	ret
	.size unsaved, . - unsaved
	.section .note.GNU-stack, "", @progbits
