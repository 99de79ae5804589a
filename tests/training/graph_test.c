/* Gradients, losses and optimisers as the public ABI gives them, and what it refuses. */
#include "ipusim/training.h"
#include "tests/ops/bench.h"

static ipusim_tensor *kept(struct bench *bench, ipusim_tensor *tensor) {
    *ARRAY_PUSH(bench->handles) = tensor;
    return tensor;
}

static ipusim_tensor *map(struct bench *bench, ipusim_program *program, const char *text,
                          ipusim_tensor *a, ipusim_tensor *b) {
    ipusim_tensor *result;
    bench_ok(bench, ipusim_op_map(program, text, (ipusim_tensor *[]){a, b}, b ? 2 : 1, text,
                                  &result, &bench->error));
    return kept(bench, result);
}

static ipusim_status differentiate(struct bench *bench, ipusim_tensor *loss, ipusim_tensor *x,
                                   ipusim_tensor **gradient) {
    return ipusim_op_gradients(bench->program, loss, NULL, &x, 1, NULL, gradient, &bench->error);
}

static void check_refused(struct bench *bench, ipusim_tensor *loss, ipusim_tensor *x,
                          const char *words) {
    ipusim_tensor *gradient = x;
    bench_refused(bench, differentiate(bench, loss, x, &gradient), words);
    ck_assert_ptr_null(gradient);
}

START_TEST(an_intermediate_result_has_a_gradient_and_a_stopped_one_passes_none) {
    struct bench bench;
    bench_open(&bench, 4);
    struct sample x = bench_random(&bench, IPUSIM_FLOAT, DIMS(9), -1, 1);
    struct sample unused = bench_random(&bench, IPUSIM_HALF, DIMS(3), -1, 1);
    ipusim_tensor *hidden = map(&bench, bench.program, "3 * a", x.tensor, NULL), *stopped,
                  *found[3];
    bench_ok(&bench, ipusim_op_stop_gradient(bench.program, hidden, NULL, &stopped, &bench.error));
    ipusim_tensor *loss = map(&bench, bench.program, "a * b", hidden, kept(&bench, stopped));
    bench_ok(&bench, ipusim_op_gradients(bench.program, loss, NULL,
                                         (ipusim_tensor *[]){x.tensor, hidden, unused.tensor}, 3,
                                         NULL, found, &bench.error));
    for (int i = 0; i < 3; i++) {
        struct sample expected = i < 2 ? bench_sample(&bench, IPUSIM_FLOAT, x.dims)
                                       : bench_sample(&bench, IPUSIM_HALF, unused.dims);
        for (uint64_t k = 0; i < 2 && k < x.count; k++)
            expected.values[k] = (i ? 3 : 9) * x.values[k];
        expected.tensor = found[i];
        bench_expect(&bench, expected, 1e-6, 0, "gradient %d", i);
    }
    bench.checked = true;
    bench_close(&bench);
}

START_TEST(half_weights_take_a_step_at_a_rate_from_a_tensor) {
    struct bench bench;
    bench_open(&bench, 4);
    struct sample x = bench_random(&bench, IPUSIM_HALF, DIMS(5, 7), -1, 1);
    struct sample w = bench_random(&bench, IPUSIM_HALF, DIMS(7), -1, 1);
    struct sample t = bench_random(&bench, IPUSIM_FLOAT, DIMS(5), -1, 1);
    struct sample rate = bench_random(&bench, IPUSIM_FLOAT, SCALAR, 0.2, 0.3);
    ipusim_tensor *y, *loss, *gradient;
    ipusim_matmul_options product = {.size = sizeof product, .float_result = 1};
    bench_ok(&bench,
             ipusim_op_matmul(bench.program, x.tensor, w.tensor, &product, NULL, &y, &bench.error));
    bench_ok(&bench, ipusim_op_loss(bench.program, IPUSIM_LOSS_MEAN_SQUARED, kept(&bench, y),
                                    t.tensor, NULL, &loss, &bench.error));
    bench_ok(&bench, differentiate(&bench, kept(&bench, loss), w.tensor, &gradient));
    kept(&bench, gradient);
    bench_ok(&bench, ipusim_op_optimise(bench.program, NULL, rate.tensor, &w.tensor, &gradient, 1,
                                        NULL, &bench.error));

    struct sample expected = bench_sample(&bench, IPUSIM_HALF, w.dims);
    memcpy(expected.values, w.values, w.count * sizeof *w.values);
    for (int row = 0; row < 5; row++) {
        double miss = -t.values[row];
        for (int k = 0; k < 7; k++)
            miss += x.values[7 * row + k] * w.values[k];
        for (int k = 0; k < 7; k++)
            expected.values[k] -= rate.values[0] * 2 * miss * x.values[7 * row + k] / 5;
    }
    bench_ok(&bench,
             ipusim_tensor_reshape(w.tensor, w.dims.sizes, 1, &expected.tensor, &bench.error));
    bench_expect(&bench, expected, 1e-3, 1e-3, "weights");
    bench.checked = true;
    bench_close(&bench);
}

