# build: gcc -no-pie {src} -o {out}
# expect: at-least replaces 4008
# expect: at-least continues 4008
# expect: edge falls second
# expect: edge pops_word deep
# Return addresses that are replaced, pushed for another function, or stepped on in a register.

	.text
.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

function deep
	sub $4000, %rsp
	movq $0, (%rsp)
	add $4000, %rsp
function tiny
	ret
	.size tiny, 1
	.size deep, . - deep

function replaces
	push %rbx
	mov %rdi, 8(%rsp)
	pop %rbx
	ret
	.size replaces, . - replaces

function continues
	push $deep
	jmp tiny
	.size continues, . - continues

function skips_word
	pop %rax
	add $4, %rax
	jmp *%rax
	.size skips_word, . - skips_word

function pops_word
	call skips_word
	.long 195
	jmp deep
	.size pops_word, . - pops_word

function falls
	push %rax
	call tiny
	.size falls, . - falls
	.p2align 4
function second
	call deep
	pop %rax
	ret
	.size second, . - second

function main
	xor %eax, %eax
	ret
	.size main, . - main

	.section .note.GNU-stack,"",@progbits
