/* Passing data round rings of replicas. Every tensor here has a row for each tile in use, and a
 * tile deals only with the same tile of other replicas.
 *
 * The data is split into parts, which start on different axes and go different ways, so that at any
 * time each link of a torus carries one of them. */
#pragma once

#include "src/ops/collectives/rings.h"
#include "src/ops/collectives/tree_plan.h"
#include "src/ops/ops.h"

enum { MOST_PARTS = SIM_PORTS, UNIT_BYTES = 8 /* all lengths are multiples of this */ };

struct passes {
    struct graph *graph;
    struct program *program;
    const char *name;
    struct rings rings;
    ipusim_type type;
    ipusim_operator op;
    enum collective_algorithm algorithm; /* never COLLECTIVE_AUTO */
    unsigned tiles, parts;
    const struct tensor
        *places[SIM_AXES][2]; /* each tile's copy of its replica's; made on demand */
};

/* Names the algorithm too, so that a trace shows it. */
static inline const char *passes_step_name(const struct passes *passes, const char *action) {
    return graph_format(passes->graph, "%s (%s)", action,
                        collective_algorithm_names[passes->algorithm]);
}

/* A variable of `length` elements on each tile. */
const struct tensor *passes_add_rows(const struct passes *passes, uint64_t length);

/* Where the chunk that belongs to a replica lies in a row of that part, counting chunks. */
uint64_t passes_chunk_of(const struct passes *passes, unsigned part, unsigned replica);

/* Replaces each part, whose rows have a chunk for each replica, by the reduction of the own one. */
void passes_reduce_scatter(struct passes *passes, const struct tensor **parts);
/* Replaces each part by the chunks of all replicas. */
void passes_all_gather(struct passes *passes, const struct tensor **parts);

/* For little data: along each axis, everyone sends all it has to everyone, in one step. */
const struct tensor *passes_reduce_directly(struct passes *passes, const struct tensor *rows);

/* Whether trees can take the type and the operator. */
bool passes_suit_trees(const struct passes *passes);
/* Gives every replica the reduction of all rows (tree_passes.c). */
const struct tensor *passes_reduce_over_trees(struct passes *passes, const struct tensor *rows,
                                              const struct tree_plan *plan);
