/* Reductions, softmax, distances and gather against plain loops on the host. */
#include "tests/ops/bench.h"

static struct dims without(struct dims dims, uint32_t axes) {
    struct dims rest = {0};
    for (uint32_t axis = 0; axis < dims.rank; axis++)
        if (!(axes >> axis & 1))
            rest.sizes[rest.rank++] = dims.sizes[axis];
    return rest;
}

/* The result to which an element contributes. */
static uint64_t result_index(struct dims dims, uint32_t axes, uint64_t index) {
    uint64_t at = 0, stride = 1;
    for (uint32_t axis = dims.rank; axis--; index /= dims.sizes[axis])
        if (!(axes >> axis & 1)) {
            at += index % dims.sizes[axis] * stride;
            stride *= dims.sizes[axis];
        }
    return at;
}

static ipusim_type result_type(ipusim_reduction reduction, ipusim_type type) {
    bool is_unsigned = type == IPUSIM_UINT32 || type == IPUSIM_UINT16 || type == IPUSIM_UINT8;
    if (reduction == IPUSIM_REDUCE_COUNT)
        return IPUSIM_INT32;
    if (is_floating(type) || reduction == IPUSIM_REDUCE_MIN || reduction == IPUSIM_REDUCE_MAX)
        return type;
    return reduction == IPUSIM_REDUCE_MEAN ? IPUSIM_FLOAT
           : is_unsigned                   ? IPUSIM_UINT32
                                           : IPUSIM_INT32;
}

static void expect_reduction(struct bench *bench, ipusim_reduction reduction, struct sample x,
                             uint32_t axes) {
    int32_t list[IPUSIM_MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 0; axis < (int32_t)x.dims.rank; axis++)
        if (axes >> axis & 1)
            list[count++] = axis % 2 ? axis - (int32_t)x.dims.rank : axis;
    struct sample out = bench_sample(bench, result_type(reduction, x.type), without(x.dims, axes));
    bench_ok(bench, ipusim_op_reduce(bench->program, reduction, x.tensor,
                                     count == x.dims.rank ? NULL : list, count, NULL, &out.tensor,
                                     &bench->error));
    for (uint64_t i = 0; i < out.count; i++)
        out.values[i] = reduction == IPUSIM_REDUCE_MIN   ? INFINITY
                        : reduction == IPUSIM_REDUCE_MAX ? -INFINITY
                                                         : 0;
    double largest = 0, length = (double)x.count / (double)out.count;
    for (uint64_t i = 0; i < x.count; i++) {
        double *to = &out.values[result_index(x.dims, axes, i)], value = x.values[i];
        largest = fmax(largest, fabs(value));
        *to = reduction == IPUSIM_REDUCE_MIN     ? fmin(*to, value)
              : reduction == IPUSIM_REDUCE_MAX   ? fmax(*to, value)
              : reduction == IPUSIM_REDUCE_COUNT ? *to + (value != 0)
                                                 : *to + value;
    }
    for (uint64_t i = 0; i < out.count; i++)
        out.values[i] =
            as_type(out.type, out.values[i] / (reduction == IPUSIM_REDUCE_MEAN ? length : 1));
    bool rounds = is_floating(out.type) && reduction <= IPUSIM_REDUCE_MEAN;
    double slack = 1e-6 * largest * (reduction == IPUSIM_REDUCE_SUM ? sqrt(length) : 1);
    bench_expect(bench, out, rounds ? tolerance_of(out.type) : 0, rounds ? slack : 0,
                 "reduction %d of axes %#x of %zu", reduction, axes, (size_t)x.count);
}

static struct sample any_values(struct bench *bench, ipusim_type type, struct dims dims) {
    double most = is_floating(type) ? 2 : ldexp(1, 8 * (int)ipusim_type_size(type) - 1) - 1;
    return bench_random(bench, type, dims, type == IPUSIM_BOOL ? 0 : -most,
                        type == IPUSIM_BOOL ? 1 : most);
}

START_TEST(every_reduction_and_set_of_axes) {
    struct bench bench;
    bench_open(&bench, 5);
    struct sample samples[] = {any_values(&bench, _i, DIMS(3, 5, 7)),
                               any_values(&bench, _i, DIMS(6, 1, 8))};
    for (ipusim_reduction reduction = 0; reduction <= IPUSIM_REDUCE_COUNT; reduction++)
        for (uint32_t axes = 0; axes < 16; axes++)
            expect_reduction(&bench, reduction, samples[axes / 8], axes % 8);
    bench_close(&bench);
}
END_TEST

