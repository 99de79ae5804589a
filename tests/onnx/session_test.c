/* Inference sessions through the public interface. */
#include "ipusim/onnx.h"
#include "src/frontends/onnx/model.h"
#include "tests/graph/fixture.h"

static void put_field(struct buffer *message, char number, const void *data, size_t size) {
    char head[] = {(char)(number << 3 | 2), (char)(size | 0x80), (char)(size >> 7)};
    buffer_append(message, head, sizeof head);
    buffer_append(message, data, size);
}

#define PUT(message, number, literal) put_field(message, number, literal, sizeof(literal) - 1)

/* y = Reshape(OPERATOR(x, w), s), where x is float32[n, 2], w is {2, 0.5} and s is int64[2]. */
static ipusim_model *make_model(const char *operator_name) {
    struct buffer node = {0}, graph = {0}, file = {0};
    PUT(&node, 1, "x");
    PUT(&node, 1, "w");
    PUT(&node, 2, "p");
    put_field(&node, 4, operator_name, strlen(operator_name));
    put_field(&graph, 1, node.data, node.size);
    PUT(&graph, 1, "\n\1p\n\1s\22\1y\42\7Reshape");
    PUT(&graph, 5, "\10\2\20\1\102\1w\42\10\0\0\0\100\0\0\0\77");
    PUT(&graph, 11, "\n\1x\22\17\n\15\10\1\22\11\n\3\22\1n\n\2\10\2");
    PUT(&graph, 11, "\n\1s\22\12\n\10\10\7\22\4\n\2\10\2");
    PUT(&graph, 12, "\n\1y");
    put_field(&file, 7, graph.data, graph.size);
    PUT(&file, 8, "\20\21");
    ipusim_model *model;
    OK(ipusim_model_from_bytes(file.data, file.size, &model, &failure));
    buffer_free(&node);
    buffer_free(&graph);
    buffer_free(&file);
    return model;
}

static ipusim_device *attach_device(void) {
    ipusim_device *device;
    OK(ipusim_device_acquire(NULL, 4, &device, &failure));
    OK(ipusim_device_attach(device, &failure));
    return device;
}

static ipusim_session *open_session(ipusim_model *model, ipusim_device *device, uint32_t flags) {
    ipusim_session *session;
    ipusim_session_options options = {.size = sizeof options, .flags = flags};
    OK(ipusim_session_create(model, device, &options, &session, &failure));
    return session;
}

static void write_inputs(ipusim_session *session, const float *x, uint64_t rows, int64_t height) {
    OK(ipusim_session_write(session, "x", "float32", SHAPE(rows, 2), x, rows * 8, &failure));
    OK(ipusim_session_write(session, "s", "int64", SHAPE(2), (int64_t[]){height, -1}, 16,
                            &failure));
}

static void check_run(ipusim_session *session, uint64_t height, uint64_t width, const float *y) {
    const char *dtype;
    uint32_t rank;
    uint64_t shape[IPUSIM_MAX_RANK], bytes;
    float actual[8];
    OK(ipusim_session_run(session, &failure));
    OK(ipusim_session_output(session, "y", &dtype, &rank, shape, &bytes, &failure));
    ck_assert_str_eq(dtype, "float32");
    ck_assert(rank == 2 && shape[0] == height && shape[1] == width && bytes == 4 * height * width);
    OK(ipusim_session_read(session, "y", actual, bytes, &failure));
    ck_assert_mem_eq(actual, y, bytes);
}

static ipusim_engine *prepare(ipusim_session *session) {
    ipusim_engine *engine;
    OK(ipusim_session_prepare(session, &engine, &failure));
    return engine;
}

START_TEST(a_model_says_what_it_declares) {
    ipusim_model *model = make_model("Mul");
    const char *dtype;
    int32_t rank;
    int64_t shape[IPUSIM_MAX_RANK];
    ck_assert_str_eq(ipusim_model_tensor_name(model, IPUSIM_TENSOR_INPUT, 1), "s");
    ck_assert_ptr_null(ipusim_model_tensor_name(model, IPUSIM_TENSOR_OUTPUT, 1));
    OK(ipusim_model_tensor(model, IPUSIM_TENSOR_INPUT, "x", &dtype, &rank, shape, &failure));
    ck_assert(strcmp(dtype, "float32") == 0 && rank == 2 && shape[0] == -1 && shape[1] == 2);
    OK(ipusim_model_tensor(model, IPUSIM_TENSOR_OUTPUT, "y", NULL, &rank, NULL, &failure));
    ck_assert_int_eq(rank, -1);
    REFUSED(ipusim_model_tensor(model, IPUSIM_TENSOR_OUTPUT, "x", NULL, NULL, NULL, &failure),
            "invalid_argument", "no output 'x'");
    ipusim_release(model);
    REFUSED(ipusim_model_from_bytes("\7", 1, &model, &failure), "invalid_input", "not a valid");
    ck_assert_ptr_null(model);
    REFUSED(ipusim_model_open("missing.onnx", &model, &failure), "io_error", "missing.onnx");
}
END_TEST

