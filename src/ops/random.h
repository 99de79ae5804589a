/* The operations of include/ipusim/random.h, with the conventions of src/ops/ops.h. */
#pragma once

#include "ipusim/random.h"
#include "src/ops/ops.h"

struct seed {
    const struct tensor *words; /* null to go on from where the generators are */
    uint32_t modifier;
};

void op_set_seed(struct program *program, struct seed seed, const char *name);
/* Of the options, only the distribution and its parameters are read. */
const struct tensor *op_random(struct program *program, const struct tensor *like, ipusim_type type,
                               const ipusim_random_options *options, struct seed seed,
                               const char *name);

struct dropout {
    const struct tensor *result, *mask;
};

struct dropout op_dropout(struct program *program, const struct tensor *x, double kept,
                          double scale, struct seed seed, const char *name);
