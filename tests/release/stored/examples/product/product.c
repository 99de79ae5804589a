/* A matrix product, streamed in and out by asynchronous runs and checked on the host.
 *
 * usage: product [float|half [ROWS DEPTH COLUMNS [TILES]]] */
#include "../example.h"

enum { STREAM_IN, MULTIPLY, STREAM_OUT, PROGRAM_COUNT };

struct matrix {
    ipusim_type type;
    uint64_t shape[2], bytes;
    void *data;
};

static struct matrix new_matrix(ipusim_type type, uint64_t rows, uint64_t columns) {
    size_t size = ipusim_type_size(type);
    return (struct matrix){
        type, {rows, columns}, rows * columns * size, allocate(rows * columns, size)};
}

/* Floats from -1 to 1, or halves of either sign from 1/16 to 1. */
static void randomise(struct matrix *matrix) {
    for (uint64_t i = 0; i < matrix->shape[0] * matrix->shape[1]; i++)
        if (matrix->type == IPUSIM_FLOAT)
            ((float *)matrix->data)[i] = 2 * random_unit() - 1;
        else
            ((uint16_t *)matrix->data)[i] = 0x2c00 + ((int)(random_unit() * 65536) & 0x8fff);
}

static float from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    return bits >> 15 ? -size : size;
}

static float *as_floats(const struct matrix *matrix) {
    uint64_t count = matrix->shape[0] * matrix->shape[1];
    float *values = allocate(count, sizeof *values);
    for (uint64_t i = 0; i < count; i++)
        values[i] = matrix->type == IPUSIM_FLOAT ? ((float *)matrix->data)[i]
                                                 : from_half(((uint16_t *)matrix->data)[i]);
    return values;
}

/* The largest error, as a share of the largest element. */
static double check(const struct matrix *a, const struct matrix *b, const struct matrix *c) {
    uint64_t depth = a->shape[1], columns = b->shape[1];
    float *left = as_floats(a), *right = as_floats(b), *product = as_floats(c);
    double *sums = allocate(columns, sizeof *sums), worst = 0, largest = 0;
    for (uint64_t row = 0; row < a->shape[0]; row++) {
        memset(sums, 0, columns * sizeof *sums);
        for (uint64_t k = 0; k < depth; k++)
            for (uint64_t column = 0; column < columns; column++)
                sums[column] += (double)left[row * depth + k] * right[k * columns + column];
        for (uint64_t column = 0; column < columns; column++) {
            double gap = fabs(product[row * columns + column] - sums[column]);
            worst = isnan(gap) || gap > worst ? gap : worst;
            largest = fmax(largest, fabs(sums[column]));
        }
    }
    free(left);
    free(right);
    free(product);
    free(sums);
    return worst / largest;
}

/* Three programs, so that the product's cycles can be told from the host link's. */
static ipusim_engine *build(ipusim_device *device, const struct matrix *a, const struct matrix *b) {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT];
    must(ipusim_graph_create(device, &graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(graph, &programs[i], &error));
    ipusim_tensor *left = stream_in(graph, programs[STREAM_IN], "a", a->type, 2, a->shape, 0);
    ipusim_tensor *right = stream_in(graph, programs[STREAM_IN], "b", b->type, 2, b->shape, 0);
    ipusim_tensor *product;
    must(ipusim_op_matmul(programs[MULTIPLY], left, right, NULL, NULL, &product, &error));
    stream_out(graph, programs[STREAM_OUT], "c", product);
    ipusim_release(left);
    ipusim_release(right);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

/* This thread is free between the two calls, and could also cancel the run. */
static void run(ipusim_engine *engine, uint32_t program) {
    ipusim_task *task;
    must(ipusim_engine_run_async(engine, program, NULL, NULL, &task, &error));
    must(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, &error));
    ipusim_release(task);
}

int main(int argc, char **argv) {
    int half = argc > 1 && strcmp(argv[1], "half") == 0;
    if (argc > 1 && !half && strcmp(argv[1], "float") != 0) {
        fprintf(stderr, "usage: %s [float|half [ROWS DEPTH COLUMNS [TILES]]]\n", argv[0]);
        return 2;
    }
    ipusim_type type = half ? IPUSIM_HALF : IPUSIM_FLOAT;
    uint64_t rows = argument(argc, argv, 2, 1024), depth = argument(argc, argv, 3, 1536);
    uint64_t columns = argument(argc, argv, 4, 512), tiles = argument(argc, argv, 5, 1472);
    ipusim_device *device = open_device(tiles);
    struct matrix a = new_matrix(type, rows, depth), b = new_matrix(type, depth, columns);
    struct matrix c = new_matrix(type, rows, columns);
    randomise(&a);
    randomise(&b);

    double start = seconds();
    ipusim_engine *engine = build(device, &a, &b);
    double built = seconds();
    connect_stream(engine, "a", a.data, a.bytes);
    connect_stream(engine, "b", b.data, b.bytes);
    connect_stream(engine, "c", c.data, c.bytes);
    run(engine, STREAM_IN);
    print_cycles(engine, device, "stream in");
    run(engine, MULTIPLY);
    uint64_t cycles = print_cycles(engine, device, "product");
    run(engine, STREAM_OUT);
    print_cycles(engine, device, "stream out");
    printf("compiled in %.2f s, simulated in %.2f s\n", built - start, seconds() - built);
    /* A tile's AMP does 64 half or 16 float multiply-adds in a cycle. */
    printf("%.1f%% of peak\n",
           100.0 * (double)(rows * depth * columns) / (double)(cycles * tiles * (half ? 64 : 16)));

    double worst = check(&a, &b, &c);
    printf("largest error: %.1e of the largest element\n", worst);
    ipusim_release(engine);
    ipusim_release(device);
    free(a.data);
    free(b.data);
    free(c.data);
    return verdict(worst < (half ? 5e-3 : 1e-5));
}
