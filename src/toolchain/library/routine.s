# Each routine has a section, so that the unused ones are dropped, and a weak name, so that a
# program may bring its own. All that take no float run in either context.
	.macro routine name, alignment=4
	.section .text.\name,"ax",@progbits
	.align \alignment
	.weak \name
	.type \name,@function
\name:
	.endm

# The last two words of a worker's scratch space take values from $m registers to $a registers.
	.equ .Lscratch, 62

	.macro alias name
	.weak \name
\name:
	.endm

	.macro end_routine name
	.size \name, .-\name
	.endm

# Stores the low bits of `value` that `mask` selects at `address`, through the word around it.
# Changes its three temporaries, and nothing else.
	.macro store_bits address, value, mask, word, bits, spare
	andc \word, \address, 3
	shl \spare, \address, 3		# shifts count modulo 32
	ld32 \bits, \word, $mzero, 0
	shr \bits, \bits, \spare
	xor \bits, \bits, \value
	and \bits, \bits, \mask
	shl \bits, \bits, \spare
	ld32 \spare, \word, $mzero, 0
	xor \bits, \bits, \spare
	st32 \bits, \word, $mzero, 0
	.endm
