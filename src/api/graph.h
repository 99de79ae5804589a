/* How a public function reaches the graph behind its handles:
 *
 *     struct graph_call call = {0};
 *     struct program *steps = call_program(&call, program);
 *     const struct tensor *input = call_tensor(&call, tensor);
 *     if (call_ok(&call))
 *         call_give_tensor(&call, negate(steps, input), result);
 *     return call_end(&call, error);
 *
 * The first handle locks its graph until call_end; the others must belong to the same one. If it
 * comes from a virtual graph, the call works on that graph's tiles, and its results belong to it.
 */
#pragma once

#include "src/graph/graph.h"

struct graph_call {
    ipusim_graph *owner;
    struct graph *graph;
    const struct tile_set *outer_tiles; /* to put back afterwards */
    struct error error;
};

/* Each gives null, and fails the call, for a null or wrong handle, or after one. */
struct graph *call_graph(struct graph_call *call, const ipusim_graph *graph);
const struct tensor *call_tensor(struct graph_call *call, const ipusim_tensor *tensor);
struct program *call_program(struct graph_call *call, const ipusim_program *program);
struct compute_set *call_compute_set(struct graph_call *call, const ipusim_compute_set *set);
struct vertex *call_vertex(struct graph_call *call, const ipusim_vertex *vertex);
struct stream *call_stream(struct graph_call *call, const ipusim_stream *stream);

/* Fails the call if the caller's pointer is null. `what` is as in "the shape". */
bool call_require(struct graph_call *call, const void *pointer, const char *what);
bool call_ok(const struct graph_call *call);

/* Stores a new handle in *out, or null if the call has failed. */
void call_give_virtual_graph(struct graph_call *call, const struct tile_set *tiles,
                             ipusim_graph **out);
void call_give_tensor(struct graph_call *call, const struct tensor *tensor, ipusim_tensor **out);
void call_give_program(struct graph_call *call, struct program *program, ipusim_program **out);
void call_give_compute_set(struct graph_call *call, struct compute_set *set,
                           ipusim_compute_set **out);
void call_give_vertex(struct graph_call *call, struct vertex *vertex, ipusim_vertex **out);
void call_give_stream(struct graph_call *call, struct stream *stream, ipusim_stream **out);

bool call_is_virtual(const struct graph_call *call);
/* The device that the call's graph was made for. */
ipusim_device *call_device(const struct graph_call *call);

/* Unlocks, and hands the call's or the graph's failure to the caller. The graph stays usable. */
ipusim_status call_end(struct graph_call *call, ipusim_error **error);
