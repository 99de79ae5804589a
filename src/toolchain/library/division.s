# Division of $m0 by $m1, which rounds towards zero. Dividing by zero traps.

# Gives the quotient in $m0 and the remainder in $m1, a bit for each turn. Keeps $m5 and $m6.
routine __udivsi3
alias __supervisor_udivsi3
	brz $m1, __division_by_zero
	clz $m3, $m1
	clz $m4, $m0
	sub $m3, $m3, $m4
	max $m3, $m3, 0
	shl $m2, $m1, $m3
	mov $m1, $m0
	zero $m0
.Ldivide_bit:
	shl $m0, $m0, 1
	cmpult $m4, $m1, $m2
	brnz $m4, .Ldivide_next
	sub $m1, $m1, $m2
	or $m0, $m0, 1
.Ldivide_next:
	shr $m2, $m2, 1
	brnzdec $m3, .Ldivide_bit
	br $lr
end_routine __udivsi3

routine __umodsi3
alias __supervisor_umodsi3
	mov $m6, $lr
	call $lr, __udivsi3
	mov $m0, $m1
	mov $lr, $m6
	br $lr
end_routine __umodsi3

# Divides the magnitudes, and gives `result` the sign of $m5. abs would turn INT32_MIN into 0.
	.macro divide_signed result
	sub $m2, 0, $m0
	sub $m3, 0, $m1
	max $m0, $m0, $m2
	max $m1, $m1, $m3
	mov $m6, $lr
	call $lr, __udivsi3
	shrs $m5, $m5, 31
	xor $m0, \result, $m5
	sub $m0, $m0, $m5
	mov $lr, $m6
	br $lr
	.endm

routine __divsi3
alias __supervisor_divsi3
	xor $m5, $m0, $m1
	divide_signed $m0
end_routine __divsi3

routine __modsi3
alias __supervisor_modsi3
	mov $m5, $m0
	divide_signed $m1
end_routine __modsi3

routine __division_by_zero
	trap 0
	bri __division_by_zero
end_routine __division_by_zero
