/* A recurrent network of leaky integrate-and-fire neurons with sparse synapses, on the tiles and on
 * the host. Every number is a multiple of 1/64, so sums are exact and every spike must agree.
 *
 * usage: spiking [NEURONS [STEPS [TILES]]] */
#include "../example.h"

enum { SYNAPSES = 50, REACH = 2000 }; /* into each neuron, from among so many neighbours */
enum { LOAD_NETWORK, SIMULATE, PROGRAM_COUNT };

struct network {
    uint64_t neurons;
    uint32_t *row_starts, *sources;
    float *weights, *drive;
};

/* Every fifth neuron inhibits. */
static struct network make_network(uint64_t neurons) {
    struct network made = {neurons, allocate(neurons + 1, sizeof(uint32_t)),
                           allocate(neurons * SYNAPSES, sizeof(uint32_t)),
                           allocate(neurons * SYNAPSES, sizeof(float)),
                           allocate(neurons, sizeof(float))};
    for (uint64_t neuron = 0; neuron < neurons; neuron++) {
        made.row_starts[neuron + 1] = (uint32_t)((neuron + 1) * SYNAPSES);
        made.drive[neuron] = floorf(20 * random_unit()) / 64;
        uint64_t source = neuron;
        for (uint64_t at = neuron * SYNAPSES; at < (neuron + 1) * SYNAPSES; at++) {
            source = (source + 1 + (uint64_t)(random_unit() * 2 * REACH / SYNAPSES)) % neurons;
            made.sources[at] = (uint32_t)source;
            made.weights[at] = floorf(1 + 4 * random_unit()) / 64 * (source % 5 ? 1.0F : -4.0F);
        }
    }
    return made;
}

static ipusim_engine *build(ipusim_device *device, const struct network *network, uint32_t steps) {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT], *step;
    must(ipusim_graph_create(device, &graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(graph, &programs[i], &error));
    must(ipusim_program_create(graph, &step, &error));
    ipusim_program *load = programs[LOAD_NETWORK];
    uint64_t neurons = network->neurons, synapses = neurons * SYNAPSES;
    ipusim_tensor *weights =
        stream_in(graph, load, "weights", IPUSIM_FLOAT, 1, &synapses, SYNAPSES);
    ipusim_tensor *drive = stream_in(graph, load, "drive", IPUSIM_FLOAT, 1, &neurons, 0);
    ipusim_tensor *potential, *spikes, *counts, *input;
    must(ipusim_op_map(load, "a * 0", &drive, 1, "potential", &potential, &error));
    must(ipusim_op_map(load, "a * 0", &drive, 1, "spikes", &spikes, &error));
    must(ipusim_op_map(load, "a * 0", &drive, 1, "counts", &counts, &error));

    ipusim_sparse_pattern pattern = {sizeof pattern, neurons, neurons, network->row_starts,
                                     network->sources};
    must(ipusim_op_sparse_matmul(step, &pattern, weights, spikes, "synapses", &input, &error));
    /* A neuron that has fired starts again from 0. The others lose an eighth, rounded down. */
    ipusim_tensor *state[] = {potential, spikes, input, drive, counts};
    must(ipusim_op_map_into(step, "floor(a * (1 - b) * 56) * 0.015625 + c + d", state, 4, potential,
                            "integrate", &error));
    must(ipusim_op_map_into(step, "float32(a >= 1)", state, 1, spikes, "fire", &error));
    must(ipusim_op_map_into(step, "e + b", state, 5, counts, "count", &error));
    must(ipusim_program_repeat(programs[SIMULATE], steps, step, &error));
    stream_out(graph, programs[SIMULATE], "counts", counts);
    for (int i = 0; i < 4; i++)
        ipusim_release(state[i]);
    ipusim_release(weights);
    ipusim_release(step);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

/* Gives each neuron's spikes, which the caller frees. */
static float *simulate_on_host(const struct network *network, uint32_t steps) {
    uint64_t neurons = network->neurons;
    double *potential = allocate(neurons, sizeof *potential);
    char *fired = allocate(neurons, 1);
    float *counts = allocate(neurons, sizeof *counts);
    for (uint32_t step = 0; step < steps; step++) {
        for (uint64_t neuron = 0; neuron < neurons; neuron++) {
            double sum = fired[neuron] ? 0 : floor(potential[neuron] * 56) / 64;
            for (uint32_t at = network->row_starts[neuron]; at < network->row_starts[neuron + 1];
                 at++)
                sum += fired[network->sources[at]] ? network->weights[at] : 0;
            potential[neuron] = sum + network->drive[neuron];
        }
        for (uint64_t neuron = 0; neuron < neurons; neuron++) {
            fired[neuron] = potential[neuron] >= 1;
            counts[neuron] += fired[neuron];
        }
    }
    free(potential);
    free(fired);
    return counts;
}

int main(int argc, char **argv) {
    uint64_t neurons = argument(argc, argv, 1, 20000);
    uint32_t steps = (uint32_t)argument(argc, argv, 2, 50);
    ipusim_device *device = open_device(argument(argc, argv, 3, 1472));
    struct network network = make_network(neurons);
    ipusim_engine *engine = build(device, &network, steps);

    float *counts = allocate(neurons, sizeof *counts),
          *expected = simulate_on_host(&network, steps);
    connect_stream(engine, "weights", network.weights, neurons * SYNAPSES * sizeof(float));
    connect_stream(engine, "drive", network.drive, neurons * sizeof(float));
    connect_stream(engine, "counts", counts, neurons * sizeof *counts);
    must(ipusim_engine_run(engine, LOAD_NETWORK, &error));
    print_cycles(engine, device, "load");
    must(ipusim_engine_run(engine, SIMULATE, &error));
    print_cycles(engine, device, "simulate");

    double total = 0, host_total = 0;
    int agrees = 1;
    for (uint64_t neuron = 0; neuron < neurons; neuron++) {
        total += counts[neuron];
        host_total += expected[neuron];
        agrees &= counts[neuron] == expected[neuron];
    }
    printf("tiles: %.0f spikes; host: %.0f spikes\n", total, host_total);
    ipusim_release(engine);
    ipusim_release(device);
    void *blocks[] = {network.row_starts, network.sources, network.weights,
                      network.drive,      counts,          expected};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    return verdict(agrees);
}
