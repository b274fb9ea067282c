# The stack pointer may come from a register that was worked out just before, but only if every way does that.
# build: gcc {src} -o {out}
# expect: frame by_copy 144
# expect: static by_copy
# expect: returns by_copy
# expect: unknown by_either

	.text
	.globl main
	.type main, @function
main:
	call by_copy
	call by_either
	ret
	.size main,.-main

	.type by_copy, @function
by_copy:
	push %rdi
	sub $128,%rsp
	call main
	lea 128(%rsp),%r11
	mov (%r11),%rax
	mov %r11,%rsp
	pop %rdi
	ret
	.size by_copy,.-by_copy

	.type by_either, @function
by_either:
	sub $24,%rsp
	test %eax,%eax
	jnz 2f
	lea 16(%rsp),%r11
1:	mov %r11,%rsp
	call main
	pop %rdi
	ret
2:	mov (%rdi),%r11
	jmp 1b
	.size by_either,.-by_either
	.section .note.GNU-stack,"",@progbits
