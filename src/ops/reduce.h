/* Reductions of the middle axis of [outer][length][inner], from which all others are made. */
#pragma once

#include "src/ops/common.h"

enum fold {
    FOLD_ADD,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_MUL, /* not of halves */
    FOLD_OR,  /* of the bits of any type, which it keeps; `inner` elements are whole words */
    FOLD_PRODUCTS,
    FOLD_SQUARED_DIFFERENCES
};

struct extent {
    uint64_t outer, length, inner;
};

/* Float for float and half; otherwise an integer of 32 or 64 bits. */
ipusim_type fold_result_type(ipusim_type type);
/* The bits of what a fold of no elements gives, repeated to fill 64. Those of a narrow integer are
 * extended to 32 first. */
uint64_t fold_identity(enum fold fold, ipusim_type type);
/* What the kernels' macros call the fold of this type, such as "unsigned_min". */
const char *fold_name(enum fold fold, ipusim_type type);

/* An int32 constant with the rank of `x`: 0, 1, 2, ... along one axis, and size 1 in the others. */
const struct tensor *positions_along(const struct tensor *x, unsigned axis);

/* Spreads the work over the tiles, and gives [outer * inner] results. The extent is not empty.
 * `y` is for the last two folds, where inner is 1: like x, or just one row. */
const struct tensor *reduce_middle(struct program *steps, enum fold fold, struct extent extent,
                                   const struct tensor *x, const struct tensor *y);
