# A jmp_buf holds the registers that a callee must save, and $sp. The supervisor has no $a registers.
	.macro saved_registers instruction
	.irp number, 7, 8, 9, 10, 11
	\instruction $m\number, $m0, $mzero, \number - 7
	.endr
	brz $mworker_base, 1f
	\instruction $a6, $m0, $mzero, 5
	\instruction $a7, $m0, $mzero, 6
1:
	.endm

	.section .text.setjmp,"ax",@progbits
	.align 4
	.globl setjmp, longjmp
	.type setjmp,@function
setjmp:
	saved_registers st32
	zero $m0
	br $lr
	.size setjmp, .-setjmp

	.type longjmp,@function
longjmp:
	saved_registers ld32
	setzi $m0, 1
	movnz $m0, $m1, $m1
	br $lr
	.size longjmp, .-longjmp
