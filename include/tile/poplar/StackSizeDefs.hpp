/* Declares how much stack a function in assembly uses, so that the linker can size the stacks.
 * A name may also be that of a section, and then stands for each function in it. */
#ifndef IPUSIM_STACK_SIZE_DEFS_HPP
#define IPUSIM_STACK_SIZE_DEFS_HPP

/* The flags of a section that holds worker code. */
#define FUNCTION_IS_WORKER "ax"

#ifdef __ASSEMBLER__
.macro IPUSIM_STACK_RECORD kind, size, name, callee
.pushsection .stack_sizes.declared
.long \kind, \size
.asciz "\name", "\callee"
.popsection
.endm

/* The bytes that a function uses together with all that it calls. */
.macro DEF_STACK_USAGE size, name, rest:vararg
IPUSIM_STACK_RECORD 1, (\size), \name
.endm

/* The function's own frame. The linker adds what it calls. */
.macro DEF_STACK_SIZE_OWN size, name, rest:vararg
IPUSIM_STACK_RECORD 2, (\size), \name
.endm

/* Calls that the linker cannot see, because they go through a register. */
.macro DEF_STACK_CALLS caller, callees:vararg
.irp callee, \callees
IPUSIM_STACK_RECORD 3, 0, \caller, \callee
.endr
.endm
#endif

#endif