START_TEST(the_optimiser_keeps_its_state_round_a_loop) {
    struct bench bench;
    bench_open(&bench, 2);
    struct sample w = bench_random(&bench, IPUSIM_FLOAT, DIMS(6), -1, 1);
    ipusim_program *body;
    ipusim_tensor *gradient;
    ipusim_optimiser_options options = {sizeof options, .learning_rate = 0.1, .momentum = 0.5};
    bench_ok(&bench, ipusim_program_create(bench.graph, &body, &bench.error));
    ipusim_tensor *loss = map(&bench, body, "square(a)", w.tensor, NULL);
    bench_ok(&bench,
             ipusim_op_gradients(body, loss, NULL, &w.tensor, 1, NULL, &gradient, &bench.error));
    bench_ok(&bench,
             ipusim_op_optimise(body, &options, NULL, &w.tensor, &gradient, 1, NULL, &bench.error));
    bench_ok(&bench, ipusim_program_repeat(bench.program, 5, body, &bench.error));
    ipusim_release(body);
    ipusim_release(gradient);
    for (uint64_t i = 0; i < w.count; i++) {
        double velocity = 0;
        for (int step = 0; step < 5; step++) {
            velocity = 0.5 * velocity + 2 * w.values[i];
            w.values[i] -= 0.1 * velocity;
        }
    }
    bench_ok(&bench, ipusim_tensor_reshape(w.tensor, w.dims.sizes, 1, &w.tensor, &bench.error));
    bench_expect(&bench, w, 0, 1e-6, "weights");
    bench.checked = true;
    bench_close(&bench);
}

START_TEST(views_that_nest_too_deep_are_refused) {
    struct bench bench;
    bench_open(&bench, 2);
    ipusim_tensor *x = bench_random(&bench, IPUSIM_FLOAT, DIMS(1), -1, 1).tensor, *chain = x;
    for (int i = 0; i < 1001; i++) {
        bench_ok(&bench,
                 ipusim_tensor_concat((ipusim_tensor *[]){chain, x}, 2, 0, &chain, &bench.error));
        kept(&bench, chain);
    }
    check_refused(&bench, chain, x, "more than 1000 deep");
    bench_close(&bench);
}

START_TEST(steps_without_a_gradient_are_refused_by_name) {
    struct bench bench;
    bench_open(&bench, 2);
    ipusim_tensor *x = bench_random(&bench, IPUSIM_FLOAT, DIMS(4), -1, 1).tensor;
    ipusim_tensor *y = bench_random(&bench, IPUSIM_FLOAT, DIMS(4), -1, 1).tensor;
    ipusim_compute_set *set;
    ipusim_vertex *vertex;
    bench_ok(&bench, ipusim_graph_add_codelet_source(
                         bench.graph, "own.s", ".global Own\nOwn: exitz $mzero\n", &bench.error));
    bench_ok(&bench, ipusim_graph_declare_codelet(bench.graph, "Own", IPUSIM_WORKER_VERTEX, NULL,
                                                  "in float x[]; out float y[]", &bench.error));
    bench_ok(&bench, ipusim_graph_add_compute_set(bench.graph, "custom", &set, &bench.error));
    bench_ok(&bench, ipusim_compute_set_add_vertex(set, "Own", 0, &vertex, &bench.error));
    bench_ok(&bench, ipusim_vertex_connect(vertex, "x", x, &bench.error));
    bench_ok(&bench, ipusim_vertex_connect(vertex, "y", y, &bench.error));
    bench_ok(&bench, ipusim_program_execute(bench.program, set, &bench.error));
    ipusim_tensor *loss = map(&bench, bench.program, "a * b", x, y), *gradient;
    check_refused(&bench, loss, x, "'custom' is a compute set, which has no gradient");
    bench_ok(&bench, differentiate(&bench, loss, y, &gradient)); /* it is not in the way of this */
    kept(&bench, gradient);

    ipusim_program *body, *loop;
    bench_ok(&bench, ipusim_program_create(bench.graph, &body, &bench.error));
    bench_ok(&bench, ipusim_program_create(bench.graph, &loop, &bench.error));
    loss = map(&bench, body, "exp(a)", x, NULL);
    check_refused(&bench, loss, x, "do not make 'exp(a)' depend on any");
    bench_ok(&bench, ipusim_program_repeat(loop, 2, body, &bench.error));
    bench_ok(&bench, ipusim_program_sequence(bench.program, loop, "twice", &bench.error));
    check_refused(&bench, loss, x, "'twice' is a loop");
    check_refused(&bench, map(&bench, bench.program, "int32(a)", x, NULL), x,
                  "is int32, which has no");
    void *handles[] = {set, vertex, body, loop};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        ipusim_release(handles[i]);
    bench_close(&bench);
}