/* Long enough to be cut between tiles, and between workers. */
START_TEST(long_reductions) {
    static const ipusim_type types[] = {IPUSIM_FLOAT, IPUSIM_HALF, IPUSIM_UINT32, IPUSIM_BOOL};
    const struct dims shapes[] = {DIMS(1, 9001, 1), DIMS(1, 8192, 1), DIMS(2, 5000, 1),
                                  DIMS(1, 3001, 3), DIMS(1, 2000, 4), DIMS(1, 40, 300),
                                  DIMS(64, 100, 1), DIMS(3, 101, 1),  DIMS(50, 9, 6),
                                  DIMS(20, 2, 28),  DIMS(3, 9, 400)};
    struct bench bench;
    bench_open(&bench, 8);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct sample x = any_values(&bench, types[_i], shapes[i]);
        expect_reduction(&bench, IPUSIM_REDUCE_SUM, x, 2);
        expect_reduction(&bench, i % 2 ? IPUSIM_REDUCE_MIN : IPUSIM_REDUCE_MAX, x, 2);
    }
    expect_reduction(&bench, IPUSIM_REDUCE_SUM,
                     bench_transposed(&bench, any_values(&bench, types[_i], DIMS(31, 45))), 2);
    bench_close(&bench);
}
END_TEST

START_TEST(scalars_empty_tensors_and_infinities) {
    struct bench bench;
    bench_open(&bench, 2);
    struct sample infinite = bench_sample(&bench, _i, DIMS(2, 4));
    infinite.values[1] = INFINITY;
    infinite.values[6] = -INFINITY;
    bench_upload(&bench, &infinite);
    for (ipusim_reduction reduction = 0; reduction <= IPUSIM_REDUCE_COUNT; reduction++) {
        expect_reduction(&bench, reduction, any_values(&bench, _i, SCALAR), 0);
        for (uint32_t axes = 0; axes < 4; axes++)
            expect_reduction(&bench, reduction, any_values(&bench, _i, DIMS(3, 0)), axes);
        if (reduction >= IPUSIM_REDUCE_MIN)
            expect_reduction(&bench, reduction, infinite, 2);
    }
    bench_close(&bench);
}
END_TEST

static uint64_t stride_of(struct dims dims, uint32_t axis) {
    uint64_t stride = 1;
    while (++axis < dims.rank)
        stride *= dims.sizes[axis];
    return stride;
}

START_TEST(argmax_and_argmin) {
    struct bench bench;
    bench_open(&bench, 4);
    struct sample x = bench_random(&bench, _i, DIMS(5, 3, 70), 0, _i == IPUSIM_BOOL ? 1 : 30);
    for (uint32_t run = 0; run < 6; run++) {
        uint32_t axis = run / 2;
        double sign = run % 2 ? -1 : 1;
        struct sample out = bench_sample(&bench, IPUSIM_INT32, without(x.dims, 1U << axis));
        bench_ok(&bench,
                 (run % 2 ? ipusim_op_argmin : ipusim_op_argmax)(
                     bench.program, x.tensor, (int32_t)axis, NULL, &out.tensor, &bench.error));
        uint64_t stride = stride_of(x.dims, axis);
        for (uint64_t i = 0; i < x.count; i++) {
            double *best = &out.values[result_index(x.dims, 1U << axis, i)];
            uint64_t position = i / stride % x.dims.sizes[axis];
            if (sign * x.values[i] > sign * x.values[i - (position - (uint64_t)*best) * stride])
                *best = (double)position;
        }
        bench_expect(&bench, out, 0, 0, "extreme %g of axis %u", sign, axis);
    }
    bench_close(&bench);
}
END_TEST

static void expect_softmax(struct bench *bench, struct sample x, uint32_t axis, bool logarithm) {
    struct sample out = bench_sample(bench, x.type, x.dims);
    struct sample sums = bench_sample(bench, x.type, without(x.dims, 1U << axis));
    bench_ok(bench, (logarithm ? ipusim_op_log_softmax : ipusim_op_softmax)(
                        bench->program, x.tensor, (int32_t)axis, NULL, &out.tensor, &bench->error));
    for (uint64_t i = 0; i < x.count; i++)
        sums.values[result_index(x.dims, 1U << axis, i)] += exp(x.values[i]);
    for (uint64_t i = 0; i < x.count; i++) {
        double share = exp(x.values[i]) / sums.values[result_index(x.dims, 1U << axis, i)];
        out.values[i] = logarithm ? log(share) : share;
    }
    bench_expect(bench, out, tolerance_of(x.type), 3e-7, "softmax %d, axis %u", logarithm, axis);
}

