# Checking what each return restores takes time in step with the function, and stays within its limit.
# build: i686-w64-mingw32-gcc -nostdlib -e _start {src} -o {out}
# expect: frame start 8
# expect: static start

	.text
	.globl _start
	.def _start; .scl 2; .type 32; .endef
_start:
	push %esi
	.rept 20000
	test %eax, %eax
	jnz 1f
	pop %esi
	ret
1:
	.endr
	pop %esi
	ret
