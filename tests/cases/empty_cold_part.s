# A branch to what cannot be reached may lead to a cold part with no bytes.
# build: gcc -c {src} -o {out}
# expect: frame checks 48
# expect: static checks

	.text
	.globl checks
	.type checks, @function
checks:
	sub $40, %rsp
	cmp $5, %edi
	ja .Lnever
	call other
	add $40, %rsp
	ret
	.size checks, . - checks

	.section .text.unlikely, "ax", @progbits
	.type checks.cold, @function
checks.cold:
.Lnever:
	.size checks.cold, 0
	.section .note.GNU-stack, "", @progbits
