#include "src/ops/registers.h"

#include <inttypes.h>

#include "src/graph/model.h"
#include "src/ops/common.h"

enum { STAMP_WORDS = 2, GENERATOR_WORDS = 4 };

static const struct codelet *codelet_of(struct graph *graph, const char *stem,
                                        ipusim_vertex_kind kind, const char *macro, int argument) {
    return kernel_codelet(
        graph, stem, kind,
        graph_format(graph, ".include \"registers.s\"\n%s %d\n", macro, argument));
}

static bool check_words(const struct tensor *tensor, uint64_t words, const char *what) {
    if (tensor->type != IPUSIM_UINT32 || tensor->elements != words)
        graph_fail(tensor->graph, "type_error",
                   "%s must be %" PRIu64 " of uint32, but '%s' is %s%s", what, words,
                   tensor_name(tensor), type_name(tensor->type), graph_shape_text(tensor));
    return graph_ok(tensor->graph);
}

const struct tensor *op_cycle_stamp(struct program *program, unsigned tile,
                                    const struct tensor *since, const char *name) {
    struct graph *graph = program->graph;
    name = name && *name ? name : "cycle stamp";
    if (!graph_check_tile(graph, tile) || (since && !check_words(since, STAMP_WORDS, "a stamp")))
        return NULL;
    const struct tensor *stamp =
        graph_add_variable(graph, IPUSIM_UINT32, 1, &(uint64_t){STAMP_WORDS}, name);
    tensor_map(stamp, tile);
    struct compute_set *set = graph_add_compute_set(graph, name);
    const struct codelet *codelet =
        codelet_of(graph, "cycle_stamp", IPUSIM_SUPERVISOR_VERTEX, "CYCLE_STAMP", since != NULL);
    struct vertex *vertex = graph_add_vertex(set, codelet, tile, 2 * sizeof(uint32_t));
    vertex_connect(vertex, &(struct edge){.direction = EDGE_OUT}, stamp);
    vertex_connect(vertex, &(struct edge){.offset = sizeof(uint32_t), .direction = EDGE_IN}, since);
    program_execute(program, set);
    return stamp;
}

/* Its first dimension counts the tiles. */
static const struct tensor *add_rows(struct graph *graph, unsigned rank, const uint64_t *shape,
                                     const char *name) {
    const struct tensor *rows = graph_add_variable(graph, IPUSIM_UINT32, rank, shape, name);
    for (unsigned tile = 0; rows && tile < *shape; tile++)
        tensor_map_range(rows, rows->elements / *shape * tile, rows->elements / *shape * (tile + 1),
                         tile);
    return rows;
}

/* A vertex on each tile, whose state starts with a pointer to its share of `rows`, if there are
 * any. */
struct everywhere {
    const struct codelet *codelet;
    const struct tensor *rows;
    enum edge_direction direction;
    uint32_t state[3];
};

static void run_everywhere(struct program *program, struct everywhere work, const char *name) {
    unsigned tiles = graph_tile_count(program->graph);
    uint64_t share = work.rows ? work.rows->elements / tiles : 0;
    struct compute_set *set = graph_add_compute_set(program->graph, name);
    for (unsigned tile = 0; tile < tiles; tile++)
        vertex_connect_range(kernel_vertex(set, work.codelet, tile, work.state, sizeof work.state),
                             &(struct edge){.direction = work.direction}, work.rows, share * tile,
                             share * (tile + 1));
    program_execute(program, set);
}

const struct tensor *op_change_float_control(struct program *program, uint32_t clear, uint32_t set,
                                             bool saves, const char *name) {
    struct graph *graph = program->graph;
    name = name && *name ? name : "float control";
    struct everywhere work = {
        codelet_of(graph, "float_control", IPUSIM_SUPERVISOR_VERTEX, "CHANGE_FLOAT_CONTROL", saves),
        saves ? add_rows(graph, 1, &(uint64_t){graph_tile_count(graph)}, name) : NULL,
        EDGE_OUT,
        {0, ~clear, set}};
    run_everywhere(program, work, name);
    return work.rows;
}

void op_restore_float_control(struct program *program, const struct tensor *before,
                              const char *name) {
    struct graph *graph = program->graph;
    if (!check_words(before, graph_tile_count(graph), "the floating-point control"))
        return;
    const struct codelet *codelet =
        kernel_codelet(graph, "float_control", IPUSIM_SUPERVISOR_VERTEX,
                       ".include \"registers.s\"\nRESTORE_FLOAT_CONTROL\n");
    run_everywhere(program, (struct everywhere){codelet, before, EDGE_IN, {0}},
                   name && *name ? name : "float control");
}

static void move_generators(struct program *program, const struct tensor *state,
                            enum edge_direction direction, const char *name) {
    const struct codelet *codelet = codelet_of(program->graph, "generators", IPUSIM_MULTI_VERTEX,
                                               "MOVE_GENERATOR", direction == EDGE_IN);
    run_everywhere(program, (struct everywhere){codelet, state, direction, {0}},
                   name && *name ? name : "generators");
}

const struct tensor *op_read_generators(struct program *program, const char *name) {
    uint64_t shape[] = {graph_tile_count(program->graph), graph_workers(program->graph),
                        GENERATOR_WORDS};
    const struct tensor *state = add_rows(program->graph, COUNT_OF(shape), shape, name);
    move_generators(program, state, EDGE_OUT, name);
    return state;
}

void op_write_generators(struct program *program, const struct tensor *state, const char *name) {
    uint64_t words = (uint64_t)graph_tile_count(program->graph) * graph_workers(program->graph) *
                     GENERATOR_WORDS;
    if (check_words(state, words, "the generators' state"))
        move_generators(program, state, EDGE_IN, name);
}
