# The GOT's address is followed through copies and spills, and counts only where every way brings it.
# build: gcc -m32 -pie {src} -o {out}
# expect: frame spilled 64
# expect: static spilled
# expect: edge spilled callee
# expect: edge through_slot callee
# expect: open through_slot 0
# expect: open on_one_way 1
# expect: edge held takes_four
# expect: frame held 16
# expect: static held

	.text

	.globl spilled
	.type spilled, @function
spilled:
	push %ebx
	sub $24, %esp
	call __x86.get_pc_thunk.bx
	add $_GLOBAL_OFFSET_TABLE_, %ebx
	mov %ebx, 12(%esp)
	mov 32(%esp), %ebx
1:	shr %ebx
	jc 1b
	cmp $1, %ebx
	ja .Lout
	mov 12(%esp), %ecx
	mov %ecx, %edx
	add .Ltable@GOTOFF(%ecx,%ebx,4), %edx
	jmp *%edx
.Lin:	sub $32, %esp
	call callee
	add $32, %esp
.Lout:	add $24, %esp
	pop %ebx
	ret
	.size spilled, . - spilled

	.globl through_slot
	.type through_slot, @function
through_slot:
	push %ebx
	sub $8, %esp
	call __x86.get_pc_thunk.bx
	add $_GLOBAL_OFFSET_TABLE_, %ebx
1:	shr %eax
	jc 1b
	call *.Lslot@GOTOFF(%ebx)
	add $8, %esp
	pop %ebx
	ret
	.size through_slot, . - through_slot

	.globl on_one_way
	.type on_one_way, @function
on_one_way:
	push %ebx
	sub $8, %esp
	call __x86.get_pc_thunk.bx
	add $_GLOBAL_OFFSET_TABLE_, %ebx
	test %eax, %eax
	jnz 2f
1:	call *.Lslot@GOTOFF(%ebx)
	add $8, %esp
	pop %ebx
	ret
2:	mov 16(%esp), %ebx
	jmp 1b
	.size on_one_way, . - on_one_way

	.globl held
	.type held, @function
held:
	push %ebx
	push %esi
	call __x86.get_pc_thunk.bx
	add $_GLOBAL_OFFSET_TABLE_, %ebx
	lea takes_four@GOTOFF(%ebx), %esi
1:	push %eax
	call *%esi
	test %eax, %eax
	jnz 1b
	pop %esi
	pop %ebx
	ret
	.size held, . - held

	.globl callee
	.type callee, @function
callee:
	ret
	.size callee, . - callee

	.globl takes_four
	.type takes_four, @function
takes_four:
	ret $4
	.size takes_four, . - takes_four

	.globl main
	.type main, @function
main:
	xor %eax, %eax
	ret
	.size main, . - main

	.section .rodata
.Ltable:	.long .Lin@GOTOFF, .Lout@GOTOFF
	.section .data.rel.ro
	.p2align 2
.Lslot:	.long callee
	.section .note.GNU-stack, "", @progbits
