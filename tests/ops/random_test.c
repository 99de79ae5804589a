/* Seeded random expressions and sizes, which reach the choices of the register allocator and the
 * planners that fixed cases miss. */
#include "src/support/buffer.h"
#include "tests/ops/bench.h"

enum { OPERAND_COUNT = 6, MOST_ELEMENTS = 60 };

struct generator {
    struct bench *bench;
    struct sample operands[OPERAND_COUNT];
    uint64_t count;
    struct buffer text;
};

static uint64_t below(struct bench *bench, uint64_t limit) {
    return test_random(&bench->seed) % limit;
}

static void write_leaf(struct generator *generator, double *values) {
    uint64_t choice = below(generator->bench, OPERAND_COUNT + 3);
    const struct sample *operand = choice < OPERAND_COUNT ? &generator->operands[choice] : NULL;
    if (operand)
        buffer_printf(&generator->text, "%c", (int)('a' + choice));
    else
        buffer_printf(&generator->text, "%s(%d)", ipusim_type_name(generator->operands->type),
                      (int)(choice - OPERAND_COUNT));
    for (uint64_t i = 0; i < generator->count; i++)
        values[i] =
            operand ? operand->values[i % operand->count] : (double)(choice - OPERAND_COUNT);
}

/* Writes an expression and computes it. Each step is exact in double, then rounded to the type. */
static void write_tree(struct generator *generator, int depth, double *values) {
    static const char *const forms[][5] = {{"(", " + ", ")"},
                                           {"(", " - ", ")"},
                                           {"min(", ", ", ")"},
                                           {"max(", ", ", ")"},
                                           {"select(", " < ", ", ", ", ", ")"}};
    if (!depth || below(generator->bench, 8) == 0) {
        write_leaf(generator, values);
        return;
    }
    uint64_t form = below(generator->bench, COUNT_OF(forms)), count = form == 4 ? 4 : 2;
    double parts[4][MOST_ELEMENTS];
    for (uint64_t k = 0; k < count; k++) {
        buffer_puts(&generator->text, forms[form][k]);
        write_tree(generator, depth - 1, parts[k]);
    }
    buffer_puts(&generator->text, forms[form][count]);
    for (uint64_t i = 0; i < generator->count; i++) {
        double x = parts[0][i], y = parts[1][i];
        double results[] = {x + y, x - y, fmin(x, y), fmax(x, y)};
        values[i] =
            as_type(generator->operands->type, form < 4 ? results[form] : parts[x < y ? 2 : 3][i]);
    }
}

START_TEST(random_expressions) {
    struct bench bench;
    bench_open(&bench, 2);
    bench.checked = true;
    bench.seed = _i;
    for (int round = 0; round < 12; round++) {
        struct generator generator = {.bench = &bench,
                                      .count = 2 + below(&bench, MOST_ELEMENTS - 1)};
        ipusim_tensor *tensors[OPERAND_COUNT];
        for (int i = 0; i < OPERAND_COUNT; i++) {
            struct dims dims = i && below(&bench, 4) == 0 ? SCALAR : DIMS(generator.count);
            generator.operands[i] = bench_random(&bench, _i % IPUSIM_BOOL, dims, -100, 100);
            tensors[i] = generator.operands[i].tensor;
        }
        struct sample out = bench_sample(&bench, _i % IPUSIM_BOOL, DIMS(generator.count));
        buffer_puts(&generator.text, "a - ");
        write_tree(&generator, 1 + round % 5, out.values);
        for (uint64_t i = 0; i < out.count; i++)
            out.values[i] = as_type(out.type, generator.operands[0].values[i] - out.values[i]);
        bench_ok(&bench, ipusim_op_map(bench.program, buffer_text(&generator.text), tensors,
                                       OPERAND_COUNT, NULL, &out.tensor, &bench.error));
        bench_expect(&bench, out, 0, 0, "%s", buffer_text(&generator.text));
        buffer_free(&generator.text);
    }
    bench_close(&bench);
}
END_TEST

/* Whole numbers this small make every sum exact, even in half. */
static struct sample small_matrix(struct bench *bench, ipusim_type type, uint64_t rows,
                                  uint64_t columns) {
    bool transposed = below(bench, 2);
    struct sample stored =
        bench_sample(bench, type, transposed ? DIMS(columns, rows) : DIMS(rows, columns));
    for (uint64_t i = 0; i < stored.count; i++)
        stored.values[i] = (double)below(bench, 3) - 1;
    bench_upload(bench, &stored);
    return transposed ? bench_transposed(bench, stored) : stored;
}

START_TEST(random_products_and_their_sums) {
    struct bench bench;
    uint64_t seed = _i;
    bench_open(&bench, 1 + test_random(&seed) % 48);
    bench.checked = true;
    bench.seed = seed;
    ipusim_type type = _i % 2 ? IPUSIM_HALF : IPUSIM_FLOAT;
    uint64_t sizes[3];
    for (int i = 0; i < 3; i++)
        sizes[i] = 1 + below(&bench, 1 + below(&bench, 300));
    uint64_t rows = sizes[0], depth = sizes[1], columns = sizes[2];
    struct sample a = small_matrix(&bench, type, rows, depth);
    struct sample b = small_matrix(&bench, type, depth, columns);
    struct sample product = bench_sample(&bench, type, DIMS(rows, columns));
    int32_t axis = (int32_t)below(&bench, 2);
    struct sample sums = bench_sample(&bench, type, DIMS(axis ? rows : columns));
    for (uint64_t i = 0; i < product.count; i++) {
        for (uint64_t k = 0; k < depth; k++)
            product.values[i] +=
                a.values[i / columns * depth + k] * b.values[k * columns + i % columns];
        sums.values[axis ? i / columns : i % columns] += product.values[i];
    }
    bench_ok(&bench, ipusim_op_matmul(bench.program, a.tensor, b.tensor, NULL, NULL,
                                      &product.tensor, &bench.error));
    bench_ok(&bench, ipusim_op_reduce(bench.program, IPUSIM_REDUCE_SUM, product.tensor, &axis, 1,
                                      NULL, &sums.tensor, &bench.error));
    bench_expect(&bench, product, 0, 0, "product");
    bench_expect(&bench, sums, 0, 0, "sums");
    bench_close(&bench);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, random_expressions, 0, IPUSIM_BOOL);
    tcase_add_loop_test(tests, random_products_and_their_sums, 0, 16);
}