START_TEST(softmax) {
    struct bench bench;
    bench_open(&bench, 4);
    bench.checked = true;
    struct sample large = bench_random(&bench, _i, DIMS(3, 7, 33), 195, 200); /* exp overflows */
    for (uint32_t run = 0; run < 6; run++)
        expect_softmax(&bench, large, run / 2, run % 2);
    expect_softmax(&bench, bench_random(&bench, _i, DIMS(4, 1), -1, 1), 1, false);
    expect_softmax(&bench, bench_random(&bench, _i, DIMS(4, 0), -1, 1), 1, false);
    struct sample masked = bench_sample(&bench, _i, DIMS(4));
    masked.values[2] = -INFINITY;
    bench_upload(&bench, &masked);
    expect_softmax(&bench, masked, 0, false);
    bench_close(&bench);
}
END_TEST

static void expect_distance(struct bench *bench, ipusim_metric metric, struct sample a,
                            struct sample b, struct dims dims) {
    struct sample out = bench_sample(bench, a.type, without(dims, 1U << (dims.rank - 1)));
    bench_ok(bench, ipusim_op_distance(bench->program, metric, a.tensor, b.tensor, NULL,
                                       &out.tensor, &bench->error));
    uint64_t length = dims.sizes[dims.rank - 1];
    for (uint64_t row = 0; row < out.count; row++) {
        double dot = 0, gap = 0, left = 0, right = 0;
        for (uint64_t i = row * length; i < (row + 1) * length; i++) {
            double x = broadcast_at(&a, dims, i), y = broadcast_at(&b, dims, i);
            dot += x * y;
            gap += (x - y) * (x - y);
            left += x * x;
            right += y * y;
        }
        double results[] = {dot, sqrt(gap), gap, length ? 1 - dot / sqrt(left * right) : 1};
        out.values[row] = results[metric];
    }
    bench_expect(bench, out, 2 * tolerance_of(a.type), 2e-5, "metric %d, length %zu", metric,
                 (size_t)length);
}

START_TEST(distances) {
    const struct dims cases[][3] = {{DIMS(40, 64), DIMS(64), DIMS(40, 64)},
                                    {DIMS(7), DIMS(9, 7), DIMS(9, 7)},
                                    {DIMS(2, 1536), DIMS(2, 1536), DIMS(2, 1536)},
                                    {DIMS(4001), DIMS(4001), DIMS(4001)},
                                    {DIMS(3, 1, 12), DIMS(5, 12), DIMS(3, 5, 12)},
                                    {DIMS(3, 0), DIMS(0), DIMS(3, 0)},
                                    {DIMS(0, 3), DIMS(3), DIMS(0, 3)}};
    struct bench bench;
    bench_open(&bench, 6);
    bench.checked = true;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sample a = bench_random(&bench, _i, cases[i][0], -1, 1);
        struct sample b = bench_random(&bench, _i, cases[i][1], -1, 1);
        for (ipusim_metric metric = 0; metric <= IPUSIM_METRIC_COSINE; metric++)
            expect_distance(&bench, metric, a, b, cases[i][2]);
    }
    bench_close(&bench);
}
END_TEST

static void expect_gather(struct bench *bench, struct sample table, struct sample indices,
                          uint32_t axis) {
    struct dims dims = {0};
    for (uint32_t i = 0; i < table.dims.rank; i++)
        for (uint32_t k = 0; k < (i == axis ? indices.dims.rank : 1); k++)
            dims.sizes[dims.rank++] = i == axis ? indices.dims.sizes[k] : table.dims.sizes[i];
    struct sample out = bench_sample(bench, table.type, dims);
    bench_ok(bench, ipusim_op_gather(bench->program, table.tensor, indices.tensor, (int32_t)axis,
                                     NULL, &out.tensor, &bench->error));
    uint64_t inner = stride_of(table.dims, axis), rows = table.dims.sizes[axis];
    for (uint64_t i = 0; i < out.count; i++) {
        double index = indices.values[i / inner % indices.count];
        index += index < 0 ? (double)rows : 0;
        if (index >= 0 && index < (double)rows)
            out.values[i] =
                table.values[(i / inner / indices.count * rows + (uint64_t)index) * inner +
                             i % inner];
    }
    bench_expect(bench, out, 0, 0, "gather from %zu, axis %u", (size_t)table.count, axis);
}