START_TEST(values_that_are_overwritten_are_refused) {
    struct bench bench;
    bench_open(&bench, 2);
    ipusim_tensor *x = bench_random(&bench, IPUSIM_FLOAT, DIMS(4), -1, 1).tensor;
    ipusim_tensor *y = bench_random(&bench, IPUSIM_FLOAT, DIMS(4), -1, 1).tensor;
    ipusim_tensor *loss = map(&bench, bench.program, "a * b", x, y);
    bench_ok(&bench, ipusim_program_copy(bench.program, x, y, &bench.error));
    check_refused(&bench, loss, x, "'a * b' has no gradient: it reads 'input', which 'copy to");
    loss = map(&bench, bench.program, "exp(a)", x, NULL);
    bench_ok(&bench, ipusim_program_copy(bench.program, x, loss, &bench.error));
    check_refused(&bench, loss, x, "it writes 'exp(a)', which 'copy to exp(a)' then overwrites");
    bench_close(&bench);
}

START_TEST(bad_losses_and_updates_are_refused) {
    struct bench bench;
    bench_open(&bench, 2);
    ipusim_tensor *x = bench_random(&bench, IPUSIM_FLOAT, DIMS(4, 1), -1, 1).tensor, *result;
    ipusim_tensor *row = bench_random(&bench, IPUSIM_FLOAT, DIMS(4), -1, 1).tensor;
    ipusim_tensor *labels = bench_random(&bench, IPUSIM_INT32, DIMS(3), 0, 1).tensor;
    const struct {
        ipusim_loss loss;
        ipusim_tensor *prediction, *targets;
        const char *words;
    } losses[] = {{IPUSIM_LOSS_MEAN_SQUARED, x, row, "needs values of shape [4, 1]"},
                  {IPUSIM_LOSS_CROSS_ENTROPY, x, labels, "needs labels of shape [4]"},
                  {IPUSIM_LOSS_CROSS_ENTROPY, labels, labels, "which is int32[3]"},
                  {7, x, x, "7 is not a loss"}};
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        bench_refused(&bench,
                      ipusim_op_loss(bench.program, losses[i].loss, losses[i].prediction,
                                     losses[i].targets, NULL, &result, &bench.error),
                      losses[i].words);
    struct {
        ipusim_optimiser_options options;
        ipusim_tensor *rate, *weights[2], *gradients[2];
        const char *words;
    } updates[] = {
        {{.optimiser = 3}, NULL, {x, row}, {x, row}, "3 is not an optimiser"},
        {{.momentum = 1}, NULL, {x, row}, {x, row}, "less than 1"},
        {{.learning_rate = NAN}, NULL, {x, row}, {x, row}, "the learning rate must be"},
        {{.beta1 = 0.5}, NULL, {x, row}, {x, row}, "beta1 is an option of Adam"},
        {{0}, row, {x, row}, {x, row}, "must be one float"},
        {{0}, NULL, {x, row}, {row, x}, "but its gradient is float32[4]"},
        {{0}, NULL, {x, labels}, {x, labels}, "cannot be trained"},
        {{0}, NULL, {x, x}, {x, x}, "share elements"},
        {{0}, NULL, {x, NULL}, {x, x}, "null"},
    };
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        updates[i].options.size = sizeof updates[i].options;
        bench_refused(&bench,
                      ipusim_op_optimise(bench.program, &updates[i].options, updates[i].rate,
                                         updates[i].weights, updates[i].gradients, 2, NULL,
                                         &bench.error),
                      updates[i].words);
    }
    bench_close(&bench);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_intermediate_result_has_a_gradient_and_a_stopped_one_passes_none);
    tcase_add_test(tests, half_weights_take_a_step_at_a_rate_from_a_tensor);
    tcase_add_test(tests, the_optimiser_keeps_its_state_round_a_loop);
    tcase_add_test(tests, views_that_nest_too_deep_are_refused);
    tcase_add_test(tests, steps_without_a_gradient_are_refused_by_name);
    tcase_add_test(tests, values_that_are_overwritten_are_refused);
    tcase_add_test(tests, bad_losses_and_updates_are_refused);
}
