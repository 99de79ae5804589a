/* Compiles a copy from one square matrix to the transpose of another, and runs nothing.
 * usage: transpose SIDE */
#include "docs/examples/example.h"

static ipusim_tensor *matrix(ipusim_graph *graph, uint64_t side, const char *name) {
    ipusim_tensor *tensor;
    must(ipusim_graph_add_variable(graph, IPUSIM_FLOAT, (uint64_t[]){side, side}, 2, name, &tensor,
                                   &error));
    must(ipusim_tensor_map_linearly(tensor, 0, 1, &error));
    return tensor;
}

int main(int argc, char **argv) {
    uint64_t side = argument(argc, argv, 1, 4096);
    ipusim_graph *graph;
    ipusim_program *program;
    ipusim_tensor *turned;
    ipusim_engine *engine;
    must(ipusim_graph_create(open_device(1472), &graph, &error));
    must(ipusim_program_create(graph, &program, &error));
    must(ipusim_tensor_transpose(matrix(graph, side, "from"), NULL, 2, &turned, &error));
    must(ipusim_program_copy(program, turned, matrix(graph, side, "to"), &error));
    must(ipusim_engine_compile(graph, &program, 1, NULL, &engine, &error));
    return 0;
}
