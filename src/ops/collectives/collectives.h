/* Operations across the replicas of a graph, as include/ipusim/pod.h describes them. They follow
 * the conventions of src/ops/ops.h. With one replica they are copies. */
#pragma once

#include "src/graph/pod.h"
#include "src/ops/ops.h"

/* The results of these two are mapped like `x`. */
const struct tensor *op_all_reduce(struct program *program, ipusim_operator op,
                                   const struct tensor *x, const char *name);
const struct tensor *op_broadcast(struct program *program, const struct tensor *x, unsigned root,
                                  const char *name);

const struct tensor *op_reduce_scatter(struct program *program, ipusim_operator op,
                                       const struct tensor *x, const char *name);
const struct tensor *op_all_gather(struct program *program, const struct tensor *x,
                                   const char *name);
