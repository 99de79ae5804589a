/* A device's memory check, as a graph with one vertex on every tile. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/engine/device.h"
#include "src/runtime/simulation.h"

extern const struct embedded_file engine_sources[];

enum { DEFAULT_BYTES = 4096, STATE_BYTES = 12 };

static ipusim_executable *compile_check(struct graph *graph, uint64_t words) {
    static const struct edge area_edge = {.direction = EDGE_OUT, .layout = LAYOUT_SPAN};
    static const struct edge count_edge = {.offset = 8, .direction = EDGE_OUT};
    struct codelet codelet = {"graph_check_memory", IPUSIM_WORKER_VERTEX,
                              embedded_find(engine_sources, "health.s"), NULL};
    uint64_t tiles = graph_tile_count(graph);
    const struct tensor *area =
        graph_add_variable(graph, IPUSIM_UINT32, 2, (uint64_t[]){tiles, words}, "checked memory");
    const struct tensor *wrong = graph_add_variable(graph, IPUSIM_UINT32, 1, &tiles, "wrong");
    struct compute_set *set = graph_add_compute_set(graph, "check memory");
    for (unsigned tile = 0; tile < tiles; tile++) {
        struct vertex *vertex = graph_add_vertex(set, &codelet, tile, STATE_BYTES);
        tensor_map_range(area, tile * words, (tile + 1) * words, tile);
        tensor_map_range(wrong, tile, tile + 1, tile);
        vertex_connect_range(vertex, &area_edge, area, tile * words, (tile + 1) * words);
        vertex_connect_range(vertex, &count_edge, wrong, tile, tile + 1);
    }
    tensor_expose(wrong, "wrong", IPUSIM_DEVICE_TO_HOST);
    struct program *program = graph_add_program(graph);
    program_execute(program, set);
    return graph_compile(graph, (const struct program *[]){program}, 1, NULL);
}

static bool run_check(const ipusim_executable *executable, uint64_t words, struct buffer *report,
                      struct error *error) {
    size_t tiles = executable->tiles.count;
    struct simulation *simulation = simulation_create(executable, NULL, error);
    uint32_t *wrong = calloc(tiles, sizeof *wrong);
    bool ok = simulation && (wrong || fail_memory(error)) && simulation_run(simulation, error) &&
              simulation_read_tensor(simulation, executable->tensors.items, wrong, error);
    for (size_t tile = 0; ok && tile < tiles; tile++)
        ok = !wrong[tile] || fail(error, IPUSIM_DEVICE_FAILED,
                                  "%u words read back wrong on tile %zu", wrong[tile], tile);
    if (ok)
        buffer_printf(report,
                      "{\"status\": \"ok\", \"tiles\": %zu, \"bytes_per_tile\": %" PRIu64
                      ", \"cycles\": %" PRIu64 "}",
                      tiles, 4 * words, simulation_summarise(simulation).cycles);
    free(wrong);
    simulation_destroy(simulation);
    return ok;
}

bool check_memory(const struct sim_target *target, uint32_t bytes_per_tile, struct buffer *report,
                  struct error *error) {
    uint64_t words = divide_up(bytes_per_tile ? bytes_per_tile : DEFAULT_BYTES, 4);
    struct graph *graph = graph_create(target);
    if (!graph)
        return fail_memory(error);
    ipusim_executable *executable = compile_check(graph, words);
    graph_take_error(graph, error);
    graph_destroy(graph);
    bool ok = executable && run_check(executable, words, report, error);
    handle_release(executable);
    return ok;
}
