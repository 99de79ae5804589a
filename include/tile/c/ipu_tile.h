/* What a tile program in C or C++ can ask of ipusim: docs/jobs.md and docs/c-library.md. */
#ifndef __IPU_TILE_H
#define __IPU_TILE_H

#ifdef __cplusplus
#define __IPU_C_NAME extern "C"
#else
#define __IPU_C_NAME
#endif

enum { IPU_WORKERS = __IPU_WORKERS__ };

/* Marks a function that the supervisor runs, as in `IPU_SUPERVISOR void _start(void)`. */
#define IPU_SUPERVISOR __IPU_C_NAME __attribute__((target("supervisor")))

/* Declares the job's exchange of this name as a function. It waits for the workers, joins the
 * barrier and makes the copies. */
#define IPU_EXCHANGE(name) IPU_SUPERVISOR void name(void)

/* Gives malloc this many bytes in place of the memory that the program leaves free. In a graph that
 * memory belongs to the tensors, so without this there is no heap. */
#define IPU_HEAP(bytes) __IPU_HEAP(bytes)
#define __IPU_HEAP(bytes)                                                                          \
    __asm__(".pushsection .bss.heap,\"aw\",@nobits; .balign 8; .globl __heap_start, __heap_end\n"  \
            "__heap_start: .space " #bytes "\n__heap_end: .popsection")

#ifdef __cplusplus
extern "C" {
#endif

/* The job gives each tile its own. */
extern const struct __ipu_identity {
    unsigned tile, index, count;
} __tile_identity;

#ifdef __cplusplus
}
#endif

/* The logical number that the job has for this tile. */
__IPU_INLINE unsigned ipu_tile(void) { return __tile_identity.tile; }
/* This tile's place in the list of its program's tiles, and the length of that list. */
__IPU_INLINE unsigned ipu_tile_index(void) { return __tile_identity.index; }
__IPU_INLINE unsigned ipu_tile_count(void) { return __tile_identity.count; }

/* Cycles since the start of the run, in any context. */
__IPU_INLINE unsigned long long ipu_cycles(void) {
    for (;;) {
        unsigned __high = __builtin_ipu_get_scount_u(), __low = __builtin_ipu_get_scount_l();
        if (__high == __builtin_ipu_get_scount_u())
            return (unsigned long long)__high << 32 | __low;
    }
}

/* Names the time from here to the matching end, for traces and reports. Regions may nest. The name
 * is a string constant. */
__IPU_INLINE void ipu_region_begin(const char *__name) {
    __asm__ __volatile__("put 0x71, %0" : : "r"(0x02000000 | (unsigned)__name) : "memory");
}
__IPU_INLINE void ipu_region_end(void) { ipu_region_begin(0); }

/* The rest is for the supervisor. */

__IPU_INLINE void ipu_wait_for_workers(void) { __asm__ __volatile__("sync 2" : : : "memory"); }

/* Waits for this tile's workers, and then for all tiles of the chip that have a program. */
__IPU_INLINE void ipu_barrier(void) {
    ipu_wait_for_workers();
    __asm__ __volatile__("sync 3" : : : "memory");
}

/* Defines a function for workers, whose body follows and sees its worker's number, from 0:
 *     IPU_WORKER(scale, worker) { ... }
 * Reports show its time under its own name. */
#define IPU_WORKER(name, worker)                                                                   \
    __asm__(".pushsection .text." #name ",\"ax\",@progbits; .worker; .balign 4\n"                  \
            ".globl " #name "; .type " #name ",@function\n" #name ":\n"                            \
            "mov $sp, $mworker_base; get $m0, $WSR; and $m0, $m0, 7\n"                             \
            "call $lr, __body_of_" #name "; exitz $mzero\n"                                        \
            ".size " #name ", .-" #name "; .popsection");                                          \
    __IPU_C_NAME void name(void);                                                                  \
    __IPU_C_NAME void __body_of_##name(unsigned worker __attribute__((__unused__)))

/* Runs such a function on all workers, and waits for them. */
__IPU_INLINE void ipu_run_workers(void (*__function)(void)) {
    __asm__ __volatile__("runall %0, $mzero, 0" : : "r"(__function) : "memory");
    ipu_wait_for_workers();
}

/* Starts it on one worker, which gets `__argument` from ipu_worker_argument. The argument is an
 * address that is a multiple of 4. The supervisor goes on while any worker is idle. */
__IPU_INLINE void ipu_start_worker(void (*__function)(void), const void *__argument) {
    unsigned __offset = (unsigned)__argument - 0x4c000;
    __asm__ __volatile__("run %0, %1, 0" : : "r"(__function), "r"(__offset) : "memory");
}

__IPU_INLINE void *ipu_worker_argument(void) { return __builtin_ipu_get_vertex_base(); }

#endif