START_TEST(gather) {
    struct bench bench;
    bench_open(&bench, 8);
    bench.checked = true;
    struct sample small = any_values(&bench, _i, DIMS(5, 4, 3));
    for (uint32_t axis = 0; axis < 3; axis++)
        expect_gather(&bench, small, bench_random(&bench, IPUSIM_INT32, DIMS(2, 5), -6, 6), axis);
    expect_gather(&bench, small, bench_random(&bench, IPUSIM_INT8, SCALAR, -3, 2), 1);
    expect_gather(&bench, small, bench_random(&bench, IPUSIM_UINT32, DIMS(9), -2, 4), 0);
    expect_gather(&bench, small, bench_random(&bench, IPUSIM_INT32, DIMS(0), 0, 0), 1);
    expect_gather(&bench, any_values(&bench, _i, DIMS(900, 21)),
                  bench_random(&bench, IPUSIM_INT32, DIMS(17), -900, 899), 0);
    expect_gather(&bench, any_values(&bench, _i, DIMS(6, 501)),
                  bench_random(&bench, IPUSIM_UINT16, DIMS(20), 0, 5), 0);
    bench_close(&bench);
}
END_TEST

START_TEST(bad_operands_are_refused) {
    struct bench bench;
    bench_open(&bench, 1);
    ipusim_program *program = bench.program;
    ipusim_error **error = &bench.error;
    ipusim_tensor *x = any_values(&bench, IPUSIM_FLOAT, DIMS(2, 3)).tensor, *result;
    ipusim_tensor *empty = any_values(&bench, IPUSIM_FLOAT, DIMS(0)).tensor;
    ipusim_tensor *whole = any_values(&bench, IPUSIM_INT32, DIMS(3)).tensor;
    ipusim_tensor *deep =
        any_values(&bench, IPUSIM_INT32, DIMS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)).tensor;
    bench_refused(&bench, ipusim_op_reduce(program, 99, x, NULL, 0, NULL, &result, error),
                  "99 is not a reduction");
    bench_refused(&bench, ipusim_op_reduce(program, 0, x, (int32_t[]){2}, 1, NULL, &result, error),
                  "[2, 3] has no axis 2");
    bench_refused(&bench,
                  ipusim_op_reduce(program, 0, x, (int32_t[]){1, -1}, 2, NULL, &result, error),
                  "axis 1 is listed twice");
    bench_refused(&bench, ipusim_op_argmax(program, x, -3, NULL, &result, error), "no axis -3");
    bench_refused(&bench, ipusim_op_argmax(program, empty, 0, NULL, &result, error), "is empty");
    bench_refused(&bench, ipusim_op_softmax(program, whole, 0, NULL, &result, error),
                  "softmax does not take int32");
    bench_refused(&bench, ipusim_op_softmax(program, x, 2, NULL, &result, error), "no axis 2");
    bench_refused(&bench, ipusim_op_distance(program, 7, x, x, NULL, &result, error),
                  "7 is not a metric");
    bench_refused(&bench, ipusim_op_distance(program, 0, x, whole, NULL, &result, error),
                  "float32 and int32");
    bench_refused(&bench, ipusim_op_distance(program, 0, x, empty, NULL, &result, error),
                  "rows of one length");
    bench_refused(&bench, ipusim_op_gather(program, x, x, 0, NULL, &result, error), "not integers");
    bench_refused(&bench, ipusim_op_gather(program, x, whole, 2, NULL, &result, error),
                  "no axis 2");
    bench_refused(&bench, ipusim_op_gather(program, x, deep, 0, NULL, &result, error),
                  "more than 12 axes");
    bench_close(&bench);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_reduction_and_set_of_axes, 0, IPUSIM_BOOL + 1);
    tcase_add_loop_test(tests, long_reductions, 0, 4);
    tcase_add_loop_test(tests, scalars_empty_tensors_and_infinities, 0, IPUSIM_HALF + 1);
    tcase_add_loop_test(tests, argmax_and_argmin, 0, IPUSIM_INT32 + 1);
    tcase_add_loop_test(tests, softmax, 0, IPUSIM_HALF + 1);
    tcase_add_loop_test(tests, distances, 0, IPUSIM_HALF + 1);
    tcase_add_loop_test(tests, gather, 0, IPUSIM_INT8 + 1);
    tcase_add_test(tests, bad_operands_are_refused);
}
