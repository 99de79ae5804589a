# Routines that only trap. The report of the fault knows their names and reads their arguments
# (src/runtime/library_traps.c).
	.macro trapping_routine name
routine \name
	trap 0
	bri \name
end_routine \name
	.endm

# A compiled prologue calls this one through $m6 when its frame does not fit.
trapping_routine _stackoverflow
trapping_routine __division_by_zero
trapping_routine abort
trapping_routine __assert_func		# file, line, function, condition
trapping_routine __exit_failure		# status

routine __cxa_pure_virtual
	bri abort
end_routine __cxa_pure_virtual
