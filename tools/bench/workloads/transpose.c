/* Compiles a copy from one square matrix to the transpose of another, and runs nothing.
 * usage: transpose SIDE */
#include <ipusim/engine.h>
#include <stdio.h>
#include <stdlib.h>

static ipusim_error *error;

static void must(ipusim_status status) {
    if (status == IPUSIM_OK)
        return;
    fprintf(stderr, "transpose: %s\n", ipusim_error_message(error));
    exit(2);
}

static ipusim_tensor *matrix(ipusim_graph *graph, uint64_t side, const char *name) {
    ipusim_tensor *tensor;
    must(ipusim_graph_add_variable(graph, IPUSIM_FLOAT, (uint64_t[]){side, side}, 2, name, &tensor,
                                   &error));
    must(ipusim_tensor_map_linearly(tensor, 0, 1, &error));
    return tensor;
}

int main(int argc, char **argv) {
    uint64_t side = argc > 1 ? strtoull(argv[1], NULL, 10) : 4096;
    ipusim_device *device;
    ipusim_graph *graph;
    ipusim_program *program;
    ipusim_tensor *turned;
    ipusim_engine *engine;
    must(ipusim_device_acquire("gc200", 1472, &device, &error));
    must(ipusim_graph_create(device, &graph, &error));
    must(ipusim_program_create(graph, &program, &error));
    must(ipusim_tensor_transpose(matrix(graph, side, "from"), NULL, 2, &turned, &error));
    must(ipusim_program_copy(program, turned, matrix(graph, side, "to"), &error));
    must(ipusim_engine_compile(graph, &program, 1, NULL, &engine, &error));
    return 0;
}
