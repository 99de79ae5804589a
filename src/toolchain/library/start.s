# How a C program begins and ends.

	.equ .Lmemory_base, 0x4c000
	.equ .Lhalt_address, 0x4a170

	.weak main
	.weak __run_exit_handlers	# the C library has it, if the program uses atexit

	.supervisor
routine __start_main
	setzi $m0, __main_on_worker
	runall $m0, $mzero, 0
	sync 2
	br $lr
end_routine __start_main

# `run` could not choose its worker, so all six start and five leave.
	.worker
routine __main_on_worker
	get $m0, $WSR
	and $m0, $m0, 7
	brz $m0, 1f
	exitz $mzero
1:	mov $sp, $mworker_base
	setzi $m0, 1
	setzi $m1, .Larguments
	setzi $m2, .Lenvironment
	call $lr, main
	bri exit
end_routine __main_on_worker

	.section .data.__main_arguments,"aw",@progbits
	.align 4
.Larguments:
	.long .Lprogram_name
.Lenvironment:
	.long 0
.Lprogram_name:
	.asciz "main"

	.macro call_register function
	setzi $lr, 9f
	br \function
9:
	.endm

routine exit
	mov $m7, $m0
	setzi $m1, __run_exit_handlers
	brz $m1, 1f
	call_register $m1
1:	setzi $m8, __fini_array_end
2:	setzi $m0, __fini_array_start
	cmpeq $m0, $m0, $m8
	brnz $m0, 3f
	add $m8, $m8, -4
	ld32 $m0, $m8, $mzero, 0
	call_register $m0
	bri 2b
3:	mov $m0, $m7
	bri _exit
end_routine exit

# Success ends the worker that calls it, or halts the tile.
routine _exit
alias _Exit
	brnz $m0, __exit_failure
	brz $mworker_base, 1f
	exitz $mzero
	.supervisor
1:	setzi $lr, .Lhalt_address
	sync 2
	br $lr
end_routine _exit

# A tile with static constructors starts here the first time (runtime/simulation_load.c). A worker
# runs them, and all registers but the supervisor's $m6 are then as they were.
routine __run_constructors
	setzi $m6, __constructors_done
	st32 $m5, $m6, $mzero, 0
	setzi $m5, .Lsaved_registers - .Lmemory_base
	setzi $m6, __constructors_on_worker
	run $m6, $m5, 0
	sync 2
	setzi $m6, __constructors_done
	ld32 $m5, $m6, $mzero, 0
	st32 $m6, $m6, $mzero, 0
	ld32 $m6, $m6, $mzero, 1
	br $m6
end_routine __run_constructors

	.section .data.__constructors_done,"aw",@progbits
	.align 8
	.weak __constructors_done
__constructors_done:
	.long 0
	.long 0				# the loader puts the program's entry here
	.size __constructors_done, 8
.Lsaved_registers:
	.space 80

	.macro each_register word, pair
	.irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	\word $m\number, $mvertex_base, $mzero, \number
	.endr
	.irp number, 0, 1, 2, 3
	\pair $ap\number, $mvertex_base, $mzero, 6 + \number
	.endr
	.endm

	.macro call_table start, end
	setzi $m8, \start
1:	setzi $m0, \end
	cmpeq $m0, $m0, $m8
	brnz $m0, 2f
	ld32step $m0, $mzero, $m8+=, 1
	call_register $m0
	bri 1b
2:
	.endm

# The top of the stack may already hold the arguments of a call.
	.equ .Lroom_for_arguments, 256

	.worker
routine __constructors_on_worker
	each_register st32, st64
	add $sp, $mworker_base, -.Lroom_for_arguments
	call_table __preinit_array_start, __preinit_array_end
	call_table __init_array_start, __init_array_end
	each_register ld32, ld64
	exitz $mzero
end_routine __constructors_on_worker

	.section .stack_sizes,"",@progbits
	.long __constructors_on_worker
	.uleb128 .Lroom_for_arguments
