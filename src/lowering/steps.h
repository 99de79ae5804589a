/* Programs as a flat list of steps, which lowering gives to the later passes. */
#pragma once

#include "src/lowering/layout.h"

enum { FRAME_BYTES = 8 }; /* of supervisor stack, for each loop and call that it is in */

struct transfer {
    struct location from, to;
    uint32_t bytes;
    const struct replica_pairs *pairs; /* null within a replica */
};

struct launch {
    uint32_t tile, codelet, state; /* state is an offset into the tile's vertex state */
};

enum step_kind {
    STEP_PROGRAM,
    STEP_HALT,
    STEP_COMPUTE,
    STEP_EXCHANGE, /* a bare barrier if it has no transfers */
    STEP_HOST,
    STEP_REPEAT,
    STEP_END_REPEAT,
    STEP_LOOP, /* closed by the STEP_END_LOOP that closes the STEP_IF inside it */
    STEP_END_LOOP,
    STEP_IF,
    STEP_ELSE,
    STEP_END_IF,
    STEP_SUBROUTINE,
    STEP_END_SUBROUTINE,
    STEP_RUN_SUBROUTINE
};

/* Words [start, end) of a tile's supervisor code. */
struct code_sample {
    uint32_t tile, start, end;
};

enum { STEP_SAMPLES = 4 };

struct lowered_step {
    enum step_kind kind;
    const char *name; /* null for control flow */
    union {
        struct {
            ARRAY(struct launch) launches; /* by tile */
        } compute;
        struct {
            ARRAY(struct transfer) transfers;
        } exchange;
        struct {
            struct location *predicates; /* on each tile */
            uint32_t predicate_bytes;
            struct test passes;
        } test;              /* STEP_IF */
        uint32_t program;    /* STEP_PROGRAM: its index */
        uint32_t actions;    /* STEP_HOST: the first, and above GRAPH_ACTION_BITS how many more */
        uint32_t times;      /* STEP_REPEAT */
        uint32_t subroutine; /* STEP_SUBROUTINE and STEP_RUN_SUBROUTINE: its index */
    };

    /* For the steps of a pipeline's stages. */
    const struct stage *stage;
    bool crosses_chips; /* at a barrier of the whole pod */
    bool is_for_stage_alone;
    uint64_t cycles;
    struct code_sample samples[STEP_SAMPLES];
    unsigned sample_count;
};

/* These two take a step of any kind. */
static inline size_t launch_count(const struct lowered_step *step) {
    return step->kind == STEP_COMPUTE ? step->compute.launches.count : 0;
}

static inline size_t transfer_count(const struct lowered_step *step) {
    return step->kind == STEP_EXCHANGE ? step->exchange.transfers.count : 0;
}

/* The steps in which stages run side by side: after the opening barrier, and before `end`. */
struct tick {
    size_t opening, end;
};

struct subroutine {
    struct body body;
    uint32_t first, last; /* its steps */
};

struct lowered_programs {
    ARRAY(struct lowered_step) steps;
    ARRAY(struct tick) ticks;
    ARRAY(const struct codelet *) codelets;
    ARRAY(struct subroutine) subroutines;
    unsigned nesting;
};

void free_step(struct lowered_step *step);
bool use_codelet(struct layout *layout, struct lowered_programs *lowered,
                 const struct codelet *codelet, uint32_t *index);
