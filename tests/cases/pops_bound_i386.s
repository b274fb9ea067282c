# The room that is made for the last call is not what the one before it removed: that would have
# taken the saved frame pointer too. The last call does not return.
# build: i686-w64-mingw32-gcc -nostdlib -e _start {src} -o {out}
# expect: frame start 32
# expect: static start

	.text
	.globl _start
	.def _start; .scl 2; .type 32; .endef
_start:
	push %ebp
	mov %esp, %ebp
	push %ebx
	push %eax
	test %esi, %esi
	jz 1f
	call *%esi
	sub $12, %esp
	push %eax
	call *%edi
1:	mov -4(%ebp), %ebx
	leave
	ret
