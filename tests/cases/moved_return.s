# Code takes its return address off the stack and goes there later: to remove its arguments, to
# probe, or to build its caller's frame.
# build: gcc -m32 -no-pie {src} -o {out}
# expect: returns removes
# expect: static removes
# expect: frame by_removal 20
# expect: static by_removal
# expect: returns by_probe
# expect: frame by_probe 9008
# expect: frame by_helper 408
# expect: static by_helper

	.text

	.type removes, @function
removes:
	pop %ecx
	add $8, %esp
	jmp *%ecx
	.size removes, . - removes

	.type probes, @function
probes:
	pop %ecx
1:	cmp $4096, %eax
	jb 2f
	sub $4096, %esp
	test %eax, (%esp)
	sub $4096, %eax
	jmp 1b
2:	sub %eax, %esp
	jmp *%ecx
	.size probes, . - probes

	.type builds, @function
builds:
	pop %ecx
	push %ebx
	sub $400, %esp
	jmp *%ecx
	.size builds, . - builds

	.type by_removal, @function
by_removal:
	push $1
	push $2
	call removes
	sub $16, %esp
	add $16, %esp
	ret
	.size by_removal, . - by_removal

	.type by_probe, @function
by_probe:
	push %ebp
	mov %esp, %ebp
	mov $9000, %eax
	call probes
	leave
	ret
	.size by_probe, . - by_probe

	.type by_helper, @function
by_helper:
	call builds
	add $400, %esp
	pop %ebx
	ret
	.size by_helper, . - by_helper

	.globl main
	.type main, @function
main:
	call by_removal
	call by_probe
	call by_helper
	xor %eax, %eax
	ret
	.size main, . - main

	.section .note.GNU-stack,"",@progbits