START_TEST(a_session_compiles_again_only_for_new_shapes) {
    ipusim_model *model = make_model("Mul");
    ipusim_device *device = attach_device();
    ipusim_session *session = open_session(model, device, 0);
    ipusim_release(model);
    ipusim_release(device);
    write_inputs(session, (float[]){1, 2, 3, 4}, 2, 4);
    check_run(session, 4, 1, (float[]){2, 1, 6, 2});
    ipusim_engine *first = prepare(session);
    uint64_t cycles;
    OK(ipusim_engine_query(first, "cycles", &cycles, &failure));
    ck_assert_uint_gt(cycles, 0);

    write_inputs(session, (float[]){5, 6, 7, 8}, 2, 4);
    check_run(session, 4, 1, (float[]){10, 3, 14, 4});
    ipusim_engine *second = prepare(session);
    ck_assert_ptr_eq(first, second);
    write_inputs(session, (float[]){5, 6, 7, 8}, 2, 1);
    check_run(session, 1, 4, (float[]){10, 3, 14, 4});
    write_inputs(session, (float[]){5, 6}, 1, 1);
    check_run(session, 1, 2, (float[]){10, 3});
    ipusim_release(session);
    ipusim_release(first);
    ipusim_release(second);
}
END_TEST

START_TEST(sessions_take_turns_on_a_device) {
    ipusim_model *model = make_model("Add");
    ipusim_device *device = attach_device();
    ipusim_session *exact = open_session(model, device, 0);
    ipusim_session *half = open_session(model, device, IPUSIM_LOAD_HALF);
    write_inputs(exact, (float[]){1, 2048}, 1, 1);
    write_inputs(half, (float[]){1, 2048}, 1, 1);
    check_run(exact, 1, 2, (float[]){3, 2048.5F});
    check_run(half, 1, 2, (float[]){3, 2048});
    check_run(exact, 1, 2, (float[]){3, 2048.5F});
    ipusim_release(exact);
    ipusim_release(half);
    ipusim_release(model);
    ipusim_release(device);
}
END_TEST

START_TEST(mistakes_leave_a_session_usable) {
    ipusim_model *model = make_model("Mul"), *unsupported = make_model("Det");
    ipusim_device *device = attach_device();
    ipusim_session *session;
    float x[] = {1, 2, 3};
    REFUSED(ipusim_session_create(unsupported, device, NULL, &session, &failure),
            "unsupported_operator", "Det: 1 node");
    session = open_session(model, device, 0);
    REFUSED(ipusim_session_run(session, &failure), "input_mismatch", "'x' is float32[n, 2]");
    REFUSED(ipusim_session_read(session, "y", x, 8, &failure), "invalid_argument",
            "no finished run");
    REFUSED(ipusim_session_output(session, "y", NULL, NULL, NULL, NULL, &failure),
            "invalid_argument", "not been prepared");
    REFUSED(ipusim_session_write(session, "x", "float32", SHAPE(1, 3), x, 12, &failure),
            "input_mismatch", "was given float32[1, 3]");
    REFUSED(ipusim_session_write(session, "x", "float32", SHAPE(1, 2), x, 12, &failure),
            "invalid_argument", "12 bytes");
    REFUSED(ipusim_session_write(session, "z", "float32", SHAPE(1, 2), x, 8, &failure),
            "invalid_input", "no input 'z'");
    REFUSED(ipusim_session_write_file(session, "x", "missing.pb", &failure), "io_error", "missing");
    write_inputs(session, x, 1, 3);
    REFUSED(ipusim_session_run(session, &failure), "invalid_model", "reshaped to [3, -1]");
    write_inputs(session, x, 1, 2);
    check_run(session, 2, 1, (float[]){2, 1});
    ipusim_release(session);
    ipusim_release(model);
    ipusim_release(unsupported);
    ipusim_release(device);
}
END_TEST

START_TEST(new_weights_are_written_back) {
    ipusim_model *model = make_model("Mul"), *written;
    struct onnx_array weights = {"w", {IPUSIM_FLOAT, {1, {2}}}, .data = (float[]){3, -1}};
    struct buffer file = {0};
    struct error error = {0};
    ck_assert(onnx_model_write(model, &weights, 1, &file, &error));
    OK(ipusim_model_from_bytes(file.data, file.size, &written, &failure));
    ipusim_device *device = attach_device();
    ipusim_session *session = open_session(written, device, 0);
    write_inputs(session, (float[]){2, 5}, 1, 1);
    check_run(session, 1, 2, (float[]){6, -5});

    weights.type.shape.sizes[0] = 1;
    ck_assert(!onnx_model_write(model, &weights, 1, &file, &error));
    error_clear(&error);
    buffer_free(&file);
    ipusim_release(session);
    ipusim_release(device);
    ipusim_release(written);
    ipusim_release(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_model_says_what_it_declares);
    tcase_add_test(tests, a_session_compiles_again_only_for_new_shapes);
    tcase_add_test(tests, sessions_take_turns_on_a_device);
    tcase_add_test(tests, mistakes_leave_a_session_usable);
    tcase_add_test(tests, new_weights_are_written_back);
}
