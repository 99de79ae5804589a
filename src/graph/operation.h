/* What a built-in operation computes, kept beside its steps so that it can be differentiated. */
#pragma once

#include "src/graph/graph.h"

struct expr;

enum operation_kind {
    OPERATION_EXPRESSION,
    OPERATION_REDUCE,
    OPERATION_SOFTMAX,
    OPERATION_LOG_SOFTMAX,
    OPERATION_DISTANCE,
    OPERATION_GATHER,
    OPERATION_MATMUL,
    OPERATION_STOP_GRADIENT,
    OPERATION_WITH_RULE /* it has `gradient` */
};

struct operation {
    enum operation_kind kind;
    const struct tensor *result;
    const struct tensor *operands[3]; /* none for an expression */
    const struct expr *expr;
    const char *name;        /* if its last step has none */
    int32_t variant;         /* the reduction or metric; for a product, whether it sums in float */
    uint32_t axis;           /* for a reduction, a bit for each axis */
    uint32_t memory_percent; /* of a product */
    int32_t fp8_scale;       /* likewise */

    /* Adds steps that give the gradient of an operand from that of the result. Null, with no
     * failure, if the result does not follow that operand smoothly. */
    const struct tensor *(*gradient)(struct program *steps, const struct operation *operation,
                                     unsigned operand, const struct tensor *incoming);
    const void *detail; /* for that function */

    /* Null unless the operation has a choice of plans. Adds steps that compute the result anew,
     * with temporaries of at most `budget` bytes a tile if that can be done. */
    const struct tensor *(*build_within)(struct program *steps, const struct operation *operation,
                                         uint64_t budget);
    uint64_t temporary_bytes;     /* of the plan that it has */
    const struct tile_set *tiles; /* the set in use when it was recorded */
};

/* Says that the program's last step is this operation, and gives its result. */
const struct tensor *program_record(struct program *program, struct operation operation);
