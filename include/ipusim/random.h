/* Random numbers from the generators that the tiles' workers have. These are built-in operations,
 * and keep the conventions of ops.h. The numbers depend on the seed and on the result's mapping,
 * and are the same on every run. */
#ifndef IPUSIM_RANDOM_H
#define IPUSIM_RANDOM_H

#include "ipusim/ops.h"

/* Gives every worker of the graph's tiles a sequence of its own, which follows from `seed` (two
 * 32-bit integers or one of 64 bits) and `modifier`. Stochastic rounding draws on it too. */
IPUSIM_API ipusim_status ipusim_op_set_seed(ipusim_program *program, const ipusim_tensor *seed,
                                            uint32_t modifier, const char *name,
                                            ipusim_error **error);

typedef int32_t ipusim_distribution;
enum {
    IPUSIM_UNIFORM = 0,          /* from `least` to `most`, which integers include */
    IPUSIM_NORMAL = 1,           /* `mean` and `deviation` */
    IPUSIM_TRUNCATED_NORMAL = 2, /* the same, within `bound` deviations of the mean */
    IPUSIM_BERNOULLI = 3         /* 1 with `probability`, or else 0 */
};

typedef struct ipusim_random_options {
    uint32_t size;
    ipusim_distribution distribution;
    double least, most;
    double mean, deviation, bound;
    double probability;
    /* With a seed, the numbers follow from it and the modifier alone, and the generators are left
     * as they were. With none, they go on from where they are. */
    const ipusim_tensor *seed;
    uint32_t modifier;
} ipusim_random_options;

/* The result has the shape and the mapping of `like`, which is not read. */
IPUSIM_API ipusim_status ipusim_op_random(ipusim_program *program, const ipusim_tensor *like,
                                          ipusim_type type, const ipusim_random_options *options,
                                          const char *name, ipusim_tensor **result,
                                          ipusim_error **error);

/* Keeps each element with the options' `probability` and multiplies it by `scale`, or by
 * 1 / probability if that is 0. The others become 0. `mask` may be null, or takes what was kept,
 * as bool. */
IPUSIM_API ipusim_status ipusim_op_dropout(ipusim_program *program, const ipusim_tensor *x,
                                           double scale, const ipusim_random_options *options,
                                           const char *name, ipusim_tensor **result,
                                           ipusim_tensor **mask, ipusim_error **error);

#endif
