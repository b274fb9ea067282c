# Behind a frame pointer, only the pop of a saved register shows what an unknown callee removed,
# and only one of the ways to it can tell which.
# build: i686-w64-mingw32-gcc -nostdlib -e _start {src} -o {out}
# expect: call-height start 8
# expect: static start

	.text
	.globl _start
	.def _start; .scl 2; .type 32; .endef
_start:
	push %ebp
	mov %esp, %ebp
	push %esi
	push %eax
	test %esi, %esi
	jz 1f
	push %eax
	call *%esi
	jmp 2f
1:	push %eax
	call .Ltakes_four
	push %eax
	call *%edi
2:	pop %esi
	call .Lchecks
	leave
	ret

.Ltakes_four:
	ret $4
.Lchecks:
	ret
