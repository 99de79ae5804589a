/* Sources written for Poplar declare their use of the stack. Here stacks have the size that the
 * job gives them, so the declarations are accepted and have no effect. */
#ifndef IPUSIM_STACK_SIZE_DEFS_HPP
#define IPUSIM_STACK_SIZE_DEFS_HPP

/* The flags of a section that holds worker code. */
#define FUNCTION_IS_WORKER "ax"

#ifdef __ASSEMBLER__
.macro DEF_STACK_USAGE size_and_name:vararg
.endm
.macro DEF_STACK_SIZE_OWN size_and_name:vararg
.endm
.macro DEF_STACK_CALLS caller_and_callees:vararg
.endm
#endif

#endif
