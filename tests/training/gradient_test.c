/* Gradients against central differences of the forward program, element by element. */
#include "src/engine/engine.h"
#include "src/frontends/training/training.h"
#include "tests/ops/bench.h"

enum { TILES = 3, INPUTS = 3, MOST_ELEMENTS = 256 };

typedef const struct tensor *ref;

struct example {
    ref (*build)(struct program *program, const ref *x, const struct example *example);
    struct dims shapes[INPUTS]; /* those that are left out are scalars */
    const char *text;
    int variant;
    unsigned axes;
};

static ref map(struct program *program, const ref *x, const struct example *example) {
    return op_map(program, example->text, x, INPUTS, NULL);
}

static ref product(struct program *program, const ref *x, const struct example *example) {
    return op_matmul(program, x[0], example->variant ? tensor_transpose(x[1]) : x[1], NULL, NULL);
}

static ref reduce(struct program *program, const ref *x, const struct example *example) {
    return op_reduce(program, example->variant, x[0], example->axes, example->axes == 2, NULL);
}

static ref softmax(struct program *program, const ref *x, const struct example *example) {
    return op_softmax(program, x[0], example->axes, example->variant, NULL);
}

static ref distance(struct program *program, const ref *x, const struct example *example) {
    return op_distance(program, example->variant, x[0], x[1], NULL);
}

static ref integers(ref like, const int32_t *values, uint64_t count) {
    return graph_add_constant(like->graph, IPUSIM_INT32, 1, &count, values, false, NULL);
}

static ref gather(struct program *program, const ref *x, const struct example *example) {
    return op_gather(program, x[0], integers(x[0], (int32_t[]){2, 0, 2, -1, 9}, 5), example->axes,
                     NULL);
}

static ref loss(struct program *program, const ref *x, const struct example *example) {
    ref targets = x[1]->rank ? x[1] : integers(x[0], (int32_t[]){2, 0, 7, 1}, 4);
    return op_loss(program, example->variant, x[0], targets, NULL);
}

static ref layer_norm(struct program *program, const ref *x, const struct example *example) {
    (void)example;
    ref mean = op_reduce(program, IPUSIM_REDUCE_MEAN, x[0], 2, true, NULL);
    ref centred = op_binary(program, IPUSIM_OP_SUB, x[0], mean, NULL);
    ref squares = op_unary(program, IPUSIM_OP_SQUARE, centred, NULL);
    ref variance = op_reduce(program, IPUSIM_REDUCE_MEAN, squares, 2, true, NULL);
    return op_map(program, "a * rsqrt(b + 1e-5) * c + d", (ref[]){centred, variance, x[1], x[2]}, 4,
                  NULL);
}

static ref joined(struct program *program, const ref *x, const struct example *example) {
    (void)example;
    ref backwards = tensor_stride(x[0], 1, 4, 3, -2);
    ref all = tensor_concat((ref[]){backwards, x[1], tensor_slice(x[0], 1, 1, 3)}, 3, 1);
    ref turned = tensor_reshape(tensor_transpose(all), 2, (uint64_t[]){7, 4});
    return op_unary(program, IPUSIM_OP_SQUARE, tensor_slice(turned, 1, 1, 4), NULL);
}

/* Windows of 2 by 3 that overlap, with a dilation and a stride. */
static ref windows(struct program *program, const ref *x, const struct example *example) {
    (void)example;
    ref patches = tensor_strided(x[0], 1, 4, (uint64_t[]){3, 2, 2, 3}, (int64_t[]){7, 2, 14, 1});
    return op_matmul(program, tensor_reshape(patches, 2, (uint64_t[]){6, 6}), x[1], NULL, NULL);
}

static ref view_of_product(struct program *program, const ref *x, const struct example *example) {
    ref whole = product(program, x, example);
    ref column = tensor_index(tensor_transpose(whole), 0, 1);
    return op_map(program, "a * b", (ref[]){tensor_transpose(whole), column}, 2, NULL);
}

