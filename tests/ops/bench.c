#include "tests/ops/bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ipusim/run.h"
#include "isa/fpu/formats.h"
#include "src/engine/engine.h"

void bench_ok(struct bench *bench, ipusim_status status) {
    if (status != IPUSIM_OK)
        ck_abort_msg("%.2000s", ipusim_error_message(bench->error));
}

void bench_refused(struct bench *bench, ipusim_status status, const char *words) {
    ck_assert_msg(status != IPUSIM_OK, "no failure with '%s'", words);
    const char *message = ipusim_error_message(bench->error);
    ck_assert_msg(strstr(message, words), "'%s' lacks '%s'", message, words);
    ipusim_release(bench->error);
    bench->error = NULL;
}

void bench_open(struct bench *bench, uint32_t tiles) {
    *bench = (struct bench){.seed = tiles};
    bench_ok(bench, ipusim_device_acquire(NULL, tiles, &bench->device, &bench->error));
    bench_ok(bench, ipusim_device_attach(bench->device, &bench->error));
    bench_ok(bench, ipusim_graph_create(bench->device, &bench->graph, &bench->error));
    bench_ok(bench, ipusim_program_create(bench->graph, &bench->program, &bench->error));
}

static uint32_t encode(ipusim_type type, double value) {
    if (type == IPUSIM_FLOAT)
        return f32_to_bits((float)value);
    if (type == IPUSIM_HALF)
        return f16_from_double(value);
    return type == IPUSIM_BOOL ? value != 0 : (uint32_t)(int64_t)value;
}

static double decode(ipusim_type type, uint32_t bits) {
    switch (type) {
    case IPUSIM_FLOAT: return f32_from_bits(bits);
    case IPUSIM_HALF: return f16_to_float((uint16_t)bits);
    case IPUSIM_INT32: return (int32_t)bits;
    case IPUSIM_INT16: return (int16_t)bits;
    case IPUSIM_INT8: return (int8_t)bits;
    case IPUSIM_UINT32: return bits;
    case IPUSIM_UINT16: return (uint16_t)bits;
    default: return (uint8_t)bits;
    }
}

double as_type(ipusim_type type, double value) { return decode(type, encode(type, value)); }

static void *bench_allocate(struct bench *bench, size_t bytes) {
    return *ARRAY_PUSH(bench->blocks) = calloc(bytes + 1, 1);
}

struct sample bench_sample(struct bench *bench, ipusim_type type, struct dims dims) {
    struct sample sample = {.type = type, .dims = dims, .count = 1};
    for (uint32_t axis = 0; axis < dims.rank; axis++)
        sample.count *= dims.sizes[axis];
    sample.values = bench_allocate(bench, sample.count * sizeof *sample.values);
    return sample;
}

void bench_upload(struct bench *bench, struct sample *sample) {
    size_t size = ipusim_type_size(sample->type);
    char *data = bench_allocate(bench, sample->count * size);
    for (uint64_t i = 0; i < sample->count; i++) {
        uint32_t bits = encode(sample->type, sample->values[i]);
        memcpy(data + i * size, &bits, size);
        sample->values[i] = decode(sample->type, bits);
    }
    bench_ok(bench,
             ipusim_graph_add_variable(bench->graph, sample->type, sample->dims.sizes,
                                       sample->dims.rank, "input", &sample->tensor, &bench->error));
    *ARRAY_PUSH(bench->handles) = sample->tensor;
    bench_ok(bench, ipusim_tensor_set_initial_value(sample->tensor, data, sample->count * size,
                                                    &bench->error));
}

struct sample bench_random(struct bench *bench, ipusim_type type, struct dims dims, double least,
                           double most) {
    struct sample sample = bench_sample(bench, type, dims);
    for (uint64_t i = 0; i < sample.count; i++) {
        double unit = (double)(test_random(&bench->seed) >> 11) * 0x1p-53;
        sample.values[i] = is_floating(type) ? least + unit * (most - least)
                                             : floor(least + unit * (most - least + 1));
    }
    bench_upload(bench, &sample);
    uint64_t per_tile = 1 + test_random(&bench->seed) % 64;
    bench_ok(bench, ipusim_tensor_map_linearly(sample.tensor, per_tile, 1, &bench->error));
    return sample;
}

struct sample bench_transposed(struct bench *bench, struct sample sample) {
    uint32_t last = sample.dims.rank - 1, order[IPUSIM_MAX_RANK];
    uint64_t rows = sample.dims.sizes[last - 1], columns = sample.dims.sizes[last];
    struct dims dims = sample.dims;
    dims.sizes[last - 1] = columns;
    dims.sizes[last] = rows;
    struct sample view = bench_sample(bench, sample.type, dims);
    for (uint64_t i = 0; i < sample.count; i++) {
        uint64_t within = i % (rows * columns);
        view.values[i - within + within % columns * rows + within / columns] = sample.values[i];
    }
    for (uint32_t axis = 0; axis <= last; axis++)
        order[axis] = axis + 1 < last ? axis : 2 * last - 1 - axis;
    bench_ok(bench,
             ipusim_tensor_transpose(sample.tensor, order, last + 1, &view.tensor, &bench->error));
    *ARRAY_PUSH(bench->handles) = view.tensor;
    return view;
}

