/* 64-bit integers, FP8, and the functions over the whole range of float, against the host. */
#include <stdio.h>

#include "isa/fpu/formats.h"
#include "src/ops/elementwise/expr.h"
#include "tests/ops/bench.h"

enum { COUNT = 300 };

static ipusim_tensor *map(struct bench *bench, const char *text, ipusim_tensor *a,
                          ipusim_tensor *b) {
    ipusim_tensor *result;
    bench_ok(bench, ipusim_op_map(bench->program, text, (ipusim_tensor *[]){a, b}, b ? 2 : 1, NULL,
                                  &result, &bench->error));
    return *ARRAY_PUSH(bench->handles) = result;
}

/* The bench holds doubles, so it sees 64 bits as two words. */
static void expect_bits(struct bench *bench, ipusim_tensor *tensor, const uint64_t *bits,
                        const char *label) {
    for (int high = 0; high < 2; high++) {
        struct sample word = bench_sample(bench, IPUSIM_UINT32, DIMS(COUNT));
        bench_ok(bench,
                 ipusim_op_map(bench->program, high ? "uint32(uint64(a) >> 32)" : "uint32(a)",
                               &tensor, 1, NULL, &word.tensor, &bench->error));
        for (int i = 0; i < COUNT; i++)
            word.values[i] = (uint32_t)(bits[i] >> 32 * high);
        bench_expect(bench, word, 0, 0, "%s, word %d", label, high);
    }
}

static ipusim_tensor *varied(struct bench *bench, bool is_signed, uint64_t *bits) {
    static const uint64_t special[] = {0, 1, UINT64_MAX, 2, 3, 1ULL << 63, INT64_MAX, 1ULL << 32};
    struct sample low = bench_sample(bench, IPUSIM_UINT32, DIMS(COUNT));
    struct sample high = bench_sample(bench, IPUSIM_UINT32, DIMS(COUNT));
    for (int i = 0; i < COUNT; i++) {
        uint64_t choice = test_random(&bench->seed) >> 8;
        bits[i] = choice % 4 ? (uint64_t)((int64_t)test_random(&bench->seed) >> choice / 4 % 64)
                             : special[choice / 4 % COUNT_OF(special)];
        low.values[i] = (uint32_t)bits[i];
        high.values[i] = (uint32_t)(bits[i] >> 32);
    }
    bench_upload(bench, &low);
    bench_upload(bench, &high);
    return map(bench, is_signed ? "int64(a) | int64(b) << 32" : "uint64(a) | uint64(b) << 32",
               low.tensor, high.tensor);
}

static uint64_t host_power(__int128 base, __int128 exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t rest = (uint64_t)exponent; rest; rest /= 2, square *= square)
        result *= rest % 2 ? square : 1;
    return result;
}

static __int128 host_operator(ipusim_operator op, __int128 a, __int128 b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op) {
    case IPUSIM_OP_NEG: return -a;
    case IPUSIM_OP_ABS: return a < 0 ? -a : a;
    case IPUSIM_OP_SIGN: return (a > 0) - (a < 0);
    case IPUSIM_OP_SQUARE: return (uint64_t)(x * x);
    case IPUSIM_OP_RELU: return a > 0 ? a : 0;
    case IPUSIM_OP_NOT: return ~a;
    case IPUSIM_OP_POPCOUNT: return __builtin_popcountll(x);
    case IPUSIM_OP_CLZ: return x ? __builtin_clzll(x) : 64;
    case IPUSIM_OP_ADD: return a + b;
    case IPUSIM_OP_SUB: return a - b;
    case IPUSIM_OP_MUL: return (uint64_t)(x * y);
    case IPUSIM_OP_DIV: return b ? a / b : 0;
    case IPUSIM_OP_REM: return b ? a % b : a;
    case IPUSIM_OP_MOD: return b ? (a % b + b) % b : a;
    case IPUSIM_OP_FLOOR_DIV: return b ? (a - (a % b + b) % b) / b : 0;
    case IPUSIM_OP_POW: return host_power(a, b);
    case IPUSIM_OP_MIN: return a < b ? a : b;
    case IPUSIM_OP_MAX: return a > b ? a : b;
    case IPUSIM_OP_AND: return a & b;
    case IPUSIM_OP_OR: return a | b;
    case IPUSIM_OP_XOR: return a ^ b;
    case IPUSIM_OP_SHIFT_LEFT: return x << y % 64;
    case IPUSIM_OP_SHIFT_RIGHT: return a < 0 ? ~(~x >> y % 64) : x >> y % 64;
    case IPUSIM_OP_SHIFT_RIGHT_LOGICAL: return x >> y % 64;
    case IPUSIM_OP_EQUAL: return a == b;
    case IPUSIM_OP_NOT_EQUAL: return a != b;
    case IPUSIM_OP_LESS: return a < b;
    case IPUSIM_OP_LESS_EQUAL: return a <= b;
    case IPUSIM_OP_GREATER: return a > b;
    default: return a >= b;
    }
}