static ref copies(struct program *program, const ref *x, const struct example *example) {
    (void)example;
    ref both = graph_add_variable(x[0]->graph, IPUSIM_FLOAT, 2, (uint64_t[]){2, 4}, "both");
    struct program *body = graph_add_program(x[0]->graph);
    tensor_map(both, 1);
    program_copy(body, op_unary(body, IPUSIM_OP_EXP, x[0], NULL), tensor_slice(both, 1, 0, 2));
    program_call(program, body);
    program_copy(program, x[1], tensor_slice(both, 1, 2, 4));
    return op_softmax(program, both, 1, false, NULL);
}

static ref second_order(struct program *program, const ref *x, const struct example *example) {
    ref first;
    op_gradients(program, map(program, x, example), NULL, x, 1, NULL, &first);
    return first;
}

/* Any strides, so that entries may repeat, overlap, interleave or run backwards. */
static ref random_view(ref x, uint64_t *state) {
    for (;;) {
        uint64_t shape[3];
        int64_t strides[3], low = 0, high = 0;
        for (int i = 0; i < 3; i++) {
            shape[i] = 1 + test_random(state) % 4;
            strides[i] = (int64_t)(test_random(state) % 15) - 7;
            *(strides[i] < 0 ? &low : &high) += strides[i] * (int64_t)(shape[i] - 1);
        }
        int64_t room = (int64_t)x->elements - (high - low);
        if (room > 0)
            return tensor_flatten(
                tensor_strided(x, test_random(state) % room - low, 3, shape, strides));
    }
}

static ref random_views(struct program *program, const ref *x, const struct example *example) {
    uint64_t state = (uint64_t)example->variant;
    ref first = random_view(x[0], &state), second = random_view(x[1], &state);
    ref all = tensor_concat((ref[]){first, second, x[0]}, 3, 0);
    ref squares = op_unary(program, IPUSIM_OP_SQUARE, random_view(all, &state), NULL);
    return tensor_concat((ref[]){random_view(squares, &state), squares, first}, 3, 0);
}

#define D(...)                                                                                     \
    {                                                                                              \
        COUNT_OF(((uint64_t[]){__VA_ARGS__})), { __VA_ARGS__ }                                     \
    }
#define MAP(formula)                                                                               \
    { map, {D(2, 3), D(3), D(2, 1)}, .text = (formula) }

