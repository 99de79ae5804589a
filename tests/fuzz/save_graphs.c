/* Saves small graphs that use every part of the executable's format. usage: save_graphs */
#include <stdio.h>
#include <stdlib.h>

#include "ipusim/engine.h"
#include "ipusim/ops.h"
#include "ipusim/pod.h"

static ipusim_error *error;

static void must(ipusim_status status) {
    if (status == IPUSIM_OK)
        return;
    fprintf(stderr, "save_graphs: %s\n", ipusim_error_message(error));
    exit(2);
}

static ipusim_tensor *add_variable(ipusim_graph *graph, ipusim_type type, uint64_t elements,
                                   uint32_t tile, const char *name) {
    ipusim_tensor *tensor;
    must(ipusim_graph_add_variable(graph, type, &elements, 1, name, &tensor, &error));
    must(ipusim_tensor_set_tile(tensor, tile, &error));
    return tensor;
}

static void add_streams(ipusim_graph *graph, ipusim_program *program, const ipusim_tensor *x) {
    ipusim_tensor *row = add_variable(graph, IPUSIM_UINT32, 1, 0, "row");
    ipusim_stream *sink, *remote;
    must(
        ipusim_graph_add_fifo(graph, "out", IPUSIM_DEVICE_TO_HOST, IPUSIM_FLOAT, 4, &sink, &error));
    must(ipusim_graph_add_remote_buffer(graph, "remote", IPUSIM_FLOAT, 4, 2, &remote, &error));
    must(ipusim_program_print_tensor(program, "x", x, &error));
    must(ipusim_program_copy_out(program, x, remote, row, &error));
    must(ipusim_program_copy_in(program, remote, x, row, &error));
    must(ipusim_program_copy_out(program, x, sink, NULL, &error));
    void *handles[] = {row, sink, remote};
    for (size_t index = 0; index < sizeof handles / sizeof *handles; index++)
        ipusim_release(handles[index]);
}

static void save(const char *path, const char *profile, uint32_t replicas) {
    ipusim_device *device;
    ipusim_graph *graph;
    ipusim_program *program;
    ipusim_engine *engine;
    ipusim_tensor *sum;
    must(ipusim_device_acquire(profile, 2, &device, &error));
    must(ipusim_graph_create(device, &graph, &error));
    must(ipusim_graph_set_replicas(graph, replicas, &error));
    must(ipusim_program_create(graph, &program, &error));
    ipusim_tensor *x = add_variable(graph, IPUSIM_FLOAT, 4, 1, "x");
    if (replicas > 1) {
        must(ipusim_op_all_reduce(program, IPUSIM_OP_ADD, x, "sum", &sum, &error));
    } else {
        add_streams(graph, program, x);
        must(ipusim_op_map(program, "a+a", &x, 1, "sum", &sum, &error));
    }
    must(ipusim_tensor_create_host_read(sum, "sum", &error));
    must(ipusim_engine_compile(graph, &program, 1, NULL, &engine, &error));
    must(ipusim_engine_save(engine, path, &error));
    void *handles[] = {engine, sum, x, program, graph, device};
    for (size_t index = 0; index < sizeof handles / sizeof *handles; index++)
        ipusim_release(handles[index]);
}

int main(void) {
    save("chip.ipuexe", "gc200", 1);
    save("pod.ipuexe", "m2000", 4);
    return 0;
}
