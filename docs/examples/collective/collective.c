/* An all-reduce of floats with a replica on each chip, timed against what the links allow.
 *
 * usage: collective [TARGET [TILES_PER_CHIP [ELEMENTS [ALGORITHM [TRACE]]]]] */
#include <ipusim/pod.h>

#include "../example.h"

static uint64_t query(const ipusim_device *device, const char *name) {
    uint64_t value;
    must(ipusim_device_query(device, name, &value, &error));
    return value;
}

static ipusim_engine *build(ipusim_device *device, uint64_t elements, const char *algorithm) {
    ipusim_graph *graph;
    ipusim_program *program;
    ipusim_tensor *x, *sum;
    must(ipusim_graph_create(device, &graph, &error));
    must(ipusim_graph_set_replicas(graph, (uint32_t)query(device, "chips"), &error));
    must(ipusim_graph_set_collective_algorithm(graph, algorithm, &error));
    must(ipusim_program_create(graph, &program, &error));
    must(ipusim_graph_add_variable(graph, IPUSIM_FLOAT, &elements, 1, "x", &x, &error));
    must(ipusim_tensor_map_linearly(x, 0, 0, &error));
    must(ipusim_op_all_reduce(program, IPUSIM_OP_ADD, x, NULL, &sum, &error));
    must(ipusim_tensor_create_host_write(x, "x", &error));
    must(ipusim_tensor_create_host_read(sum, "sum", &error));
    ipusim_release(x);
    ipusim_release(sum);
    return load_engine(device, graph, &program, 1);
}

/* Each element must make 2 (chips - 1) hops in all, and a cable carries data both ways. */
static void print_bound(const ipusim_device *device, uint64_t bytes, uint64_t cycles) {
    uint64_t cables;
    must(ipusim_device_links(device, NULL, 0, &cables, &error));
    if (!cables)
        return;
    double bound = (double)(query(device, "chips") - 1) * (double)bytes / (double)cables *
                   (double)query(device, "clock_hz") / (double)query(device, "link.bytes_per_s");
    printf("%.3f times the bound of %.0f cycles on %" PRIu64 " cables\n", (double)cycles / bound,
           bound, cables);
}

int main(int argc, char **argv) {
    ipusim_device *device;
    must(ipusim_device_acquire(argc > 1 ? argv[1] : "m2000",
                               (uint32_t)argument(argc, argv, 2, 1472), &device, &error));
    must(ipusim_device_attach(device, &error));
    uint64_t chips = query(device, "chips");
    uint64_t elements = argument(argc, argv, 3, 4096 * query(device, "tiles"));

    /* Small whole numbers, whose sums are exact in any order. */
    float *values = allocate(chips * elements, sizeof *values),
          *sums = allocate(elements, sizeof *sums);
    for (uint64_t i = 0; i < chips * elements; i++) {
        values[i] = floorf(200 * random_unit()) - 100;
        sums[i % elements] += values[i];
    }
    double start = seconds();
    ipusim_engine *engine = build(device, elements, argc > 4 ? argv[4] : "auto");
    must(ipusim_engine_set_trace(engine, argc > 5 ? argv[5] : NULL, &error));
    double built = seconds();
    must(
        ipusim_engine_write_tensor(engine, "x", values, chips * elements * sizeof *values, &error));
    must(ipusim_engine_run(engine, 0, &error));
    must(ipusim_engine_read_tensor(engine, "sum", values, chips * elements * sizeof *values,
                                   &error));
    print_bound(device, elements * sizeof *values, print_cycles(engine, device, "all-reduce"));
    printf("compiled in %.2f s, simulated in %.2f s\n", built - start, seconds() - built);

    int agrees = 1;
    for (uint64_t i = 0; i < chips * elements; i++)
        agrees &= values[i] == sums[i % elements];
    ipusim_release(engine);
    ipusim_release(device);
    free(values);
    free(sums);
    return verdict(agrees);
}
