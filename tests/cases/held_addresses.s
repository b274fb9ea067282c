# Addresses that wait in a register or a slot until a call or a jump uses them. A target is proven
# only if it is the same on every way there, and nothing can have replaced it.
# build: gcc -pie {src} -o {out}
# expect: edge in_loop first
# expect: open in_loop 0
# expect: edge swapped_in_loop first
# expect: edge swapped_in_loop second
# expect: open replaced_in_loop 1
# expect: no-edge replaced_in_loop first
# expect: edge copied_to_leave second
# expect: edge base_changes first
# expect: edge base_changes second
# expect: edge spilled first
# expect: edge base_spilled_in_loop second
# expect: open base_spilled_in_loop 0
# expect: open local_object 1
# expect: no-edge local_object first
# expect: open local_object_over_alloca 1
# expect: no-edge local_object_over_alloca first
# expect: open three_objects 1
# expect: no-edge three_objects unrelated

	.text

	.globl in_loop
	.type in_loop, @function
in_loop:
	push %rbx
	lea first(%rip), %rbx
1:	call *%rbx
	call *%rbx
	test %eax, %eax
	jnz 1b
	pop %rbx
	ret
	.size in_loop, . - in_loop

	.globl swapped_in_loop
	.type swapped_in_loop, @function
swapped_in_loop:
	push %rbx
	lea first(%rip), %rbx
1:	call *%rbx
	lea second(%rip), %rbx
	test %eax, %eax
	jnz 1b
	pop %rbx
	ret
	.size swapped_in_loop, . - swapped_in_loop

	.globl replaced_in_loop
	.type replaced_in_loop, @function
replaced_in_loop:
	push %rbx
	lea first(%rip), %rbx
1:	call *%rbx
	mov %rax, %rbx
	test %rax, %rax
	jnz 1b
	pop %rbx
	ret
	.size replaced_in_loop, . - replaced_in_loop

	.globl copied_to_leave
	.type copied_to_leave, @function
copied_to_leave:
	push %rbx
	lea second(%rip), %rbx
1:	call first
	test %eax, %eax
	jnz 1b
	mov %rbx, %rax
	pop %rbx
	jmp *%rax
	.size copied_to_leave, . - copied_to_leave

	.globl base_changes
	.type base_changes, @function
base_changes:
	push %rbx
	lea early(%rip), %rbx
1:	and $1, %edi
	mov %edi, %edi
	cmp $1, %edi
	ja 4f
	jmp *(%rbx,%rdi,8)
.Lcase_early:
	call first
	lea late(%rip), %rbx
	mov %eax, %edi
	jmp 1b
.Lcase_late:
	call second
4:
.Lcase_out:
	pop %rbx
	ret
	.size base_changes, . - base_changes

	.globl base_spilled_in_loop
	.type base_spilled_in_loop, @function
base_spilled_in_loop:
	sub $24, %rsp
	lea offsets(%rip), %rax
	mov %rax, 8(%rsp)
1:	call first
	mov 8(%rsp), %rcx
	cmp $1, %eax
	ja 1b
	mov %eax, %eax
	movslq (%rcx,%rax,4), %rax
	add %rcx, %rax
	jmp *%rax
.Lspilled_case:
	call second
.Lspilled_out:
	add $24, %rsp
	ret
	.size base_spilled_in_loop, . - base_spilled_in_loop

	.globl spilled
	.type spilled, @function
spilled:
	sub $24, %rsp
	lea methods_a(%rip), %rax
	mov %rax, 8(%rsp)
	xor %eax, %eax
	mov 8(%rsp), %rcx
	call *(%rcx)
	add $24, %rsp
	ret
	.size spilled, . - spilled

	.globl local_object
	.type local_object, @function
local_object:
	sub $24, %rsp
	lea methods_a(%rip), %rax
	mov %rax, 8(%rsp)
	lea 8(%rsp), %rdi
	call replace_methods
	mov 8(%rsp), %rax
	call *(%rax)
	add $24, %rsp
	ret
	.size local_object, . - local_object

	.globl local_object_over_alloca
	.type local_object_over_alloca, @function
local_object_over_alloca:
	push %rbp
	mov %rsp, %rbp
	sub $16, %rsp
	sub %rdi, %rsp
	lea methods_a(%rip), %rax
	mov %rax, -8(%rbp)
	lea -8(%rbp), %rdi
	call replace_methods
	mov -8(%rbp), %rax
	call *(%rax)
	leave
	ret
	.size local_object_over_alloca, . - local_object_over_alloca

	.globl three_objects
	.type three_objects, @function
three_objects:
	push %rbx
	lea methods_a(%rip), %rbx
	cmp $1, %edi
	jb 1f
	lea methods_b(%rip), %rbx
	je 1f
	lea methods_c(%rip), %rbx
1:	call *(%rbx)
	pop %rbx
	ret
	.size three_objects, . - three_objects

	.globl replace_methods
	.type replace_methods, @function
replace_methods:
	lea methods_b(%rip), %rax
	mov %rax, (%rdi)
	ret
	.size replace_methods, . - replace_methods

	.globl first
	.type first, @function
first:
	xor %eax, %eax
	ret
	.size first, . - first

	.globl second
	.type second, @function
second:
	xor %eax, %eax
	ret
	.size second, . - second

	.globl unrelated
	.type unrelated, @function
unrelated:
	xor %eax, %eax
	ret
	.size unrelated, . - unrelated

	.globl main
	.type main, @function
main:
	push %rax
	xor %edi, %edi
	call in_loop
	xor %edi, %edi
	call swapped_in_loop
	xor %edi, %edi
	call replaced_in_loop
	xor %edi, %edi
	call copied_to_leave
	xor %edi, %edi
	call base_changes
	xor %edi, %edi
	call spilled
	call base_spilled_in_loop
	xor %edi, %edi
	call local_object
	xor %edi, %edi
	call local_object_over_alloca
	xor %edi, %edi
	call three_objects
	pop %rcx
	ret
	.size main, . - main

	.section .rodata
	.balign 4
offsets:
	.long .Lspilled_case - offsets, .Lspilled_out - offsets

	.section .data.rel.ro,"aw"
	.balign 8
methods_a:
	.quad first
methods_b:
	.quad second, unrelated
methods_c:
	.quad first
early:
	.quad .Lcase_early, .Lcase_out
late:
	.quad .Lcase_late, .Lcase_out

	.section .note.GNU-stack,"",@progbits
