/* What the C examples share. Any failure prints its message and ends the program. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <inttypes.h>
#include <ipusim/engine.h>
#include <ipusim/indexing.h>
#include <ipusim/nn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static ipusim_error *error;

static inline void must(ipusim_status status) {
    if (status != IPUSIM_OK) {
        fprintf(stderr, "%s: %s\n", ipusim_status_name(status), ipusim_error_message(error));
        exit(2);
    }
}

static inline void *allocate(uint64_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fprintf(stderr, "out of memory\n");
        exit(2);
    }
    return memory;
}

/* Argument `index` of the command line as a positive number, or `standard` if there is none. */
static inline uint64_t argument(int argc, char **argv, int index, uint64_t standard) {
    if (index >= argc)
        return standard;
    char *end;
    long long value = strtoll(argv[index], &end, 10);
    if (*end || value < 1 || value > INT32_MAX) {
        fprintf(stderr, "'%s' is not a positive 32-bit number\n", argv[index]);
        exit(2);
    }
    return (uint64_t)value;
}

/* The same numbers from 0 up to 1 on every run. */
static inline float random_unit(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (float)(state >> 40) / (1 << 24);
}

static inline double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline ipusim_device *open_device(uint64_t tiles) {
    ipusim_device *device;
    must(ipusim_device_acquire("gc200", (uint32_t)tiles, &device, &error));
    must(ipusim_device_attach(device, &error));
    return device;
}

/* A variable, spread over the tiles in multiples of `grain` elements, that `program` fills from
 * the stream of the same name. */
static inline ipusim_tensor *stream_in(ipusim_graph *graph, ipusim_program *program,
                                       const char *name, ipusim_type type, uint32_t rank,
                                       const uint64_t *shape, uint64_t grain) {
    ipusim_tensor *tensor;
    ipusim_stream *stream;
    uint64_t elements;
    must(ipusim_graph_add_variable(graph, type, shape, rank, name, &tensor, &error));
    must(ipusim_tensor_map_linearly(tensor, 0, grain, &error));
    must(ipusim_tensor_describe(tensor, NULL, NULL, NULL, &elements, &error));
    must(
        ipusim_graph_add_fifo(graph, name, IPUSIM_HOST_TO_DEVICE, type, elements, &stream, &error));
    must(ipusim_program_copy_in(program, stream, tensor, NULL, &error));
    ipusim_release(stream);
    return tensor;
}

/* Makes `program` send the tensor to the stream of this name, and releases the tensor. */
static inline void stream_out(ipusim_graph *graph, ipusim_program *program, const char *name,
                              ipusim_tensor *tensor) {
    ipusim_stream *stream;
    ipusim_type type;
    uint64_t elements;
    must(ipusim_tensor_describe(tensor, &type, NULL, NULL, &elements, &error));
    must(
        ipusim_graph_add_fifo(graph, name, IPUSIM_DEVICE_TO_HOST, type, elements, &stream, &error));
    must(ipusim_program_copy_out(program, tensor, stream, NULL, &error));
    ipusim_release(stream);
    ipusim_release(tensor);
}

/* Compiles the programs and loads them on the device. Releases them and the graph. */
static inline ipusim_engine *load_engine(ipusim_device *device, ipusim_graph *graph,
                                         ipusim_program **programs, uint32_t count) {
    ipusim_engine *engine;
    must(ipusim_engine_compile(graph, programs, count, NULL, &engine, &error));
    must(ipusim_engine_load(engine, device, NULL, &error));
    for (uint32_t i = 0; i < count; i++)
        ipusim_release(programs[i]);
    ipusim_release(graph);
    return engine;
}

static inline void connect_stream(ipusim_engine *engine, const char *name, void *data,
                                  uint64_t bytes) {
    must(ipusim_engine_connect_ring(engine, name, data, bytes, IPUSIM_RING_FREE, &error));
}

/* Prints the cycles of the latest run, and gives them. */
static inline uint64_t print_cycles(ipusim_engine *engine, ipusim_device *device,
                                    const char *label) {
    uint64_t cycles, clock_hz;
    must(ipusim_engine_query(engine, "cycles", &cycles, &error));
    must(ipusim_device_query(device, "clock_hz", &clock_hz, &error));
    printf("%s: %" PRIu64 " cycles (%.1f us)\n", label, cycles,
           1e6 * (double)cycles / (double)clock_hz);
    return cycles;
}

/* The first such. */
static inline uint64_t index_of_least(const double *values, uint64_t count) {
    uint64_t best = 0;
    for (uint64_t i = 1; i < count; i++)
        best = values[i] < values[best] ? i : best;
    return best;
}

/* The program's exit status. */
static inline int verdict(int agrees) {
    puts(agrees ? "the host agrees" : "THE HOST DISAGREES");
    return !agrees;
}

#endif