static const struct example examples[] = {
    MAP("a + b - c"),
    MAP("-a * b / (c + 3)"),
    MAP("abs(a) + square(b) + relu(a) * c"),
    MAP("sqrt(a + 2) + rsqrt(b + 2) + reciprocal(c + 2)"),
    MAP("exp(a) * log(b + 2)"),
    MAP("sigmoid(a) + tanh(b) + erf(c)"),
    MAP("tanh(a * b)"),
    MAP("gelu(2 * a) + gelu_tanh(2 * b)"),
    MAP("pow(a + 2, b) + pow(c, 3)"),
    MAP("min(a, b) + 2 * max(a, c)"),
    MAP("leaky_relu(a, b)"),
    MAP("clip(a, b, c)"),
    MAP("select(a > b, a * c, b)"),
    MAP("a * (sign(a) + floor(b) + ceil(c) + round(a) + float32(int32(b)))"),
    MAP("tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(tanh(a))))))))))))))"
        " * sigmoid(gelu(gelu(gelu(gelu(gelu(gelu(gelu(b + 2) * c + 2)))))) - 3)"),
    {map, {D(5)}, .text = "a * b + c"},
    {second_order, {D(4), D(4)}, .text = "tanh(a * b)"},
    {product, .shapes = {D(3, 5), D(5, 4)}},
    {product, {D(2, 3, 5), D(4, 5)}, .variant = 1},
    {product, .shapes = {D(2, 1, 2, 3), D(3, 3, 2)}},
    {product, .shapes = {D(3), D(2, 3, 4)}},
    {product, .shapes = {D(2, 4, 3), D(3)}},
    {product, .shapes = {D(6), D(6)}},
    {view_of_product, .shapes = {D(3, 2), D(2, 5)}},
    {reduce, {D(2, 3, 4)}, .variant = IPUSIM_REDUCE_SUM, .axes = 5},
    {reduce, {D(2, 3, 4)}, .variant = IPUSIM_REDUCE_MEAN, .axes = 2},
    {reduce, {D(2, 3, 4)}, .variant = IPUSIM_REDUCE_MAX, .axes = 4},
    {reduce, {D(2, 3, 4)}, .variant = IPUSIM_REDUCE_MIN, .axes = 7},
    {softmax, {D(3, 5)}, .axes = 0},
    {softmax, {D(3, 5)}, .variant = 1, .axes = 1},
    {distance, {D(3, 4), D(4)}, .variant = IPUSIM_METRIC_DOT},
    {distance, {D(3, 4), D(4)}, .variant = IPUSIM_METRIC_L2},
    {distance, {D(3, 4), D(3, 4)}, .variant = IPUSIM_METRIC_SQUARED_L2},
    {distance, {D(3, 4), D(4)}, .variant = IPUSIM_METRIC_COSINE},
    {gather, {D(4, 3)}, .axes = 0},
    {gather, {D(2, 4, 2)}, .axes = 1},
    {loss, {D(4, 3)}, .variant = IPUSIM_LOSS_CROSS_ENTROPY},
    {loss, {D(4, 3), D(4, 3)}, .variant = IPUSIM_LOSS_CROSS_ENTROPY},
    {loss, {D(4, 3), D(4, 3)}, .variant = IPUSIM_LOSS_MEAN_SQUARED},
    {layer_norm, .shapes = {D(3, 6), D(6), D(6)}},
    {joined, .shapes = {D(4, 5), D(4, 2)}},
    {windows, .shapes = {D(5, 7), D(6, 2)}},
    {copies, .shapes = {D(2, 2), D(4)}},
};

struct trial {
    struct bench bench;
    ipusim_engine *engine;
    float inputs[INPUTS][MOST_ELEMENTS], seed[MOST_ELEMENTS];
    uint64_t sizes[INPUTS], results;
};

static const char *const names[] = {"a", "b", "c"};
static const float step = 1.0F / 256;

/* Distinct odd multiples of 1/64, so that no step crosses a kink. */
static void draw_inputs(struct trial *trial) {
    float pool[64];
    for (unsigned i = 0; i < COUNT_OF(pool); i++) {
        unsigned other = (unsigned)(test_random(&trial->bench.seed) % (i + 1));
        pool[i] = other < i ? pool[other] : 0;
        pool[other] = (float)(2 * (int)i - 63) / 64;
    }
    unsigned next = 0;
    for (int i = 0; i < INPUTS; i++)
        for (uint64_t k = 0; k < trial->sizes[i]; k++)
            trial->inputs[i][k] = pool[next++ % COUNT_OF(pool)];
}

