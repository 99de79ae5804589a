# The C functions, with their arguments in $m0 to $m2.

# Copies upwards: by words whenever both addresses are aligned, otherwise by bytes.
routine memcpy
	mov $m6, $m0
	add $sp, $sp, -8
	st32 $m0, $sp, $mzero, 0
.Lcopy_next:
	or $m3, $m6, $m1
	and $m3, $m3, 3
	brnz $m3, .Lcopy_byte
	shr $m3, $m2, 2
	and $m2, $m2, 3
	bri .Lcopy_count
.Lcopy_word:
	ld32step $m4, $mzero, $m1+=, 1
	st32step $m4, $mzero, $m6+=, 1
.Lcopy_count:
	brnzdec $m3, .Lcopy_word
.Lcopy_byte:
	brz $m2, .Lcopy_done
	ldz8step $m0, $mzero, $m1+=, 1
	store_bits $m6, $m0, 0xff, $m3, $m4, $m5
	add $m6, $m6, 1
	add $m2, $m2, -1
	bri .Lcopy_next
.Lcopy_done:
	ld32 $m0, $sp, $mzero, 0
	add $sp, $sp, 8
	br $lr
end_routine memcpy

routine memmove
	sub $m3, $m0, $m1
	cmpult $m3, $m3, $m2
	brz $m3, memcpy			# the destination does not start inside the source
.Lmove_byte:
	add $m2, $m2, -1
	ldz8 $m6, $m1, $m2, 0
	add $m0, $m0, $m2
	store_bits $m0, $m6, 0xff, $m3, $m4, $m5
	sub $m0, $m0, $m2
	brnz $m2, .Lmove_byte
	br $lr
end_routine memmove

routine memset
	and $m1, $m1, 0xff
	mul $m1, $m1, 0x101
	sort4x16lo $m1, $m1, $m1
	mov $m6, $m0
.Lset_next:
	and $m3, $m6, 3
	brnz $m3, .Lset_byte
	shr $m3, $m2, 2
	and $m2, $m2, 3
	bri .Lset_count
.Lset_word:
	st32step $m1, $mzero, $m6+=, 1
.Lset_count:
	brnzdec $m3, .Lset_word
.Lset_byte:
	brz $m2, .Lset_done
	store_bits $m6, $m1, 0xff, $m3, $m4, $m5
	add $m6, $m6, 1
	add $m2, $m2, -1
	bri .Lset_next
.Lset_done:
	br $lr
end_routine memset

routine memcmp
alias bcmp
	mov $m3, $m0
	bri .Lcompare_count
.Lcompare_byte:
	ldz8step $m0, $mzero, $m3+=, 1
	ldz8step $m4, $mzero, $m1+=, 1
	sub $m0, $m0, $m4
	brnz $m0, .Lcompare_done
.Lcompare_count:
	brnzdec $m2, .Lcompare_byte
	zero $m0
.Lcompare_done:
	br $lr
end_routine memcmp

routine strlen
	mov $m1, $m0
.Llength_byte:
	ldz8step $m2, $mzero, $m1+=, 1
	brnz $m2, .Llength_byte
	sub $m0, $m1, $m0
	add $m0, $m0, -1
	br $lr
end_routine strlen
