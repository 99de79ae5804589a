/* What the tests of the public graph interface share. A failed call ends the test with its message.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "ipusim/engine.h"
#include "tests/support/testing.h"

/* The latest call's error: pass &failure, then OK or REFUSED looks at it. */
static _Thread_local ipusim_error *failure;

#define OK(call) check_ok(call, __LINE__)
#define REFUSED(call, class_name, words) check_refused(call, class_name, words, __LINE__)
#define SHAPE(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8

static inline void check_ok(ipusim_status status, int line) {
    if (status != IPUSIM_OK)
        ck_abort_msg("line %d: %s", line, ipusim_error_message(failure));
}

static inline void drop_failure(void) {
    ipusim_release(failure);
    failure = NULL;
}

static inline void check_refused(ipusim_status status, const char *class_name, const char *words,
                                 int line) {
    ck_assert_msg(status != IPUSIM_OK, "line %d: the call succeeded", line);
    ck_assert_msg(strcmp(ipusim_error_class(failure), class_name) == 0 &&
                      strstr(ipusim_error_message(failure), words),
                  "line %d: %s: %s", line, ipusim_error_class(failure),
                  ipusim_error_message(failure));
    drop_failure();
}

static inline int64_t failure_field(const char *name) {
    int64_t value = 0;
    ck_assert_msg(ipusim_error_field(failure, name, &value), "the error has no field '%s'", name);
    return value;
}

/* A device with a graph, a main program, and every handle that the test has made. */
struct fixture {
    ipusim_device *device;
    ipusim_graph *graph;
    ipusim_program *main;
    ipusim_engine *engine;
    void **handles;
    size_t handle_count;
};

static inline void *keep(struct fixture *fixture, void *handle) {
    fixture->handles = realloc(fixture->handles, ++fixture->handle_count * sizeof(void *));
    return fixture->handles[fixture->handle_count - 1] = handle;
}

static inline ipusim_program *new_program(struct fixture *fixture) {
    ipusim_program *program;
    OK(ipusim_program_create(fixture->graph, &program, &failure));
    return keep(fixture, program);
}

static inline struct fixture open_fixture_on(const char *profile, uint32_t tiles) {
    struct fixture fixture = {0};
    OK(ipusim_device_acquire(profile, tiles, &fixture.device, &failure));
    OK(ipusim_device_attach(keep(&fixture, fixture.device), &failure));
    OK(ipusim_graph_create(fixture.device, &fixture.graph, &failure));
    keep(&fixture, fixture.graph);
    fixture.main = new_program(&fixture);
    return fixture;
}

static inline struct fixture open_fixture(uint32_t tiles) { return open_fixture_on(NULL, tiles); }

static inline void close_fixture(struct fixture *fixture) {
    for (size_t i = 0; i < fixture->handle_count; i++)
        ipusim_release(fixture->handles[i]);
    free(fixture->handles);
}

enum { LINEARLY = -1, NOWHERE = -2 };

static inline ipusim_tensor *new_variable(struct fixture *fixture, const char *name,
                                          ipusim_type type, int tile, const uint64_t *shape,
                                          uint32_t rank) {
    ipusim_tensor *tensor;
    OK(ipusim_graph_add_variable(fixture->graph, type, shape, rank, name, &tensor, &failure));
    if (tile == LINEARLY)
        OK(ipusim_tensor_map_linearly(tensor, 1, 0, &failure));
    else if (tile != NOWHERE)
        OK(ipusim_tensor_set_tile(tensor, (uint32_t)tile, &failure));
    return keep(fixture, tensor);
}

/* The host reads and writes it under its name. */
static inline ipusim_tensor *new_host_variable(struct fixture *fixture, const char *name,
                                               ipusim_type type, int tile, const uint64_t *shape,
                                               uint32_t rank) {
    ipusim_tensor *tensor = new_variable(fixture, name, type, tile, shape, rank);
    OK(ipusim_tensor_create_host_read(tensor, name, &failure));
    OK(ipusim_tensor_create_host_write(tensor, name, &failure));
    return tensor;
}

