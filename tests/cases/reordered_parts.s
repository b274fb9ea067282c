# Code as BOLT leaves it: functions in another order than their tables, and parts with its names.
# Read from the start of `later`'s table, the first entry of the next table leads 8 bytes before its
# own case, into a part of `earlier`.
# build: gcc -pie {src} -o {out}
# expect: edge later wanted
# expect: no-edge later unrelated
# expect: frame later 16
# expect: static later
# expect: edge earlier unrelated
# expect: frame earlier 32
# expect: static earlier

	.text

	.type earlier.warm, @function
earlier.warm:
	nop
	call unrelated
	.fill 3, 1, 0x90
.Learlier_case:
	add $24, %rsp
	ret
	.size earlier.warm, . - earlier.warm

	.globl earlier
	.type earlier, @function
earlier:
	sub $24, %rsp
	test %esi, %esi
	jnz earlier.warm
	lea .Learlier_table(%rip), %rax
	movslq (%rax,%rdi,4), %rcx
	add %rax, %rcx
	jmp *%rcx
.Learlier_out:
	add $24, %rsp
	ret
	.size earlier, . - earlier

	.globl later
	.type later, @function
later:
	push %rax
	lea .Llater_table(%rip), %rax
	movslq (%rax,%rdi,4), %rcx
	add %rax, %rcx
	jmp *%rcx
.Llater_case:
	call wanted
.Llater_out:
	pop %rcx
	ret
	.size later, . - later

	.globl wanted
	.type wanted, @function
wanted:
	ret
	.size wanted, . - wanted

	.globl unrelated
	.type unrelated, @function
unrelated:
	ret
	.size unrelated, . - unrelated

	.globl main
	.type main, @function
main:
	push %rax
	xor %edi, %edi
	xor %esi, %esi
	call earlier
	call later
	pop %rcx
	ret
	.size main, . - main

	.section .rodata
	.balign 4
.Llater_table:
	.long .Llater_case - .Llater_table, .Llater_out - .Llater_table
.Learlier_table:
	.long .Learlier_case - .Learlier_table, .Learlier_out - .Learlier_table

	.section .note.GNU-stack,"",@progbits
