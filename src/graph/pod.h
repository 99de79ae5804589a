/* Replicas and pipelines, for builders inside the library. include/ipusim/pod.h
 * says what they do; src/ops/collectives/collectives.h has the collectives. */
#pragma once

#include "src/graph/graph.h"
#include "src/support/digest.h"

struct tile_group {
    unsigned first, count;
};

void graph_set_replicas(struct graph *graph, unsigned replicas);
unsigned graph_replicas(const struct graph *graph);

enum collective_algorithm {
    COLLECTIVE_AUTO,
    COLLECTIVE_DIRECT,
    COLLECTIVE_RING,
    COLLECTIVE_TORUS,
    COLLECTIVE_TREES,
    COLLECTIVE_ALGORITHMS
};

extern const char *const collective_algorithm_names[COLLECTIVE_ALGORITHMS];

/* For the collectives that are added from now on. */
void graph_set_collective_algorithm(struct graph *graph, const char *name);
enum collective_algorithm graph_collective_algorithm(const struct graph *graph);

/* A uint32 constant of `count` elements, the first on tile 0 and so on, all of which hold values[r]
 * on replica r. The values must live as long as the graph. */
const struct tensor *graph_add_replica_values(struct graph *graph, const uint32_t *values,
                                              unsigned count, const char *name);

/* Who sends to whom. Both lists must live as long as the graph. */
struct replica_pairs {
    const uint32_t *senders, *receivers;
    uint32_t count;
    struct digest digest;
};
const struct replica_pairs *graph_pair_replicas(struct graph *graph, const uint32_t *senders,
                                                const uint32_t *receivers, uint32_t count);

/* The two tensors lie in whole, aligned words, and neither has gaps between its elements. */
struct replica_copy {
    const struct tensor *from, *to;
    const struct replica_pairs *pairs;
};

/* One external barrier, at which each sender's `from` goes to its receiver's `to`. */
void program_copy_between_replicas(struct program *program, const struct replica_copy *copies,
                                   size_t count, const char *name);

enum { MOST_STAGES = 64 };

struct stage {
    const char *name;
    struct tile_group tiles;
    const struct program *body;
    const struct tensor *input, *output;
};

void program_pipeline(struct program *program, const struct stage *stages, size_t count,
                      uint32_t batches, const char *name);
