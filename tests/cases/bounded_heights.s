# Heights that are only bounds: after a realignment, and where ways of different depth meet under a
# frame pointer. A loop that goes deeper each time round has no bound.
# build: gcc {src} -o {out}
# expect: frame realigned 128
# expect: static realigned
# expect: frame two_depths 96
# expect: static two_depths
# expect: dynamic deeper_each_time
# expect: dynamic grows_before_a_target

	.text

	.globl realigned
	.type realigned, @function
realigned:
	push %rbp
	mov %rsp, %rbp
	and $-64, %rsp
	sub $64, %rsp
1:	call leaf
	test %eax, %eax
	jnz 1b
	leave
	ret
	.size realigned, . - realigned

	.globl two_depths
	.type two_depths, @function
two_depths:
	push %rbp
	mov %rsp, %rbp
	test %edi, %edi
	jz 1f
	sub $48, %rsp
	mov %rsp, %rsi
1:	sub $32, %rsp
	call leaf
	leave
	ret
	.size two_depths, . - two_depths

	.globl deeper_each_time
	.type deeper_each_time, @function
deeper_each_time:
	push %rbp
	mov %rsp, %rbp
1:	sub $32, %rsp
	mov %rsp, %rsi
	call leaf
	test %eax, %eax
	jnz 1b
	leave
	ret
	.size deeper_each_time, . - deeper_each_time

# The walk must start again at the alloca, while two jumps to what follows it are still to be followed.
	.globl grows_before_a_target
	.type grows_before_a_target, @function
grows_before_a_target:
	push %rbp
	mov %rsp, %rbp
	jmp 2f
1:	leave
	ret
2:	test %edi, %edi
	jz 3f
	js 1b
	sub %rdi, %rsp
3:	jmp 1b
	.size grows_before_a_target, . - grows_before_a_target

	.globl leaf
	.type leaf, @function
leaf:
	xor %eax, %eax
	ret
	.size leaf, . - leaf

	.globl main
	.type main, @function
main:
	push %rax
	call realigned
	call two_depths
	call deeper_each_time
	pop %rcx
	ret
	.size main, . - main

	.section .note.GNU-stack,"",@progbits
