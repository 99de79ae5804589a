/* Declares how much stack a function uses, where the linker cannot work that out: in assembly, in
 * recursion and in calls through pointers. A name may also be that of a section, and then stands for each function in it. */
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
#else
/* The same in C and C++, outside any function. A name is a symbol's, with or without quotes. */
#define __IPUSIM_TEXT(...) #__VA_ARGS__
#define __IPUSIM_STACK_RECORDS(kind, size, name, ...)                                              \
    __asm__(".pushsection .stack_sizes.declared\n"                                                 \
            ".irp function, " __IPUSIM_TEXT(name) "\n"                                             \
            ".irp callee, " __IPUSIM_TEXT(__VA_ARGS__) "\n"                                        \
            ".long " #kind ", " __IPUSIM_TEXT(size) "\n"                                           \
            ".asciz \"\\function\", \"\\callee\"\n"                                                \
            ".endr\n.endr\n.popsection")

#define DEF_STACK_USAGE(size, name) __IPUSIM_STACK_RECORDS(1, size, name, "")
#define DEF_STACK_SIZE_OWN(size, name) __IPUSIM_STACK_RECORDS(2, size, name, "")
#define DEF_STACK_CALLS(caller, ...) __IPUSIM_STACK_RECORDS(3, 0, caller, __VA_ARGS__)
/* The callees are one string, with commas between them. */
#define DEF_FUNC_CALL_PTRS(caller, callees)                                                        \
    __asm__(".pushsection .stack_sizes.declared\n.irp callee, " callees "\n.long 3, 0\n"           \
            ".asciz \"" caller "\", \"\\callee\"\n.endr\n.popsection")
#endif

#endif
