# Of two unknown callees only the second removes arguments. Blaming the first makes the frame too small.
# build: gcc -m32 -no-pie {src} -o {out}
# expect: sound run
	.text
	.type first, @function
first:	ret
	.type second, @function
second:	ret $8
	.type make, @function
make:	mov 4(%esp), %eax
	movl $second, (%eax)
	movl $second, 4(%eax)
	ret $4
	.globl main
	.type main, @function
main:	push %esi
	push %ebx
	sub $20, %esp
	mov 32(%esp), %esi
	mov %esi, %ecx
	mov %esi, %eax
	and $1, %ecx
	call *table(,%ecx,4)
	lea 8(%esp), %edx
	sub $12, %esp
	push %edx
	mov %eax, %ebx
	call make
	cmp $4, %esi
	mov %esi, (%esp)
	mov 24(%esp), %eax
	cmovge 20(%esp), %eax
	push $0
	call *%eax
	add $28, %esp
	xor %eax, %eax
	pop %ebx
	pop %esi
	ret
	.size main, . - main
	.data
table:	.long first, first
	.section .note.GNU-stack,"",@progbits
