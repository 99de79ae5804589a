/* The public functions for codelets, vertices, streams and programs. */
#include "src/api/graph.h"
#include "src/graph/model.h"
#include "src/support/handle.h"
#include "src/toolchain/source_options.h"

ipusim_status ipusim_graph_add_codelets(ipusim_graph *graph, const char *path,
                                        ipusim_error **error) {
    struct graph_call call = {0};
    if (call_graph(&call, graph) && call_require(&call, path, "the path"))
        graph_add_codelet_file(call.graph, path);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_add_codelet_source(ipusim_graph *graph, const char *name,
                                              const char *text, ipusim_error **error) {
    struct graph_call call = {0};
    if (call_graph(&call, graph) && call_require(&call, text, "the text"))
        graph_add_codelet_text(call.graph, name ? name : "codelet.s", text);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_add_codelets_with(ipusim_graph *graph, const char *name,
                                             const char *text, uint64_t size,
                                             const ipusim_source_options *options,
                                             ipusim_text **warnings, ipusim_error **error) {
    struct graph_call call = {0};
    struct sim_target unused_target;
    struct assembler_options ours;
    struct buffer borrowed = {.data = (char *)text, .size = size}, messages = {0};
    uint32_t unused_flags;
    if (warnings)
        *warnings = NULL;
    if (!call_graph(&call, graph) || !call_require(&call, name, "the name") ||
        !source_options_read(options, &unused_target, &ours, &unused_flags, &call.error))
        return call_end(&call, error);
    ours.warnings = &messages;
    graph_add_codelets(call.graph, name, text ? &borrowed : NULL, ours);
    if (warnings && graph_ok(call.graph))
        (void)text_publish(&messages, warnings, &call.error);
    buffer_free(&messages);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_declare_codelet(ipusim_graph *graph, const char *name,
                                           ipusim_vertex_kind kind, const char *entry,
                                           const char *fields, ipusim_error **error) {
    struct graph_call call = {0};
    if (call_graph(&call, graph) && call_require(&call, name, "the codelet's name"))
        graph_declare_codelet(call.graph, name, kind, entry, fields);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_add_compute_set(ipusim_graph *graph, const char *name,
                                           ipusim_compute_set **set, ipusim_error **error) {
    struct graph_call call = {0};
    call_give_compute_set(&call, graph_add_compute_set(call_graph(&call, graph), name), set);
    return call_end(&call, error);
}

ipusim_status ipusim_compute_set_add_vertex(ipusim_compute_set *set, const char *codelet,
                                            uint32_t tile, ipusim_vertex **vertex,
                                            ipusim_error **error) {
    struct graph_call call = {0};
    struct compute_set *inner = call_compute_set(&call, set);
    bool ok = inner && call_require(&call, codelet, "the codelet's name") && vertex;
    call_give_vertex(&call, ok ? graph_add_named_vertex(inner, codelet, tile) : NULL, vertex);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_add_fifo(ipusim_graph *graph, const char *name,
                                    ipusim_direction direction, ipusim_type type, uint64_t elements,
                                    ipusim_stream **stream, ipusim_error **error) {
    struct graph_call call = {0};
    struct graph *inner = call_graph(&call, graph);
    call_give_stream(&call, stream ? graph_add_fifo(inner, name, direction, type, elements) : NULL,
                     stream);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_add_remote_buffer(ipusim_graph *graph, const char *name,
                                             ipusim_type type, uint64_t elements, uint64_t repeats,
                                             ipusim_stream **stream, ipusim_error **error) {
    struct graph_call call = {0};
    struct graph *inner = call_graph(&call, graph);
    call_give_stream(&call,
                     stream ? graph_add_remote_buffer(inner, name, type, elements, repeats) : NULL,
                     stream);
    return call_end(&call, error);
}

ipusim_status ipusim_program_create(ipusim_graph *graph, ipusim_program **program,
                                    ipusim_error **error) {
    struct graph_call call = {0};
    call_give_program(&call, graph_add_program(call_graph(&call, graph)), program);
    return call_end(&call, error);
}

static const struct program *optional_program(struct graph_call *call,
                                              const ipusim_program *program) {
    return program ? call_program(call, program) : NULL;
}

static const struct tensor *optional_tensor(struct graph_call *call, const ipusim_tensor *tensor) {
    return tensor ? call_tensor(call, tensor) : NULL;
}

ipusim_status ipusim_program_sequence(ipusim_program *program, const ipusim_program *body,
                                      const char *name, ipusim_error **error) {
    struct graph_call call = {0};
    const struct program *steps = call_program(&call, body);
    program_sequence(call_program(&call, program), steps, name);
    return call_end(&call, error);
}

ipusim_status ipusim_program_execute(ipusim_program *program, const ipusim_compute_set *set,
                                     ipusim_error **error) {
    struct graph_call call = {0};
    const struct compute_set *inner = call_compute_set(&call, set);
    program_execute(call_program(&call, program), inner);
    return call_end(&call, error);
}

ipusim_status ipusim_program_copy(ipusim_program *program, const ipusim_tensor *from,
                                  const ipusim_tensor *to, ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *source = call_tensor(&call, from), *destination = call_tensor(&call, to);
    program_copy(call_program(&call, program), source, destination);
    return call_end(&call, error);
}

ipusim_status ipusim_program_copy_in(ipusim_program *program, const ipusim_stream *from,
                                     const ipusim_tensor *to, const ipusim_tensor *index,
                                     ipusim_error **error) {
    struct graph_call call = {0};
    const struct stream *stream = call_stream(&call, from);
    const struct tensor *tensor = call_tensor(&call, to), *repeat = optional_tensor(&call, index);
    program_copy_in(call_program(&call, program), stream, tensor, repeat);
    return call_end(&call, error);
}

ipusim_status ipusim_program_copy_out(ipusim_program *program, const ipusim_tensor *from,
                                      const ipusim_stream *to, const ipusim_tensor *index,
                                      ipusim_error **error) {
    struct graph_call call = {0};
    const struct stream *stream = call_stream(&call, to);
    const struct tensor *tensor = call_tensor(&call, from), *repeat = optional_tensor(&call, index);
    program_copy_out(call_program(&call, program), tensor, stream, repeat);
    return call_end(&call, error);
}

ipusim_status ipusim_program_repeat(ipusim_program *program, uint32_t count,
                                    const ipusim_program *body, ipusim_error **error) {
    struct graph_call call = {0};
    const struct program *steps = call_program(&call, body);
    program_repeat(call_program(&call, program), count, steps);
    return call_end(&call, error);
}

ipusim_status ipusim_program_repeat_while(ipusim_program *program, const ipusim_program *condition,
                                          const ipusim_tensor *predicate,
                                          const ipusim_program *body, ipusim_error **error) {
    struct graph_call call = {0};
    const struct program *first = optional_program(&call, condition),
                         *steps = call_program(&call, body);
    const struct tensor *test = call_tensor(&call, predicate);
    program_repeat_while(call_program(&call, program), first, test, steps);
    return call_end(&call, error);
}

ipusim_status ipusim_program_if(ipusim_program *program, const ipusim_tensor *predicate,
                                const ipusim_program *then_body, const ipusim_program *else_body,
                                ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *test = call_tensor(&call, predicate);
    const struct program *when_true = optional_program(&call, then_body);
    const struct program *when_false = optional_program(&call, else_body);
    program_if(call_program(&call, program), test, when_true, when_false);
    return call_end(&call, error);
}

ipusim_status ipusim_program_call(ipusim_program *program, const ipusim_program *body,
                                  ipusim_error **error) {
    struct graph_call call = {0};
    const struct program *steps = call_program(&call, body);
    program_call(call_program(&call, program), steps);
    return call_end(&call, error);
}

ipusim_status ipusim_program_sync(ipusim_program *program, ipusim_sync kind, ipusim_error **error) {
    struct graph_call call = {0};
    program_sync(call_program(&call, program), kind);
    return call_end(&call, error);
}

ipusim_status ipusim_program_print_tensor(ipusim_program *program, const char *title,
                                          const ipusim_tensor *tensor, ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    program_print(call_program(&call, program), title, inner);
    return call_end(&call, error);
}