static inline ipusim_tensor *slice(struct fixture *fixture, const ipusim_tensor *tensor,
                                   uint32_t dimension, uint64_t begin, uint64_t end) {
    ipusim_tensor *view;
    OK(ipusim_tensor_slice(tensor, dimension, begin, end, 1, &view, &failure));
    return keep(fixture, view);
}

static inline ipusim_stream *new_fifo(struct fixture *fixture, const char *name,
                                      ipusim_direction direction, uint64_t elements) {
    ipusim_stream *stream;
    OK(ipusim_graph_add_fifo(fixture->graph, name, direction, IPUSIM_INT32, elements, &stream,
                             &failure));
    return keep(fixture, stream);
}

static inline ipusim_compute_set *new_set(struct fixture *fixture, ipusim_program *program,
                                          const char *name) {
    ipusim_compute_set *set;
    OK(ipusim_graph_add_compute_set(fixture->graph, name, &set, &failure));
    OK(ipusim_program_execute(program, set, &failure));
    return keep(fixture, set);
}

static inline ipusim_vertex *new_vertex(struct fixture *fixture, ipusim_compute_set *set,
                                        const char *codelet, uint32_t tile) {
    ipusim_vertex *vertex;
    OK(ipusim_compute_set_add_vertex(set, codelet, tile, &vertex, &failure));
    return keep(fixture, vertex);
}

/* Declares "Add", which sets y[i] = x[i] + step, and "Spin", which never ends. */
static inline void declare_codelets(struct fixture *fixture) {
    static const char source[] = ".text\n.worker\n.globl Add\n.globl Spin\n"
                                 "Add:  ld32 $m0, $mvertex_base, $mzero, 0\n"
                                 "      ld32 $m1, $mvertex_base, $mzero, 1\n"
                                 "      ld32 $m2, $mvertex_base, $mzero, 2\n"
                                 "      ld32 $m3, $mvertex_base, $mzero, 3\n"
                                 "      bri 2f\n"
                                 "1:    ld32step $m4, $mzero, $m0+=, 1\n"
                                 "      add $m4, $m4, $m3\n"
                                 "      st32step $m4, $mzero, $m2+=, 1\n"
                                 "2:    brnzdec $m1, 1b\n"
                                 "      exitz $mzero\n"
                                 "Spin: bri Spin\n";
    OK(ipusim_graph_add_codelet_source(fixture->graph, "test.s", source, &failure));
    OK(ipusim_graph_declare_codelet(fixture->graph, "Add", IPUSIM_WORKER_VERTEX, NULL,
                                    "in int32 x[]; out int32 y[] pointer; int32 step", &failure));
    OK(ipusim_graph_declare_codelet(fixture->graph, "Spin", IPUSIM_WORKER_VERTEX, NULL, "",
                                    &failure));
}

static inline void add_vertex(struct fixture *fixture, ipusim_compute_set *set, uint32_t tile,
                              const ipusim_tensor *x, int32_t step, const ipusim_tensor *y) {
    ipusim_vertex *vertex = new_vertex(fixture, set, "Add", tile);
    OK(ipusim_vertex_connect(vertex, "x", x, &failure));
    OK(ipusim_vertex_connect(vertex, "y", y, &failure));
    OK(ipusim_vertex_set_value(vertex, "step", &step, sizeof step, &failure));
}

static inline ipusim_status try_compile(struct fixture *fixture,
                                        const ipusim_compile_options *options) {
    ipusim_status status = ipusim_engine_compile(fixture->graph, &fixture->main, 1, options,
                                                 &fixture->engine, &failure);
    keep(fixture, fixture->engine);
    return status;
}

static inline void load(struct fixture *fixture) {
    ipusim_engine_options options = {.size = sizeof options, .threads = 1};
    OK(ipusim_engine_load(fixture->engine, fixture->device, &options, &failure));
}

static inline void compile_and_load(struct fixture *fixture) {
    OK(try_compile(fixture, NULL));
    load(fixture);
}

static inline uint64_t query(const struct fixture *fixture, const char *name) {
    uint64_t value;
    OK(ipusim_engine_query(fixture->engine, name, &value, &failure));
    return value;
}

static inline int32_t read_scalar(const struct fixture *fixture, const char *name) {
    int32_t value;
    OK(ipusim_engine_read_tensor(fixture->engine, name, &value, sizeof value, &failure));
    return value;
}
