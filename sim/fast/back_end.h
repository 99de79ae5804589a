/* What windows need from a way of running workers' code faster than the stepper does. A back end
 * turns code into units. Windows find and enter them, keep the accounts, and undo what went wrong.
 */
#pragma once

#include "sim/fast/frame.h"

struct code_range {
    uint32_t first, end;
};

/* Code that is reachable from a few places, with an entry at each of its blocks. */
struct unit {
    /* These are set before the back end translates. */
    uint32_t number; /* never 0 */
    enum watch watch;
    ARRAY(uint32_t) seeds; /* where to start from; the last matters most */

    enum exit_reason (*enter)(struct frame *frame, const void *entry);
    const void *arrival; /* see struct link */
    ARRAY(struct code_range) ranges;
    ARRAY(uint32_t) words; /* those of each range in turn */
    uint32_t code_elements;
    bool has_room; /* for more code than it holds */
    ARRAY(struct entry) entries;
    ARRAY(void *) allocations; /* the back end's, which are freed with the unit */

    uint64_t compared_in; /* the latest window whose tile was compared with the words */
    bool matches;         /* that tile */
    bool is_outgrown;     /* another holds all its code, and more */
};

struct entry {
    struct entry *next; /* in its bucket of the cache */
    struct unit *unit;
    uint32_t pc;
    uint32_t repeat_end; /* for the top of a body of rpt; otherwise 0 */
    size_t bucket;
    const void *code;
};

enum translation_result {
    TRANSLATION_MADE,
    TRANSLATION_FAILED, /* the stepper takes this code */
    TRANSLATION_BROKE   /* the same, and earlier units can no longer run either */
};

/* A unit's `enter` runs the frame's worker for at most frame->turns, takes what it used from those,
 * and adds to the frame's counts. It watches each access as the unit says, and may follow the
 * frame's links into other units. */
struct back_end {
    /* Of the back end's state, which starts with a struct frame and is zeros at first. */
    size_t frame_bytes;
    const struct footprint_loops *footprint_loops;

    /* False if the host refuses what it needs. `stop` follows in either case. */
    bool (*start)(struct frame *frame, const struct sim_target *target, enum sim_host_isa host_isa);
    void (*stop)(struct frame *frame);
    /* The frame has its tile for the next window. */
    void (*open_window)(struct frame *frame);

    /* Whether the group at the worker's PC, or the body that it is in, has a translation. */
    bool (*can_translate)(const struct sim_tile *tile, struct sim_stepper *stepper,
                          const struct sim_worker *worker);
    /* Whether all units must be forgotten before another is made. */
    bool (*is_full)(struct frame *frame);
    /* Fills a unit with code that the frame's worker can reach. */
    enum translation_result (*translate)(struct frame *frame, struct sim_stepper *stepper,
                                         struct unit *unit);
    /* All units have been freed. */
    void (*forget)(struct frame *frame);
};

#ifdef __x86_64__
extern const struct back_end x86_back_end; /* needs SIM_HOST_AVX2 at least */
#endif
