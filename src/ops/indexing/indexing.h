/* The operations of include/ipusim/indexing.h, with the conventions of src/ops/ops.h. They take
 * elements of every type, 64-bit integers included, unless they do arithmetic on FP8 or double. */
#pragma once

#include "ipusim/indexing.h"
#include "src/ops/ops.h"

struct sorted {
    const struct tensor *keys;
    const struct tensor *positions; /* int32: where along the axis each key was */
};

/* The first `count` entries of a stable sort. op_gather_elements makes values follow the keys. */
struct sorted op_sort(struct program *program, const struct tensor *keys, unsigned axis,
                      uint64_t count, bool descending, const char *name);

const struct tensor *op_prefix_sum(struct program *program, const struct tensor *x, unsigned axis,
                                   bool exclusive, bool reversed, const char *name);

/* These give a new tensor, mapped like the table where that is a table's layout. */
const struct tensor *op_scatter(struct program *program, ipusim_combine combine,
                                const struct tensor *table, const struct tensor *indices,
                                const struct tensor *updates, unsigned axis, const char *name);
const struct tensor *op_scatter_elements(struct program *program, ipusim_combine combine,
                                         const struct tensor *table, const struct tensor *indices,
                                         const struct tensor *updates, unsigned axis,
                                         const char *name);
const struct tensor *op_gather_elements(struct program *program, const struct tensor *table,
                                        const struct tensor *indices, unsigned axis,
                                        const char *name);
/* Changes the table itself, and gives it. */
const struct tensor *op_scatter_in_place(struct program *program, ipusim_combine combine,
                                         const struct tensor *table, const struct tensor *indices,
                                         const struct tensor *updates, unsigned axis,
                                         const char *name);
const struct tensor *graph_add_table(struct graph *graph, ipusim_type type, uint64_t rows,
                                     uint64_t columns, uint64_t lookups, const char *name);

struct dynamic_slice {
    const struct tensor *offsets; /* one for each of the axes */
    unsigned count, axes[TENSOR_MAX_RANK];
    uint64_t sizes[TENSOR_MAX_RANK]; /* an update has its own */
    bool wraps;
};

const struct tensor *op_dynamic_slice(struct program *program, const struct tensor *x,
                                      const struct dynamic_slice *slice, const char *name);
/* With `in_place` it changes x, and gives it. */
const struct tensor *op_dynamic_update(struct program *program, const struct tensor *x,
                                       const struct tensor *update,
                                       const struct dynamic_slice *slice, bool in_place,
                                       const char *name);

const struct tensor *op_segment_reduce(struct program *program, ipusim_reduction reduction,
                                       const struct tensor *x, const struct tensor *groups,
                                       uint64_t count, const char *name);

const struct tensor *op_sparse_matmul(struct program *program, const ipusim_sparse_pattern *pattern,
                                      const struct tensor *values, const struct tensor *dense,
                                      const char *name);