static __int128 value_of(uint64_t bits, bool is_signed) {
    return is_signed ? (__int128)(int64_t)bits : (__int128)bits;
}

START_TEST(every_operator_in_64_bits) {
    struct bench bench;
    bench_open(&bench, 2);
    uint64_t x[COUNT], y[COUNT], expected[COUNT];
    ipusim_tensor *a = varied(&bench, _i, x), *b = varied(&bench, _i, y);
    for (const struct operator_info *info = operator_table; info->name; info++) {
        if (!(info->takes & TAKES_INTEGER) || info->operand_count == 3)
            continue;
        char text[64];
        (void)snprintf(text, sizeof text, "%s(a%s)", info->name,
                       info->operand_count == 2 ? ", b" : "");
        for (int i = 0; i < COUNT; i++)
            expected[i] = (uint64_t)host_operator(info->op, value_of(x[i], _i), value_of(y[i], _i));
        expect_bits(&bench, map(&bench, text, a, b), expected, text);
    }
    for (int i = 0; i < COUNT; i++)
        expected[i] = (x[i] * 0x5851f42d4c957f2d + 9007199254740993) ^ x[i] * x[i] * x[i];
    expect_bits(&bench,
                map(&bench, "a * 0x5851f42d4c957f2d + 9007199254740993 ^ pow(a, 3)", a, NULL),
                expected, "constants that no double holds");
    bench_close(&bench);
}
END_TEST

START_TEST(more_wide_operands_than_pointers) {
    struct bench bench;
    bench_open(&bench, 2);
    uint64_t bits[5][COUNT], expected[COUNT];
    ipusim_tensor *operands[5], *sum;
    for (int k = 0; k < 5; k++)
        operands[k] = varied(&bench, true, bits[k]);
    bench_ok(&bench, ipusim_op_map(bench.program, "(a >> 32) + b - c + d * e", operands, 5, NULL,
                                   &sum, &bench.error));
    *ARRAY_PUSH(bench.handles) = sum;
    for (int i = 0; i < COUNT; i++)
        expected[i] = (uint64_t)((int64_t)bits[0][i] >> 32) + bits[1][i] - bits[2][i] +
                      bits[3][i] * bits[4][i];
    expect_bits(&bench, sum, expected, "sum");
    bench_close(&bench);
}
END_TEST

START_TEST(casts_between_64_bits_and_float) {
    struct bench bench;
    bench_open(&bench, 2);
    uint64_t x[COUNT], rounded[COUNT], back[COUNT];
    ipusim_tensor *floats = map(&bench, "float32(a)", varied(&bench, _i, x), NULL);
    for (int i = 0; i < COUNT; i++) {
        float value = _i ? (float)(int64_t)x[i] : (float)x[i];
        rounded[i] = f32_to_bits(value);
        if (_i)
            back[i] = value < 0x1p63F ? (uint64_t)(int64_t)value : 1ULL << 63;
        else
            back[i] = value < 0x1p64F ? (uint64_t)value : 0;
    }
    expect_bits(&bench, map(&bench, "to_bits(a)", floats, NULL), rounded, "to float");
    expect_bits(&bench, map(&bench, _i ? "int64(a)" : "uint64(a)", floats, NULL), back, "back");
    bench_close(&bench);
}
END_TEST

