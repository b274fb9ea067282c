# The address of a table of callees, counted from the GOT, is followed across a loop and a choice.
# build: gcc -m32 -pie {src} -o {out}
# expect: edge held first
# expect: open held 0
# expect: edge chosen first
# expect: edge chosen second
# expect: open chosen 0

	.macro function name
	.p2align 4
	.globl \name
	.type \name, @function
\name:
	.endm

	function held
	push %ebx
	push %esi
	push %edi
	call 0f
0:	pop %ebx
	add $_GLOBAL_OFFSET_TABLE_ + (. - 0b), %ebx
	lea .Lfirst@GOTOFF(%ebx), %esi
1:	call *4(%esi)
	test %eax, %eax
	jnz 1b
	pop %edi
	pop %esi
	pop %ebx
	ret
	.size held, . - held

	function chosen
	push %ebx
	sub $8, %esp
	call 0f
0:	pop %ebx
	add $_GLOBAL_OFFSET_TABLE_ + (. - 0b), %ebx
	lea .Lfirst@GOTOFF(%ebx), %ecx
	test %eax, %eax
	jz 1f
	lea .Lsecond@GOTOFF(%ebx), %ecx
1:	call *4(%ecx)
	add $8, %esp
	pop %ebx
	ret
	.size chosen, . - chosen

	function first
	ret
	.size first, . - first

	function second
	ret
	.size second, . - second

	function main
	xor %eax, %eax
	ret
	.size main, . - main

	.section .data.rel.ro
	.p2align 2
.Lfirst:	.long 0, first
.Lsecond:	.long 0, second
	.section .note.GNU-stack, "", @progbits
