/* The matrix product. It is cut into cells of rows x columns x depth, one for each tile, and runs
 * in three steps: the operands are packed for the AMP, a piece on each tile; every cell receives
 * its two panels by multicast and multiplies them; and cells that differ in depth are summed. */
#pragma once

#include "src/ops/common.h"

enum {
    AMP_UNIT_BYTES = 32, /* of depth, for each row and pass */
    AMP_LEAST_WORKER_ROWS = 3
};

/* A way of running the AMP. */
struct amp_mode {
    const char *instruction;
    ipusim_type operands, partials;
    unsigned phases;  /* instructions for each row and pass */
    unsigned columns; /* of a pass */
};

struct product_size {
    uint64_t rows, columns, depth;
};

struct matmul_plan {
    const struct amp_mode *mode;
    uint64_t batch;
    const struct sim_target *target;
    struct product_size whole;
    struct product_size cell;  /* columns and depth are whole passes */
    struct product_size parts; /* cells along each axis */
    uint64_t padded_rows;      /* of a cell: the same for every worker */
    uint64_t temporary_bytes;  /* on the fullest tile, by estimate */
};

struct matmul_room {
    uint64_t tiles;
    uint64_t budget;      /* bytes of a tile for temporaries */
    uint64_t interleaved; /* bytes of a tile that can hold weights and partials */
};

/* Fills in the rest of a plan that has its mode, batch, target and whole size, none of them 0.
 * Gives whether the temporaries of a tile stay within the room; if not, they are the least. */
bool matmul_choose_plan(struct matmul_plan *plan, struct matmul_room room);

static inline uint64_t plan_cell_count(const struct matmul_plan *plan) {
    return plan->batch * plan->parts.rows * plan->parts.columns * plan->parts.depth;
}

/* `at` counts cells. */
static inline uint64_t plan_cell_number(const struct matmul_plan *plan, uint64_t batch,
                                        struct product_size at) {
    return ((batch * plan->parts.rows + at.rows) * plan->parts.columns + at.columns) *
               plan->parts.depth +
           at.depth;
}

static inline uint64_t amp_unit_elements(const struct amp_mode *mode) {
    return AMP_UNIT_BYTES / type_size(mode->operands);
}

/* An operand, rearranged. Its lines are the rows of the left operand or the columns of the right
 * one. A panel holds the lines and depth of a cell, in units of 32 bytes. */
struct packed_operand {
    const struct tensor *panels; /* [batch][line parts][depth parts][panel_elements], flat */
    uint64_t panel_elements;
    /* If so, a panel is [depth units][lines]. If not, it is [lines][depth units] on the left, and
     * [passes' worth of lines][depth units][lines of a pass] on the right. */
    bool depth_major;
};

/* `operand` is [batch][rows][depth] on the left and [batch][depth][columns] on the right. */
struct packed_operand matmul_pack(struct compute_set *set, const struct matmul_plan *plan,
                                  const struct tensor *operand, bool right);
