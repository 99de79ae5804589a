/* The interpreter's state, and what its workers and supervisor share. */
#pragma once

#include "sim/effect.h"
#include "sim/fast/interpreter/interpreter.h"
#include "sim/fast/interpreter/op.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    STRETCH_CYCLES = 8192, /* between checkpoints */
    CODE_WORDS = SIM_REGION0_BYTES / 4,
    ADDRESSED_ELEMENTS = (ISA_ADDRESS_MASK + 1) / SIM_ELEMENT_BYTES
};

/* A context that will issue, in the queue of them all. */
struct runner {
    uint64_t cycle; /* of its next issue; the queue is in this order */
    struct runner *next;
    struct op *op;
    struct sim_worker *worker;   /* null for the supervisor */
    const struct op *repeat_end; /* null outside an rpt */
    uint64_t counted_until;      /* its turns before this cycle are in `busy_cycles` */
};

struct overwritten {
    uint64_t bytes;
    uint8_t *place;
};

struct interpreter {
    struct sim_tile *tile;
    uint8_t *memory;  /* where the tile's address 0 would be */
    uint64_t end;     /* of the stretch */
    uint64_t trouble; /* its cycle, or SIM_NEVER */
    struct runner *first, *last;
    struct overwritten *next_overwritten;
    struct sim_counters *counters; /* the tile's */
    uint64_t busy_cycles;          /* from each worker's issues to its next ones, in all */
    /* For each element, whether an access needs more than the plain check: it is outside the SRAM,
     * near code that has been read, or of interest to the observer. */
    bool is_delicate[ADDRESSED_ELEMENTS];
    struct runner runners[SIM_CONTEXTS], end_of_queue;
    enum interpreter_scope scope;
    bool supervisor_is_queued;
    bool follows_weights; /* `quick` is for the tile's weights */
    unsigned free_slots;  /* a bit for each that no worker holds */
    uint64_t round_start; /* a cycle of slot 0, just before the stretch */

    const struct sim_target *target;
    enum sim_host_isa host_isa;
    struct sim_stepper *stepper;
    struct quick_cache *quick;
    struct sim_engine_statistics *statistics;
    const struct sim_observer *observer; /* the tile's, which hears of nothing that may be undone */
    struct sim_observer recorder;        /* stands in for it */
    bool summarises;
    size_t read_count, summary_count;

    struct sim_tile checkpoint;
    uint8_t slot_of[STRETCH_CYCLES + SIM_MAX_WORKERS]; /* by cycles since round_start */
    struct overwritten overwritten[STRETCH_CYCLES];
    struct sim_summary summaries[2 * STRETCH_CYCLES];
    uint16_t read_ops[CODE_WORDS];
    struct op ops[CODE_WORDS + 1]; /* the last is for a PC that has left executable memory */
};

ALWAYS_INLINE struct op *op_at(struct interpreter *interpreter, uint32_t pc) {
    return &interpreter->ops[(pc - SIM_MEMORY_BASE) / 4];
}

ALWAYS_INLINE uint32_t pc_of(const struct interpreter *interpreter, const struct op *op) {
    return SIM_MEMORY_BASE + 4 * (uint32_t)(op - interpreter->ops);
}

/* code.c */
void code_open(struct interpreter *interpreter);
void code_close(struct interpreter *interpreter);
/* These give an unchecked op its kind. */
void code_check_for_worker(struct interpreter *interpreter, struct op *op);
void code_check_for_supervisor(struct interpreter *interpreter, struct op *op);
/* Whether the interpreter can run these words as the body of an rpt. */
bool code_check_body(struct interpreter *interpreter, uint32_t first, uint32_t end);
/* Whether a worker's branch to the op costs extra turns. */
bool code_is_split_bundle(struct interpreter *interpreter, struct op *target);
/* Whether an access neither faults, nor changes code in use, nor interests the observer. */
bool code_allows(const struct interpreter *interpreter, struct sim_fetch_range fetch,
                 struct sim_access access);

/* Each runs the first of the queue, and returns at the end of the stretch, at trouble, or when the
 * other must take over. */
void run_workers(struct interpreter *interpreter);
void run_supervisor(struct interpreter *interpreter);

/* Queues a running worker. False if the interpreter cannot start where it is. */
bool queue_worker(struct interpreter *interpreter, unsigned id);
/* Brings a runner's worker and the count of turns up to date. */
void settle_worker(struct interpreter *interpreter, struct runner *runner);
/* Queues the supervisor for its first slot from that cycle on, if it has one. */
void queue_supervisor(struct interpreter *interpreter, uint64_t from);

ALWAYS_INLINE void enqueue(struct interpreter *interpreter, struct runner *runner) {
    struct runner **link = &interpreter->first;
    if (runner->cycle > interpreter->last->cycle)
        link = &interpreter->last->next;
    else
        while ((*link)->cycle < runner->cycle)
            link = &(*link)->next;
    runner->next = *link;
    *link = runner;
    if (runner->next == &interpreter->end_of_queue)
        interpreter->last = runner;
}

ALWAYS_INLINE void dequeue_first(struct interpreter *interpreter) {
    interpreter->first = interpreter->first->next;
    if (interpreter->first == &interpreter->end_of_queue)
        interpreter->last = interpreter->first;
}

/* Gives the first of the queue its new place, which is mostly the last. Returns the new first. */
ALWAYS_INLINE struct runner *move_back(struct interpreter *interpreter, struct runner *runner) {
    struct runner *second = runner->next, *last = interpreter->last;
    if (runner->cycle > last->cycle) {
        runner->next = last->next;
        interpreter->last = last->next = runner;
        return interpreter->first = second;
    }
    if (runner->cycle > second->cycle) {
        interpreter->first = second;
        enqueue(interpreter, runner);
    }
    return interpreter->first;
}

/* False if an access needs code_allows. */
ALWAYS_INLINE bool is_plain_access(const struct interpreter *interpreter, uint32_t address,
                                   unsigned bytes) {
    return !(address & (~(uint32_t)ISA_ADDRESS_MASK | (bytes - 1))) &&
           !interpreter->is_delicate[address / SIM_ELEMENT_BYTES];
}

/* Precedes a store of up to eight bytes. */
ALWAYS_INLINE void keep_old_bytes(struct interpreter *interpreter, uint32_t address) {
    struct overwritten *old = interpreter->next_overwritten++;
    old->place = interpreter->memory + (address & ~7U);
    memcpy(&old->bytes, old->place, sizeof old->bytes);
}

ALWAYS_INLINE void summarise(struct interpreter *interpreter, struct sim_summary summary) {
    interpreter->summaries[interpreter->summary_count++] = summary;
}
