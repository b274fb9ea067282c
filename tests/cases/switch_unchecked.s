# Two tables lie side by side and no test bounds either index. A third is shorter than the test
# before it allows, since its compiler knew more. Each ends where the next begins.
# build: gcc {src} -o {out}
# expect: frame first 48
# expect: static first
# expect: edge first arm0
# expect: no-edge first arm1
# expect: frame second 80
# expect: edge second arm1
# expect: frame loose 16
# expect: static loose
# expect: no-edge loose arm0

	.text

	.globl loose
	.type loose, @function
loose:
	push %rbx
	cmp $5, %edi
	ja .L5
	mov %edi, %edi
	lea .Lloose(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.L4:	call arm1
.L5:	pop %rbx
	ret
	.size loose, . - loose

	.globl first
	.type first, @function
first:
	push %rbx
	movzbl (%rdi), %eax
	lea .Lfirst(%rip), %rdx
	movslq (%rdx,%rax,4), %rax
	add %rdx, %rax
	jmp *%rax
.L0:	sub $32, %rsp
	call arm0
	add $32, %rsp
.L1:	pop %rbx
	ret
	.size first, . - first

	.globl second
	.type second, @function
second:
	push %rbx
	lea .Lsecond(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.L2:	sub $64, %rsp
	call arm1
	add $64, %rsp
.L3:	pop %rbx
	ret
	.size second, . - second

	.globl arm0
	.type arm0, @function
arm0:
	ret
	.size arm0, . - arm0

	.globl arm1
	.type arm1, @function
arm1:
	ret
	.size arm1, . - arm1

	.globl main
	.type main, @function
main:
	push $0
	mov %rsp, %rdi
	call first
	xor %edi, %edi
	call second
	xor %edi, %edi
	call loose
	pop %rax
	ret
	.size main, . - main

	.section .rodata
	.balign 4
.Lloose:
	.long .L4 - .Lloose, .L5 - .Lloose
.Lfirst:
	.long .L0 - .Lfirst, .L1 - .Lfirst
.Lsecond:
	.long .L2 - .Lsecond, .L3 - .Lsecond

	.section .note.GNU-stack,"",@progbits