double broadcast_at(const struct sample *sample, struct dims wide, uint64_t index) {
    uint64_t at = 0, stride = 1;
    for (uint32_t back = 1; back <= sample->dims.rank; back++) {
        uint64_t size = sample->dims.sizes[sample->dims.rank - back];
        at += index % wide.sizes[wide.rank - back] % size * stride;
        index /= wide.sizes[wide.rank - back];
        stride *= size;
    }
    return sample->values[at];
}

void bench_expect(struct bench *bench, struct sample sample, double relative, double absolute,
                  const char *format, ...) {
    struct expectation *added = ARRAY_PUSH(bench->expectations);
    *added = (struct expectation){sample, relative, absolute, ""};
    int length = snprintf(added->label, sizeof added->label, "%zu: ", bench->expectations.count);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->label + length, sizeof added->label - length, format, arguments);
    va_end(arguments);
    *ARRAY_PUSH(bench->handles) = sample.tensor;

    ipusim_type type;
    struct dims dims = {0};
    bench_ok(bench, ipusim_tensor_describe(sample.tensor, &type, &dims.rank, dims.sizes, NULL,
                                           &bench->error));
    ck_assert_msg(type == sample.type, "%s is %s", added->label, ipusim_type_name(type));
    ck_assert_msg(dims.rank == sample.dims.rank &&
                      !memcmp(dims.sizes, sample.dims.sizes, dims.rank * sizeof *dims.sizes),
                  "%s has another shape", added->label);
    bench_ok(bench, ipusim_tensor_create_host_read(sample.tensor, added->label, &bench->error));
}

static void check(struct bench *bench, ipusim_engine *engine, const struct expectation *expected) {
    const struct sample *sample = &expected->sample;
    size_t size = ipusim_type_size(sample->type);
    char *data = bench_allocate(bench, sample->count * size);
    bench_ok(bench, ipusim_engine_read_tensor(engine, expected->label, data, sample->count * size,
                                              &bench->error));
    for (uint64_t i = 0; i < sample->count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, data + i * size, size);
        double actual = decode(sample->type, bits), wanted = sample->values[i];
        bool near = isfinite(wanted) &&
                    fabs(actual - wanted) <= expected->absolute + expected->relative * fabs(wanted);
        if (!near && actual != wanted && !(isnan(actual) && isnan(wanted)))
            ck_abort_msg("%s (%s): element %zu is %.10g, not %.10g", expected->label,
                         ipusim_type_name(sample->type), (size_t)i, actual, wanted);
    }
}

static void run_checker(struct bench *bench, const ipusim_engine *engine) {
    ipusim_simulation *simulation;
    ipusim_run_options options = {.size = sizeof options, .flags = IPUSIM_RUN_CHECK, .threads = 1};
    bench_ok(bench,
             ipusim_simulation_create(engine->executable, &options, &simulation, &bench->error));
    bench_ok(bench, ipusim_simulation_run(simulation, &bench->error));
    ipusim_release(simulation);
}

static void run_and_check(struct bench *bench) {
    ipusim_engine *engine;
    ipusim_engine_options options = {.size = sizeof options, .threads = 1, .max_cycles = 100000000};
    bench_ok(bench,
             ipusim_engine_compile(bench->graph, &bench->program, 1, NULL, &engine, &bench->error));
    bench_ok(bench, ipusim_engine_load(engine, bench->device, &options, &bench->error));
    bench_ok(bench, ipusim_engine_run(engine, 0, &bench->error));
    bench_ok(bench, ipusim_engine_query(engine, "supersteps", &bench->supersteps, &bench->error));
    for (size_t i = 0; i < bench->expectations.count; i++)
        check(bench, engine, &bench->expectations.items[i]);
    if (bench->checked)
        run_checker(bench, engine);
    ipusim_release(engine);
}

void bench_close(struct bench *bench) {
    if (bench->expectations.count)
        run_and_check(bench);
    for (size_t i = 0; i < bench->handles.count; i++)
        ipusim_release(bench->handles.items[i]);
    for (size_t i = 0; i < bench->blocks.count; i++)
        free(bench->blocks.items[i]);
    free(bench->handles.items);
    free(bench->blocks.items);
    free(bench->expectations.items);
    ipusim_release(bench->program);
    ipusim_release(bench->graph);
    ipusim_release(bench->device);
}