/* Floats of every sign and of exponents from `-range` to `range`. */
static struct sample floats(struct bench *bench, int range) {
    struct sample sample = bench_sample(bench, IPUSIM_FLOAT, DIMS(4 * COUNT));
    for (uint64_t i = 0; i < sample.count; i++) {
        uint64_t bits = test_random(&bench->seed);
        sample.values[i] =
            ldexp((int32_t)(bits >> 32), (int)(bits % 1021 % (2U * range)) - range - 31);
    }
    bench_upload(bench, &sample);
    return sample;
}

static void expect_floats(struct bench *bench, const char *text, struct sample a, struct sample b,
                          struct sample out, double tolerance) {
    bench_ok(bench, ipusim_op_map(bench->program, text, (ipusim_tensor *[]){a.tensor, b.tensor}, 2,
                                  NULL, &out.tensor, &bench->error));
    bench_expect(bench, out, tolerance, 0x1p-126, "%s", text);
}

START_TEST(functions_of_any_float) {
    static const struct {
        const char *text;
        double (*host)(double);
    } functions[] = {{"sin(a)", sin},     {"cos(a)", cos},     {"tan(a)", tan},
                     {"asin(a)", asin},   {"acos(a)", acos},   {"atan(a)", atan},
                     {"sinh(a)", sinh},   {"cosh(a)", cosh},   {"asinh(a)", asinh},
                     {"acosh(a)", acosh}, {"atanh(a)", atanh}, {"expm1(a)", expm1},
                     {"log1p(a)", log1p}, {"cbrt(a)", cbrt}};
    struct bench bench;
    bench_open(&bench, 2);
    struct sample a = floats(&bench, _i ? 110 : 7), b = floats(&bench, _i ? 110 : 7), out;
    for (size_t k = 0; k < COUNT_OF(functions); k++) {
        out = bench_sample(&bench, IPUSIM_FLOAT, a.dims);
        for (uint64_t i = 0; i < a.count; i++)
            out.values[i] = (float)functions[k].host(a.values[i]);
        expect_floats(&bench, functions[k].text, a, b, out, 1e-6);
    }
    out = bench_sample(&bench, IPUSIM_FLOAT, a.dims);
    for (uint64_t i = 0; i < a.count; i++)
        out.values[i] = fmod(a.values[i], b.values[i]);
    expect_floats(&bench, "a % b", a, b, out, 0);
    bench_close(&bench);
}
END_TEST

/* The expected values are those of the tile's own conversions. */
START_TEST(casts_through_fp8) {
    enum f8_format format = _i ? F8_143 : F8_152;
    struct bench bench;
    bench_open(&bench, 2);
    struct sample a = floats(&bench, 20), out = bench_sample(&bench, IPUSIM_FLOAT, a.dims);
    float most = f8_to_float(F8_MAX, format);
    for (uint64_t i = 0; i < a.count; i++)
        out.values[i] = f8_to_float(
            f8_from_float(fmaxf(fminf((float)a.values[i], most), -most), format), format);
    a.tensor = map(&bench, _i ? "float8_143(a)" : "float8_152(a)", a.tensor, NULL);
    expect_floats(&bench, "float32(a)", a, a, out, 0);
    bench_close(&bench);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_operator_in_64_bits, 0, 2);
    tcase_add_test(tests, more_wide_operands_than_pointers);
    tcase_add_loop_test(tests, casts_between_64_bits_and_float, 0, 2);
    tcase_add_loop_test(tests, functions_of_any_float, 0, 2);
    tcase_add_loop_test(tests, casts_through_fp8, 0, 2);
}
