/* Graphs on many chips: virtual graphs, replicas, collectives and pipelines (docs/pods.md). */
#ifndef IPUSIM_POD_H
#define IPUSIM_POD_H

#include "ipusim/ops.h"

/* Stores the number of cables between the device's chips in *count, and the first `capacity` of
 * them in `triples` as the two chips and 1 if the cable is down, otherwise 0. */
IPUSIM_API ipusim_status ipusim_device_links(const ipusim_device *device, uint32_t *triples,
                                             uint64_t capacity, uint64_t *count,
                                             ipusim_error **error);

/* ---- Virtual graphs ----
 *
 * A virtual graph is a handle onto the same graph that has only some of its tiles, numbered from 0.
 * Tensors, programs and compute sets belong to the handle that made them, and may be mixed freely.
 * A call works on the tiles of its first argument: an operation on those of its program, a vertex
 * on those of its compute set, a mapping on those of its tensor. Its results belong there too. */

/* Tiles `first` to `first + count - 1` of `graph`, which may itself be virtual. */
IPUSIM_API ipusim_status ipusim_graph_create_virtual(ipusim_graph *graph, uint32_t first,
                                                     uint32_t count, ipusim_graph **part,
                                                     ipusim_error **error);
/* Tile i of the result is tiles[i] of `graph`. No tile may appear twice. */
IPUSIM_API ipusim_status ipusim_graph_create_virtual_from_list(ipusim_graph *graph,
                                                               const uint32_t *tiles,
                                                               uint32_t count, ipusim_graph **part,
                                                               ipusim_error **error);
/* How many tiles this handle has. */
IPUSIM_API ipusim_status ipusim_graph_tile_count(const ipusim_graph *graph, uint32_t *count,
                                                 ipusim_error **error);
/* Each gives another handle onto the same object, which belongs to `graph`. */
IPUSIM_API ipusim_status ipusim_graph_adopt_tensor(ipusim_graph *graph, const ipusim_tensor *tensor,
                                                   ipusim_tensor **adopted, ipusim_error **error);
IPUSIM_API ipusim_status ipusim_graph_adopt_program(ipusim_graph *graph,
                                                    const ipusim_program *program,
                                                    ipusim_program **adopted, ipusim_error **error);
IPUSIM_API ipusim_status ipusim_graph_adopt_compute_set(ipusim_graph *graph,
                                                        const ipusim_compute_set *set,
                                                        ipusim_compute_set **adopted,
                                                        ipusim_error **error);
/* The older way: a graph that is not virtual acts as one on these tiles, until it is compiled or a
 * count of 0 brings all the tiles back. */
IPUSIM_API ipusim_status ipusim_graph_set_tiles(ipusim_graph *graph, uint32_t first, uint32_t count,
                                                ipusim_error **error);

/* ---- Replicas ---- */

/* Before anything is added: the graph gets an equal share of the chips, and runs as that many
 * copies. To the host, each of its tensors, streams and remote buffers gains a first dimension of
 * `replicas`. */
IPUSIM_API ipusim_status ipusim_graph_set_replicas(ipusim_graph *graph, uint32_t replicas,
                                                   ipusim_error **error);
/* A uint32 scalar on tile 0 that holds each replica's own number. */
IPUSIM_API ipusim_status ipusim_graph_replica_index(ipusim_graph *graph, ipusim_tensor **index,
                                                    ipusim_error **error);

/* Chooses how the collectives that are added from now on move their data: "auto" (or null),
 * "direct", "ring", "torus" or "trees". One that the pod does not suit fails the collective, with
 * the reason.
 */
IPUSIM_API ipusim_status ipusim_graph_set_collective_algorithm(ipusim_graph *graph,
                                                               const char *name,
                                                               ipusim_error **error);

/* Collectives run over all replicas, and each makes a new tensor. `op` is IPUSIM_OP_ADD, MUL, MIN,
 * MAX, AND, OR or XOR. It is applied in the tensor's own type, and all replicas get equal bits. */
IPUSIM_API ipusim_status ipusim_op_all_reduce(ipusim_program *program, ipusim_operator op,
                                              const ipusim_tensor *x, const char *name,
                                              ipusim_tensor **result, ipusim_error **error);
/* The first dimension of `x` counts the replicas. Replica r gets the reduction of entry r. */
IPUSIM_API ipusim_status ipusim_op_reduce_scatter(ipusim_program *program, ipusim_operator op,
                                                  const ipusim_tensor *x, const char *name,
                                                  ipusim_tensor **result, ipusim_error **error);
/* Entry r of the result's new first dimension is replica r's `x`. */
IPUSIM_API ipusim_status ipusim_op_all_gather(ipusim_program *program, const ipusim_tensor *x,
                                              const char *name, ipusim_tensor **result,
                                              ipusim_error **error);
/* Every replica gets the `x` of replica `root`. */
IPUSIM_API ipusim_status ipusim_op_broadcast(ipusim_program *program, const ipusim_tensor *x,
                                             uint32_t root, const char *name,
                                             ipusim_tensor **result, ipusim_error **error);

/* ---- Pipelines ---- */

typedef struct ipusim_stage {
    uint32_t size;
    uint32_t first_tile, tile_count; /* its own: no two stages share a tile */
    uint32_t reserved;               /* 0 */
    const char *name;
    const ipusim_program *body;  /* handles one batch; has no branch, while loop or collective */
    const ipusim_tensor *input;  /* receives the output of the stage before; null in the first */
    const ipusim_tensor *output; /* null in the last */
} ipusim_stage;

/* Passes `batches` batches through the stages. All work at once, each on its own batch; then every
 * output is copied to the next stage's input, and they go on to the next. */
IPUSIM_API ipusim_status ipusim_program_pipeline(ipusim_program *program,
                                                 const ipusim_stage *const *stages, uint32_t count,
                                                 uint32_t batches, const char *name,
                                                 ipusim_error **error);

#endif
