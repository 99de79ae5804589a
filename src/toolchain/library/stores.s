# Stores that are narrower than a word or not aligned to one: the address in $m0, the value in $m1
# or $a0. They rewrite whole words, so two workers must not store into the same word at once.

routine __st8
	store_bits $m0, $m1, 0xff, $m2, $m3, $m4
	br $lr
end_routine __st8

routine __st16
	andc $m2, $m0, 3
	and $m0, $m0, 2
	brnz $m0, .Lst16_upper
	ldz16 $m0, $m2, $mzero, 1
	sort4x16lo $m0, $m1, $m0
	st32 $m0, $m2, $mzero, 0
	br $lr
.Lst16_upper:
	ldz16 $m0, $m2, $mzero, 0
	sort4x16lo $m0, $m0, $m1
	st32 $m0, $m2, $mzero, 0
	br $lr
end_routine __st16

# Assembly kernels call this one too, and keep values in all but $m0, $m1, $a0 and $a1.
routine __st16f
	and $m1, $m0, 2
	andc $m0, $m0, 3
	brnz $m1, .Lst16f_upper
	ldb16 $a1, $m0, $mzero, 1
	sort4x16lo $a0, $a0, $a1
	st32 $a0, $m0, $mzero, 0
	br $lr
.Lst16f_upper:
	ldb16 $a1, $m0, $mzero, 0
	sort4x16lo $a0, $a1, $a0
	st32 $a0, $m0, $mzero, 0
	br $lr
end_routine __st16f

routine __st16f_misaligned
	mov $m1, $a0
	bri __st16_misaligned
end_routine __st16f_misaligned

routine __st32f_align1
alias __st32f_align2
	mov $m1, $a0
	bri __st32_align1
end_routine __st32f_align1

routine __st16_misaligned
alias __supervisor_st16_misaligned
	setzi $m5, 1
	bri .Lstore_bytes
end_routine __st16_misaligned

routine __st32_align1
alias __st32_align2
alias __supervisor_st32_align1
alias __supervisor_st32_align2
	setzi $m5, 3
.Lstore_bytes:
	store_bits $m0, $m1, 0xff, $m2, $m3, $m4
	add $m0, $m0, 1
	shr $m1, $m1, 8
	brnzdec $m5, .Lstore_bytes
	br $lr
end_routine __st32_align1
