# Microsoft's 32-bit code has a helper build its frame, from a size that it pushes, and another take
# it down. An import that removes its arguments shows only in the pops that restore saved registers.
# build: clang --target=i686-pc-windows-msvc -fuse-ld=lld -nostdlib -Wl,-entry:guarded,-subsystem:console,-debug:symtab,-safeseh:no {src} -o {out}
# expect: frame guarded 84
# expect: static guarded
# expect: returns guarded
# expect: frame through_pointer 24
# expect: static through_pointer

	.text

	.globl _guarded
	.def _guarded; .scl 2; .type 32; .endef
_guarded:
	push $64
	push $0
	call _prolog
	push $0
	call _through_pointer
	pop %ecx
	call _epilog
	ret

	.def _through_pointer; .scl 2; .type 32; .endef
_through_pointer:
	push %ebp
	mov %esp, %ebp
	push %esi
	mov 8(%ebp), %esi
	push $1
	push $2
	push $3
	call *%esi
	push $4
	push $5
	call *%esi
	pop %esi
	leave
	ret

	.def _prolog; .scl 2; .type 32; .endef
_prolog:
	mov 8(%esp), %eax
	mov %ebp, 8(%esp)
	lea 8(%esp), %ebp
	sub %eax, %esp
	push -8(%ebp)
	ret

	.def _epilog; .scl 2; .type 32; .endef
_epilog:
	pop %ecx
	mov %ebp, %esp
	pop %ebp
	push %ecx
	ret
