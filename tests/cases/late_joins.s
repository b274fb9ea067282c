# What holds on the first path to a place need not hold on one that is found later. A call after a
# function that never returns is dead, but is still a call. A tail call may be to the very next byte.
# build: gcc {src} -o {out}
# expect: edge either one
# expect: edge either two
# expect: noreturn gives_up
# expect: edge gives_up one
# expect: frame gives_up 48
# expect: returns wrapper
# expect: edge wrapper wrapped
# expect: frame wrapper 16

	.text

	.globl either
	.type either, @function
either:
	push %rbx
	lea one(%rip), %rbx
	test %edi, %edi
	jnz 2f
1:	call *%rbx
	pop %rbx
	ret
2:	lea two(%rip), %rbx
	jmp 1b
	.size either, . - either

	.globl gives_up
	.type gives_up, @function
gives_up:
	push %rbx
	call quit
	sub $32, %rsp
	call one
	add $32, %rsp
	pop %rbx
	ret
	.size gives_up, . - gives_up

	.globl quit
	.type quit, @function
quit:
	push %rax
	xor %edi, %edi
	call _exit@PLT
	.size quit, . - quit

	.text
	.balign 16

	.globl wrapper
	.type wrapper, @function
wrapper:
	push %rbx
	call one
	pop %rbx
	.balign 16, 0x90
	.fill 14, 1, 0x90
	jmp wrapped
	.size wrapper, . - wrapper

	.globl wrapped
	.type wrapped, @function
wrapped:
	sub $200, %rsp
	call two
	add $200, %rsp
	ret
	.size wrapped, . - wrapped

	.globl one
	.type one, @function
one:
	ret
	.size one, . - one

	.globl two
	.type two, @function
two:
	ret
	.size two, . - two

	.globl main
	.type main, @function
main:
	push %rax
	call either
	call wrapper
	call gives_up
	.size main, . - main

	.section .note.GNU-stack,"",@progbits
