# Division of $m0 by $m1, which rounds towards zero. Dividing by zero traps. The plain names serve
# both contexts: the supervisor reads $mworker_base as 0, and goes on to the version of its own.

# $m2 = $m0 / $m1, by the floating-point unit. `finish` then makes the result and returns.
# Keeps $m0, $m1 and $m5.
	.macro divide_by_floats finish
	{ st32 $m0, $mworker_base, $mzero, .Lscratch; setzi $a3, 0xffff8 }
	{ st32 $m1, $mworker_base, $mzero, .Lscratch + 1; or $a3, $a3, 0x3f700000 }
	ld64 $a0:1, $mworker_base, $mzero, .Lscratch / 2
	{ shr $m3, $m0, 23; f32fromui32 $a0, $a0 }
	{ brz $m1, __division_by_zero; f32fromui32 $a1, $a1 }
	f32div $a0, $a0, $a1
	# Below 2^23, rounding cannot lift a quotient to the next whole number.
	{ brnz $m3, 2f; f32int $a2, $a0, 3 }
	f32toui32 $a2, $a2
	atom $m2, $a2
1:	\finish

	# $a3 is 1 - 2^-21. It makes the estimate too low, and leaves less than $m1 + 2^12 over.
2:	f32mul $a0, $a0, $a3
	f32int $a0, $a0, 3
	f32toui32 $a0, $a0
	atom $m2, $a0
	mul $m3, $m2, $m1
	sub $m3, $m0, $m3
	cmpult $m4, $m3, $m1
	brnz $m4, 1b
	shr $m4, $m1, 12
	brz $m4, 3f
	add $m2, $m2, 1
	bri 1b
3:	st32 $m3, $mworker_base, $mzero, .Lscratch
	ld32 $a0, $mworker_base, $mzero, .Lscratch
	f32fromui32 $a0, $a0
	f32div $a0, $a0, $a1
	f32int $a0, $a0, 3
	f32toui32 $a0, $a0
	atom $m3, $a0
	add $m2, $m2, $m3
	bri 1b
	.endm

# $m2 = $m0 / $m1 and $m0 = the remainder, a bit for each pass. Keeps $m5.
	.macro divide_by_bits
	brz $m1, __division_by_zero
	clz $m3, $m1
	clz $m4, $m0
	zero $m2
	sub $m3, $m3, $m4
	max $m3, $m3, 0
	shl $m1, $m1, $m3
1:	cmpult $m4, $m0, $m1
	shl $m2, $m2, 1
	brnz $m4, 2f
	sub $m0, $m0, $m1
	or $m2, $m2, 1
2:	shr $m1, $m1, 1
	brnzdec $m3, 1b
	.endm

# abs would turn INT32_MIN into 0.
	.macro take_magnitudes
	sub $m2, 0, $m0
	sub $m3, 0, $m1
	max $m0, $m0, $m2
	max $m1, $m1, $m3
	.endm

	.macro return_with_sign_of_m5 value
	shrs $m5, $m5, 31
	xor $m0, \value, $m5
	sub $m0, $m0, $m5
	br $lr
	.endm

	.macro return_quotient
	mov $m0, $m2
	br $lr
	.endm

	.macro return_remainder
	mul $m2, $m2, $m1
	sub $m0, $m0, $m2
	br $lr
	.endm

	.macro return_signed_quotient
	return_with_sign_of_m5 $m2
	.endm

	.macro return_signed_remainder
	mul $m2, $m2, $m1
	sub $m0, $m0, $m2
	return_with_sign_of_m5 $m0
	.endm

routine __udivsi3
	brz $mworker_base, __supervisor_udivsi3
	divide_by_floats return_quotient
end_routine __udivsi3

routine __umodsi3
	brz $mworker_base, __supervisor_umodsi3
	divide_by_floats return_remainder
end_routine __umodsi3

routine __divsi3
	or $m5, $m0, $m1
	brpos $m5, __udivsi3
	brz $mworker_base, __supervisor_divsi3
	xor $m5, $m0, $m1
	take_magnitudes
	divide_by_floats return_signed_quotient
end_routine __divsi3

routine __modsi3
	or $m5, $m0, $m1
	brpos $m5, __umodsi3
	brz $mworker_base, __supervisor_modsi3
	mov $m5, $m0
	take_magnitudes
	divide_by_floats return_signed_remainder
end_routine __modsi3

routine __supervisor_udivsi3
	divide_by_bits
	return_quotient
end_routine __supervisor_udivsi3

routine __supervisor_umodsi3
	divide_by_bits
	br $lr
end_routine __supervisor_umodsi3

routine __supervisor_divsi3
	xor $m5, $m0, $m1
	take_magnitudes
	divide_by_bits
	return_with_sign_of_m5 $m2
end_routine __supervisor_divsi3

routine __supervisor_modsi3
	mov $m5, $m0
	take_magnitudes
	divide_by_bits
	return_with_sign_of_m5 $m0
end_routine __supervisor_modsi3
