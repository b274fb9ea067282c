# Heights may differ far from their cause: a call that never returns and falls into a loop, or a
# count of arguments that a frame pointer makes harmless.
# build: gcc -m32 -c {src} -o {out}
# expect: frame falls_into_loop 48
# expect: static falls_into_loop
# expect: frame throws 48
# expect: redzone throws 0

	.text
	.globl falls_into_loop
	.type falls_into_loop, @function
falls_into_loop:
	push %ebp
	mov %esp, %ebp
	sub $8, %esp
	test %eax, %eax
	jz 3f
	test %edx, %edx
	jnz 2f
	sub $12, %esp
	push %eax
	call gives_up
1:	sub $12, %esp
	push %eax
	call *%ecx
	add $16, %esp
2:	test %eax, %eax
	jnz 1b
3:	sub $28, %esp
	push %eax
	call other
	add $32, %esp
	leave
	ret
	.size falls_into_loop, . - falls_into_loop

	.type nothing, @function
nothing:
	ret
	.size nothing, . - nothing

	.globl throws
	.type throws, @function
throws:
	.cfi_startproc
	.cfi_personality 0, __gxx_personality_v0
	.cfi_lsda 0, .Lsites
	push %ebp
	.cfi_def_cfa_offset 8
	mov %esp, %ebp
	.cfi_def_cfa_register %ebp
	sub $40, %esp
	.cfi_escape 0x2e, 32
.Lfrom:	call *%eax
	.cfi_escape 0x2e, 0
	call nothing
.Lto:	leave
	ret
.Lpad:	mov %eax, -28(%ebp)
	call _Unwind_Resume
	.cfi_endproc
	.size throws, . - throws

	.section .gcc_except_table, "a", @progbits
.Lsites:	.byte 0xff, 0xff, 1, 4
	.uleb128 .Lfrom - throws, .Lto - .Lfrom, .Lpad - throws, 0
	.section .note.GNU-stack, "", @progbits
