# The label of a computed goto may lie in a cold part that no edge reaches, however its function names it.
# build: gcc {src} -o {out}
# expect: frame in_named_part 320
# expect: static in_named_part
# expect: edge in_named_part big
# expect: frame all_cold 320
# expect: static all_cold
# expect: edge all_cold big
# expect: frame by_offsets 320
# expect: static by_offsets
# expect: edge by_offsets big
# expect: frame by_pointer 320
# expect: static by_pointer
# expect: edge by_pointer big
# expect: frame in_rows 320
# expect: static in_rows
# expect: edge in_rows big
# expect: frame spelled_out 320
# expect: static spelled_out
# expect: edge spelled_out big
# expect: frame frameless 320
# expect: static frameless
# expect: edge frameless big
# expect: unknown misfit

	.text
	.globl main
	.type main, @function
main:
	.cfi_startproc
	xor %eax,%eax
	ret
	.cfi_endproc
	.size main,.-main

	.type big, @function
big:
	.cfi_startproc
	sub $1000,%rsp
	add $1000,%rsp
	ret
	.cfi_endproc
	.size big,.-big

	.text
	.p2align 4
	.type in_named_part, @function
in_named_part:
	.cfi_startproc
	push %rax
	lea .La(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	pop %rax
	ret
	.cfi_endproc
	.size in_named_part,.-in_named_part
	.section .text.unlikely
	.type in_named_part.cold, @function
in_named_part.cold:
	.cfi_startproc
	.cfi_def_cfa_offset 16
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.cfi_endproc
	.size in_named_part.cold,.-in_named_part.cold
	.data
.La:	.quad 1b,0,2b

	.text
	.p2align 4
	.type all_cold, @function
all_cold:
	.cfi_startproc
	push %rax
	lea .Lb(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	pop %rax
	ret
	.cfi_endproc
	.size all_cold,.-all_cold
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.data
.Lb:	.quad 2b,2b

	.text
	.p2align 4
	.type by_offsets, @function
by_offsets:
	.cfi_startproc
	push %rax
	lea .Lc(%rip),%rax
	movslq (%rax,%rdi,4),%rdi
	add %rdi,%rax
	jmp *%rax
1:	pop %rax
	ret
	.cfi_endproc
	.size by_offsets,.-by_offsets
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.data
.Lc:	.long 1b-.Lc,2b-.Lc

	.text
	.p2align 4
	.type by_pointer, @function
by_pointer:
	.cfi_startproc
	push %rax
	mov .Ld(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	pop %rax
	ret
	.cfi_endproc
	.size by_pointer,.-by_pointer
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.section .data.rel.ro
.Le:	.quad 1b,2b
	.data
.Ld:	.quad .Le

	.text
	.p2align 4
	.type in_rows, @function
in_rows:
	.cfi_startproc
	push %rax
	lea .Lf(%rip),%rax
	shl $4,%rdi
	jmp *8(%rax,%rdi)
1:	pop %rax
	ret
	.cfi_endproc
	.size in_rows,.-in_rows
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b
	.data
.Lf:	.quad 7,2b,9,1b

	.text
	.p2align 4
	.type spelled_out, @function
spelled_out:
	.cfi_startproc
	push %rax
	lea 2f(%rip),%rax
	mov %rax,(%rdi)
	jmp *(%rsi)
1:	pop %rax
	ret
	.cfi_endproc
	.size spelled_out,.-spelled_out
	.section .text.unlikely
2:	sub $304,%rsp
	call big
	add $304,%rsp
	jmp 1b

	.text
	.p2align 4
	.type frameless, @function
frameless:
	.cfi_startproc
	lea .Lg(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	ret
	.cfi_endproc
	.size frameless,.-frameless
	.section .text.unlikely
2:	sub $312,%rsp
	call big
	add $312,%rsp
	jmp 1b
	.data
.Lg:	.quad 1b,2b

	.text
	.p2align 4
	.type misfit, @function
misfit:
	.cfi_startproc
	push %rax
	lea .Lh(%rip),%rax
	jmp *(%rax,%rdi,8)
1:	pop %rax
	ret
	.cfi_endproc
	.size misfit,.-misfit
	.section .text.unlikely
2:	sub $304,%rsp
	ret
	.data
.Lh:	.quad 1b,2b
	.section .note.GNU-stack,"",@progbits
