/* When the accesses of a window happened. Workers that share a word can still run one after
 * another, if the host's order is also the order in time. Real kernels need this: they read past
 * their own rows, into those that the next worker wrote long before. */
#pragma once

#include "sim/fast/footprint.h"

enum {
    TIMELINE_ACCESSES = 3 * (SIM_EPOCH_CYCLES + SIM_MAX_WORKERS),
    TIMELINE_LOOPS = 4096,
    TIMELINE_RUNS = 256,
    /* Where a logged access keeps its size, above its address. */
    LOGGED_WORDS_SHIFT = 24,
    LOGGED_STORE = 1 << 28
};

/* Time is in the worker's turns that were left in the window, the present one included. */
struct logged_access {
    uint32_t what;
    int32_t turns_left;
};

struct logged_loop {
    struct stream stream;
    int32_t turns_left;
    uint32_t least_turns, most_turns; /* of a pass */
};

struct timeline {
    bool is_on; /* from the first window in which workers share a word */
    bool is_full;
    int64_t turn_cycles;
    struct logged_access *next_access;
    size_t loop_count, run_count;
    /* One for each time that a worker ran ahead. */
    struct logged_run {
        int64_t end; /* its first slot after the window */
        size_t first_access, first_loop;
    } runs[TIMELINE_RUNS + 1];
    struct logged_loop loops[TIMELINE_LOOPS];
    struct logged_access accesses[TIMELINE_ACCESSES];
    uint16_t
        shared_numbers[GRANULES * GRANULE_WORDS]; /* by word: 0, or 1 + its place in the list */
};

static inline uint32_t logged_kind(unsigned bytes, bool is_store) {
    return (bytes + 3) / 4 << LOGGED_WORDS_SHIFT | (is_store ? LOGGED_STORE : 0);
}

void timeline_reset(struct timeline *timeline, const struct sim_target *target);
void timeline_begin_run(struct timeline *timeline, uint64_t end);
void timeline_add_access(struct timeline *timeline, struct sim_access access, uint64_t cycle);
void timeline_add_loop(struct timeline *timeline, struct logged_loop loop);

enum {
    CROWDING_STEP = 64, /* cycles */
    CROWDING_STEPS = SIM_EPOCH_CYCLES / CROWDING_STEP
};

/* When workers used the words that they shared out of order. */
struct crowding {
    uint64_t start;
    bool is_crowded[CROWDING_STEPS];
};

/* Fills in all but the start. False if the timeline cannot tell. */
bool timeline_find_crowding(struct timeline *timeline, const struct shared_words *shared,
                            struct crowding *crowding);

/* Whether each run used the shared words only after the runs before it had, where either writes. */
bool timeline_is_in_order(struct timeline *timeline, const struct shared_words *shared);
