/* What windows need from a way of running workers' code faster than the stepper does. A back end
 * turns code into units. Windows find and enter them, keep the accounts, and undo what went wrong.
 */
#pragma once

#include "sim/fast/frame.h"

/* Code that is reachable from one place, with an entry at each of its blocks. */
struct unit {
    struct unit *next;
    enum exit_reason (*enter)(struct frame *frame, const void *entry);
    uint32_t first, end; /* the addresses of `words` */
    uint32_t *words;
    uint32_t code_elements;
    uint64_t matched_in; /* the latest window whose tile held these words */
    ARRAY(struct entry) entries;
    ARRAY(void *) allocations; /* the back end's, which are freed with the unit */
};

struct entry {
    struct entry *next; /* at the same pc */
    struct unit *unit;
    uint32_t pc;
    uint32_t repeat_end; /* for the top of a body of rpt; otherwise 0 */
    const void *code;
};

enum translation_result {
    TRANSLATION_MADE,
    TRANSLATION_FAILED, /* the stepper takes this code */
    TRANSLATION_BROKE   /* the same, and earlier units can no longer run either */
};

/* A unit's `enter` runs the frame's worker for at most frame->turns, takes what it used from those,
 * and adds to the frame's counts. It marks each access in the footprint first, and logs it in the
 * timeline if that is on. */
struct back_end {
    /* Of the back end's state, which starts with a struct frame and is zeros at first. */
    size_t frame_bytes;
    const struct footprint_loops *footprint_loops;

    /* False if the host refuses what it needs. `stop` follows in either case. */
    bool (*start)(struct frame *frame, const struct sim_target *target, enum sim_host_isa host_isa);
    void (*stop)(struct frame *frame);
    /* The frame has its tile for the next window. */
    void (*open_window)(struct frame *frame);
    /* Stands in for isa_call_handler when the stepper meets an aux instruction. */
    uint64_t (*call_aux)(struct frame *frame, struct isa_fpu *fpu, const uint32_t *a,
                         const struct isa_insn *insn);

    /* Whether the group at the worker's PC, or the body that it is in, has a translation. */
    bool (*can_translate)(const struct sim_tile *tile, struct sim_stepper *stepper,
                          const struct sim_worker *worker);
    /* Whether all units must be forgotten before another is made. */
    bool (*is_full)(struct frame *frame);
    /* Fills a zeroed unit with code that the frame's worker can reach. */
    enum translation_result (*translate)(struct frame *frame, struct sim_stepper *stepper,
                                         struct unit *unit);
    /* All units have been freed. */
    void (*forget)(struct frame *frame);
};

#ifdef __x86_64__
extern const struct back_end x86_back_end; /* needs SIM_HOST_AVX2 at least */
#endif
