/* A graph under test. Inputs are seeded random numbers that the test also has as doubles; results
 * are listed with what the host expects, and all are checked after one run. */
#pragma once

#include <math.h>

#include "ipusim/engine.h"
#include "ipusim/ops.h"
#include "sim/array.h"
#include "tests/support/testing.h"

struct dims {
    uint32_t rank;
    uint64_t sizes[IPUSIM_MAX_RANK];
};

#define DIMS(...) ((struct dims){COUNT_OF(((uint64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR ((struct dims){0})

/* A tensor and the host's copy of it. The bench owns both. */
struct sample {
    ipusim_tensor *tensor;
    ipusim_type type;
    struct dims dims;
    uint64_t count;
    double *values;
};

struct expectation {
    struct sample sample;
    double relative, absolute;
    char label[96];
};

struct bench {
    ipusim_device *device;
    ipusim_graph *graph;
    ipusim_program *program;
    ipusim_error *error;
    uint64_t seed;
    ARRAY(void *) handles;
    ARRAY(void *) blocks;
    ARRAY(struct expectation) expectations;
    bool checked;        /* also run it under the checker of races and uninitialised data */
    uint64_t supersteps; /* of the run */
};

void bench_open(struct bench *bench, uint32_t tiles);
/* Runs the program if anything is expected, checks the results, and releases everything. */
void bench_close(struct bench *bench);

/* Fails the test unless a call that was given &bench->error has succeeded. */
void bench_ok(struct bench *bench, ipusim_status status);
/* Fails it unless the call has failed with these words in its message. */
void bench_refused(struct bench *bench, ipusim_status status, const char *words);

/* Zeros, and no tensor yet. */
struct sample bench_sample(struct bench *bench, ipusim_type type, struct dims dims);
/* Makes the sample's values those of its type, and gives it a variable that starts with them. */
void bench_upload(struct bench *bench, struct sample *sample);
/* Mapped in uneven pieces that need not be whole words. */
struct sample bench_random(struct bench *bench, ipusim_type type, struct dims dims, double least,
                           double most);
/* The same elements through a view that swaps the last two axes. */
struct sample bench_transposed(struct bench *bench, struct sample sample);

/* Takes over the sample's tensor, which must have its type and shape. */
__attribute__((format(printf, 5, 6))) void bench_expect(struct bench *bench, struct sample sample,
                                                        double relative, double absolute,
                                                        const char *format, ...);

/* The nearest value of a floating type, or an integer wrapped to its type. */
double as_type(ipusim_type type, double value);
/* The element that broadcasts to element `index` of a tensor of shape `wide`. */
double broadcast_at(const struct sample *sample, struct dims wide, uint64_t index);

static inline bool is_floating(ipusim_type type) {
    return type == IPUSIM_FLOAT || type == IPUSIM_HALF;
}

/* A few roundings' worth. */
static inline double tolerance_of(ipusim_type type) {
    return type == IPUSIM_FLOAT ? 1e-6 : type == IPUSIM_HALF ? 1e-3 : 0;
}
