# An entry of a table with no tested bound may be a tail call, or lie in a cold part with no symbol.
# build: gcc {src} -o {out}
# expect: frame cold_case 320
# expect: frame cold_label 320
# expect: static cold_label
# expect: edge mixed big

	.text

	.globl main
	.type main, @function
main:
	xor %eax,%eax
	ret
	.size main,.-main

	.globl big
	.type big, @function
big:
	sub $1000,%rsp
	add $1000,%rsp
	ret
	.size big,.-big

	.globl mixed
	.type mixed, @function
mixed:
	lea .Lc(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	ret
	.size mixed,.-mixed
	.section .data.rel.ro
	.p2align 3
.Lc:	.quad 1b,1b,1b,big
	.text

	.globl cold_case
	.type cold_case, @function
cold_case:
	push %rax
	lea .Lf(%rip),%rax
	movslq (%rax,%rdi,4),%rdi
	add %rdi,%rax
	jmp *%rax
1:	pop %rax
	ret
	.size cold_case,.-cold_case
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.section .rodata
.Lf:	.long 1b-.Lf,1b-.Lf,1b-.Lf,2b-.Lf
	.text

	.globl cold_label
	.type cold_label, @function
cold_label:
	push %rax
	lea .Lg(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	pop %rax
	ret
	.size cold_label,.-cold_label
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.data
.Lg:	.quad 1b,1b,1b,2b
	.section .note.GNU-stack,"",@progbits
