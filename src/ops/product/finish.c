/* The last pass over a product or a convolution, on the tiles that have its result. */
#include <math.h>
#include <stdlib.h>

#include "src/ops/nn/tensors.h"
#include "src/ops/product/product.h"

/* As asm/finish.s has it. */
struct finish_state {
    uint32_t result, x;
    uint32_t steps, share;
    uint32_t bounds[2];
};

static struct vertex *add_vertex(struct compute_set *set, const struct codelet *codelet,
                                 struct finish_state state, const struct tensor *result,
                                 struct tile_range range, uint8_t apart) {
    state.steps = (uint32_t)((range.end - range.begin) * type_size(result->type) / 8);
    state.share = (uint32_t)divide_up(state.steps, graph_workers(result->graph));
    struct vertex *vertex = kernel_vertex(set, codelet, range.tile, &state, sizeof state);
    struct edge edge = *KERNEL_OUTPUT(offsetof(struct finish_state, result));
    edge.apart = apart;
    vertex_connect_range(vertex, &edge, result, range.begin, range.end);
    return vertex;
}

void add_clearing_vertex(struct compute_set *set, const struct tensor *flat,
                         struct tile_range range) {
    if (flat)
        add_vertex(set, kernel_macro(flat->graph, "finish", "clear"), (struct finish_state){0},
                   flat, range, 0);
}

const struct tensor *finish_blocks(struct program *steps, const struct tensor *blocks,
                                   ipusim_type type, struct clamp clamp) {
    if (!blocks || (blocks->type == type && !clamp.is_wanted))
        return blocks;
    struct graph *graph = blocks->graph;
    struct finish_state state = {
        .bounds = {type_encode(IPUSIM_FLOAT, clamp.least), type_encode(IPUSIM_FLOAT, clamp.most)}};
    struct edge x_edge = *KERNEL_INPUT(offsetof(struct finish_state, x));
    const char *macro = type == IPUSIM_FLOAT ? "clamp f32v2clamp, $a6:7" : "clamp_and_narrow";
    if (blocks->type == IPUSIM_HALF) {
        macro = "clamp f16v4clamp, $a6";
        state.bounds[0] = type_encode(type, fmax(clamp.least, -HALF_MAX)) |
                          type_encode(type, fmin(clamp.most, HALF_MAX)) << 16;
    } else if (!clamp.is_wanted) {
        macro = "narrow";
        x_edge =
            (struct edge){x_edge.offset, EDGE_IN, .alignment = 8, .interleaved = true, .apart = 1};
    }
    const struct codelet *codelet = kernel_macro(graph, "finish", "%s", macro);
    const struct tensor *result = tensor_clone(blocks, type, "product");
    struct compute_set *set = graph_add_compute_set(graph, "finish");
    tile_ranges ranges = {0};
    tensor_mapping(blocks, &ranges);
    for (size_t i = 0; i < ranges.count && graph_ok(graph); i++) {
        struct tile_range range = ranges.items[i];
        vertex_connect_range(add_vertex(set, codelet, state, result, range, x_edge.apart), &x_edge,
                             blocks, range.begin, range.end);
    }
    free(ranges.items);
    program_execute(steps, set);
    return result;
}
