/* What a listener hears in a run of slots, as sim/receive.c has it for one. */
#pragma once

#include "sim/port.h"

struct heard_run {
    uint32_t slots;        /* in which all of this holds; 0 until more has been published */
    const uint32_t *words; /* null for silence */
    unsigned stride;       /* from one slot's word to the next one's */
    bool collides;
};

/* At most `most` slots of a 32-bit lane from `slot` on, for physical tile `listener`. */
struct heard_run hear_run(const struct sim_tile *tile, uint32_t listener, uint32_t lane,
                          uint64_t slot, uint32_t most);

/* The two halves of 64-bit items, from the present slot on. */
struct paired_run {
    uint32_t slots;
    uint32_t lane; /* of the low words */
    struct heard_run low, high;
};

struct paired_run hear_paired_run(const struct sim_tile *tile, uint32_t most);

static inline bool paired_run_faults(const struct paired_run *run) {
    return run->low.collides || run->high.collides || !run->low.words != !run->high.words;
}

/* For a run with words, and no fault. */
void paired_run_copy(const struct paired_run *run, uint8_t *to);
