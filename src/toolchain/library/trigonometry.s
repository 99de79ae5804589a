# sinf and cosf of $a0, for workers. The angle becomes a 32-bit fraction of a turn, whatever its
# size; what is left after the nearest quarter turn goes through a Taylor series.

routine cosf
	setzi $m6, 1			# quarter turns to add
	bri .Lsine
end_routine cosf

routine sinf
	zero $m6
.Lsine:
	mov $m0, $a0
	shr $m1, $m0, 23
	and $m1, $m1, 0xff
	cmpult $m2, $m1, 126
	brnz $m2, .Lsine_series		# below 0.5 the angle is used as it is
	cmpeq $m2, $m1, 0xff
	brz $m2, .Lsine_reduce
	f32sub $a0, $a0, $a0
	br $lr

.Lsine_reduce:
	# $m2 and $m3: the 64 bits of 1 / (2 pi) that count for this exponent.
	add $m1, $m1, -118
	shr $m4, $m1, 5
	setzi $m5, .Lturns_per_radian
	ld32 $m2, $m5, $mzero, $m4
	add $m5, $m5, 4
	ld32 $m3, $m5, $mzero, $m4
	add $m5, $m5, 4
	ld32 $m4, $m5, $mzero, $m4
	sub $m5, 31, $m1
	shr $m4, $m4, 1
	shr $m4, $m4, $m5
	shr $m5, $m3, $m5
	shr $m5, $m5, 1
	shl $m2, $m2, $m1
	or $m2, $m2, $m5
	shl $m3, $m3, $m1
	or $m3, $m3, $m4
	# $m2: their product with the significand, without its whole turns and its low 32 bits.
	shl $m1, $m0, 8
	or $m1, $m1, 0x80000000
	shr $m1, $m1, 8
	mul $m2, $m2, $m1
	shr $m4, $m1, 12
	and $m1, $m1, 0xfff
	and $m5, $m3, 0xfff
	shr $m3, $m3, 12
	mul $m5, $m5, $m4
	shr $m5, $m5, 20
	add $m2, $m2, $m5
	mul $m1, $m1, $m3
	shr $m1, $m1, 20
	add $m2, $m2, $m1
	mul $m4, $m4, $m3
	shr $m4, $m4, 8
	add $m2, $m2, $m4
	brpos $m0, .Lsine_quarter
	sub $m2, 0, $m2
.Lsine_quarter:
	shr $m1, $m2, 29
	add $m1, $m1, 1
	shr $m1, $m1, 1
	add $m6, $m6, $m1
	shl $m1, $m1, 30
	sub $m2, $m2, $m1
	add $sp, $sp, -8
	st32 $m2, $sp, $mzero, 0
	ld32 $a0, $sp, $mzero, 0
	add $sp, $sp, 8
	f32fromi32 $a0, $a0
	setzi $m0, .Lradians_per_unit
	ld32 $a1, $m0, $mzero, 0
	f32mul $a0, $a0, $a1

.Lsine_series:
	f32mul $a1, $a0, $a0
	setzi $m0, .Lsine_terms
	and $m1, $m6, 1
	brz $m1, .Lsine_sum
	setzi $m0, .Lcosine_terms
	or $a0, $azero, 0x3f800000
.Lsine_sum:
	ld32step $a2, $mzero, $m0+=, 1
	setzi $m1, 4
.Lsine_term:
	{ ld32step $a3, $mzero, $m0+=, 1; f32mul $a2, $a2, $a1 }
	f32add $a2, $a2, $a3
	brnzdec $m1, .Lsine_term
	f32mul $a0, $a0, $a2
	and $m1, $m6, 2
	brz $m1, .Lsine_done
	f32sub $a0, $azero, $a0
.Lsine_done:
	br $lr
end_routine sinf

	.section .rodata.sinf,"a",@progbits
	.align 4
.Lturns_per_radian:
	.long 0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410
.Lradians_per_unit:
	.float 1.462918079e-09
.Lsine_terms:
	.float -2.505210839e-08, 2.755731922e-06, -1.984126984e-04
	.float 8.333333333e-03, -1.666666667e-01, 1.0
.Lcosine_terms:
	.float -2.755731922e-07, 2.480158730e-05, -1.388888889e-03
	.float 4.166666667e-02, -0.5, 1.0