/* Program 0 is the forward pass, and program 1 has the backward pass too. */
static void compile(struct trial *trial, const struct example *example) {
    struct graph *graph = graph_create(device_target(trial->bench.device));
    struct program *forward = graph_add_program(graph), *both = graph_add_program(graph);
    ref x[INPUTS], gradients[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        const struct dims *dims = &example->shapes[i];
        x[i] = graph_add_variable(graph, IPUSIM_FLOAT, dims->rank, dims->sizes, names[i]);
        trial->sizes[i] = x[i]->elements;
        tensor_map_linearly(x[i], 0, 0, 3 + i, 1);
        tensor_expose(x[i], names[i], IPUSIM_HOST_TO_DEVICE);
    }
    ref y = example->build(forward, x, example);
    ck_assert_msg(y, "%s", error_message(graph_error(graph)));
    trial->results = y->elements;
    for (uint64_t i = 0; i < y->elements; i++)
        trial->seed[i] = (float)(test_random(&trial->bench.seed) % 200) / 100 - 0.995F;
    tensor_expose(y, "y", IPUSIM_DEVICE_TO_HOST);
    program_sequence(both, forward, NULL);
    ref seed = graph_add_constant(graph, IPUSIM_FLOAT, y->rank, y->shape, trial->seed, false, NULL);
    if (op_gradients(both, y, seed, x, INPUTS, NULL, gradients))
        for (int i = 0; i < INPUTS; i++)
            tensor_expose(gradients[i], names[i], IPUSIM_DEVICE_TO_HOST);
    ipusim_executable *executable =
        graph_compile(graph, (const struct program *[]){forward, both}, 2, NULL);
    ck_assert_msg(executable, "%s", error_message(graph_error(graph)));
    ck_assert(engine_create(executable, &trial->engine, graph_error(graph)));
    graph_destroy(graph);
}

static void run(struct trial *trial, uint32_t program) {
    struct bench *bench = &trial->bench;
    for (int i = 0; i < INPUTS; i++)
        bench_ok(bench, ipusim_engine_write_tensor(trial->engine, names[i], trial->inputs[i],
                                                   4 * trial->sizes[i], &bench->error));
    bench_ok(bench, ipusim_engine_run(trial->engine, program, &bench->error));
}

static void read_floats(struct trial *trial, const char *name, float *values, uint64_t count) {
    bench_ok(&trial->bench, ipusim_engine_read_tensor(trial->engine, name, values, 4 * count,
                                                      &trial->bench.error));
}

static double objective(struct trial *trial, float *input, float change) {
    float y[MOST_ELEMENTS];
    *input += change;
    run(trial, 0);
    *input -= change;
    read_floats(trial, "y", y, trial->results);
    double sum = 0;
    for (uint64_t i = 0; i < trial->results; i++)
        sum += (double)y[i] * trial->seed[i];
    return sum;
}

static void compare_with_differences(const struct example *example) {
    struct trial trial = {0};
    struct bench *bench = &trial.bench;
    bench_open(bench, TILES);
    compile(&trial, example);
    draw_inputs(&trial);
    ipusim_engine_options options = {.size = sizeof options, .threads = 1};
    bench_ok(bench, ipusim_engine_load(trial.engine, bench->device, &options, &bench->error));
    run(&trial, 1);
    run(&trial, 1); /* nothing may be left over from the first */
    float gradients[INPUTS][MOST_ELEMENTS];
    double largest = 0;
    for (int i = 0; i < INPUTS; i++)
        read_floats(&trial, names[i], gradients[i], trial.sizes[i]);
    for (int i = 0; i < INPUTS; i++) {
        for (uint64_t k = 0; k < trial.sizes[i]; k++) {
            float *input = &trial.inputs[i][k];
            double slope =
                (objective(&trial, input, step) - objective(&trial, input, -step)) / (2 * step);
            ck_assert_msg(fabs(slope - gradients[i][k]) < 2e-4 * (1 + fabs(slope)),
                          "%s[%d]: %g, but the difference gives %g", names[i], (int)k,
                          gradients[i][k], slope);
            largest = fmax(largest, fabs(slope));
        }
    }
    ck_assert_double_gt(largest, 0.01);
    ipusim_release(trial.engine);
    bench_close(bench);
}

START_TEST(gradients_match_finite_differences) { compare_with_differences(&examples[_i]); }

START_TEST(so_do_those_of_random_views) {
    compare_with_differences(&(struct example){random_views, {D(24), D(9)}, .variant = _i});
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, so_do_those_of_random_views, 0, 40);
    tcase_add_loop_test(tests, gradients_match_finite_differences, 0, COUNT_OF(examples));
}
