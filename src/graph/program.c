/* Control programs, as lists of checked steps. */
#include <inttypes.h>

#include "src/graph/control.h"
#include "src/graph/model.h"

struct program *graph_add_program(struct graph *graph) {
    if (!graph_ok(graph))
        return NULL;
    struct program *program = graph_allocate(graph, 1, sizeof *program);
    struct program **slot = program ? ARRAY_PUSH(graph->programs) : NULL;
    if (!slot)
        return graph_fail_memory(graph);
    *program = (struct program){.graph = graph, .id = (uint32_t)graph->programs.count};
    return *slot = program;
}

static bool usable(const struct program *program) { return program && graph_ok(program->graph); }

void program_add_node(struct program *program, struct node node) {
    if (!usable(program))
        return;
    unsigned nesting = program->nesting;
    uint64_t steps = program->steps + 1;
    struct node_bodies inner = node_bodies(&node);
    const struct program *bodies[] = {inner.first.program, inner.second.program};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        nesting = bodies[i] ? (unsigned)max_u64(nesting, bodies[i]->nesting + 1) : nesting;
        steps += bodies[i] && node.kind != NODE_SUBROUTINE ? bodies[i]->steps : 0;
    }
    if (nesting > GRAPH_MAX_NESTING || steps > GRAPH_MAX_STEPS)
        graph_fail(program->graph, "control_program_error",
                   "a program may nest %d deep and hold %d steps", GRAPH_MAX_NESTING,
                   GRAPH_MAX_STEPS);
    node.name = node.name ? graph_format(program->graph, "%s", node.name) : NULL;
    struct node *slot = usable(program) ? ARRAY_PUSH(program->nodes) : NULL;
    if (!slot) {
        graph_fail_memory(program->graph);
        return;
    }
    *slot = node;
    program->nesting = nesting;
    program->steps = steps;
}

void program_sequence(struct program *program, const struct program *body, const char *name) {
    program_add_node(program, (struct node){NODE_SEQUENCE, .name = name && *name ? name : NULL,
                                            .sequence = {.body = body_of(body)}});
}

void program_node(struct program *program, const struct program *body, const char *name) {
    program_add_node(program, (struct node){NODE_SEQUENCE, .name = name,
                                            .sequence = {body_of(body), .is_model_node = true}});
}

const struct tensor *program_record(struct program *program, struct operation operation) {
    if (!usable(program) || !operation.result)
        return NULL;
    struct operation *kept = graph_allocate(program->graph, 1, sizeof *kept);
    if (!kept)
        return NULL;
    *kept = operation;
    kept->tiles = program->graph->tiles;
    program->nodes.items[program->nodes.count - 1].operation = kept;
    return operation.result;
}

void program_execute(struct program *program, const struct compute_set *set) {
    if (set)
        program_add_node(program, (struct node){NODE_EXECUTE, .executed = set});
}

struct copy_end {
    const char *name;
    ipusim_type type;
    uint64_t elements;
};

static struct copy_end tensor_end(const struct tensor *tensor) {
    return (struct copy_end){tensor_name(tensor), tensor->type, tensor->elements};
}

static struct copy_end stream_end(const struct stream *stream) {
    return (struct copy_end){stream->name, stream->type, stream->elements};
}

static bool check_ends(struct graph *graph, struct copy_end from, struct copy_end to) {
    if (from.type != to.type || from.elements != to.elements)
        graph_fail(graph, from.type != to.type ? "type_error" : "control_program_error",
                   "cannot copy '%s' (%" PRIu64 " of %s) to '%s' (%" PRIu64 " of %s)", from.name,
                   from.elements, type_name(from.type), to.name, to.elements, type_name(to.type));
    return graph_ok(graph);
}

static bool check_destination(const struct tensor *to) {
    if (!tensor_is_writable(to))
        graph_fail(to->graph, "graph_connection_error",
                   "cannot copy to '%s': it is constant or repeats elements", tensor_name(to));
    return graph_ok(to->graph);
}

void program_copy_many(struct program *program, const struct tensor *const *from,
                       const struct tensor *const *to, size_t count, const char *name) {
    if (!usable(program) || !count)
        return;
    const struct tensor **ends = graph_allocate(program->graph, 2 * count, sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        if (!ends || !from[i] || !to[i] ||
            !check_ends(program->graph, tensor_end(from[i]), tensor_end(to[i])) ||
            !check_destination(to[i]))
            return;
        ends[i] = from[i];
        ends[count + i] = to[i];
    }
    name = name ? name : graph_format(program->graph, "copy to %s", tensor_name(to[0]));
    program_add_node(program,
                     (struct node){NODE_COPY, .name = name, .copy = {ends, ends + count, count}});
}

void program_copy(struct program *program, const struct tensor *from, const struct tensor *to) {
    program_copy_many(program, &from, &to, 1, NULL);
}

static bool check_stream(struct graph *graph, const struct stream *stream, enum stream_kind fifo,
                         const struct tensor *index) {
    if (stream->kind != fifo && stream->kind != STREAM_REMOTE)
        graph_fail(graph, "stream_connection_error", "the stream '%s' runs the other way",
                   stream->name);
    else if (index && stream->kind != STREAM_REMOTE)
        graph_fail(graph, "stream_connection_error",
                   "'%s' takes no index: it is not a remote buffer", stream->name);
    else if (index && (index->elements != 1 ||
                       (index->type != IPUSIM_INT32 && index->type != IPUSIM_UINT32)))
        graph_fail(graph, "type_error", "the index into '%s' must be one 32-bit integer",
                   stream->name);
    return graph_ok(graph);
}

void program_copy_in(struct program *program, const struct stream *from, const struct tensor *to,
                     const struct tensor *index) {
    if (usable(program) && from && to &&
        check_stream(program->graph, from, STREAM_TO_DEVICE, index) &&
        check_ends(program->graph, stream_end(from), tensor_end(to)) && check_destination(to))
        program_add_node(
            program, (struct node){NODE_COPY_IN, .name = from->name, .host = {from, to, index}});
}

void program_copy_out(struct program *program, const struct tensor *from, const struct stream *to,
                      const struct tensor *index) {
    if (usable(program) && from && to && check_stream(program->graph, to, STREAM_TO_HOST, index) &&
        check_ends(program->graph, tensor_end(from), stream_end(to)))
        program_add_node(program,
                         (struct node){NODE_COPY_OUT, .name = to->name, .host = {to, from, index}});
}

void program_repeat(struct program *program, uint32_t count, const struct program *body) {
    program_add_node(program, (struct node){NODE_REPEAT, .repeat = {count, body_of(body)}});
}

static bool check_predicate(const struct tensor *predicate) {
    if (tensor_ok(predicate) && (predicate->elements != 1 || type_is_floating(predicate->type)))
        graph_fail(predicate->graph, "type_error",
                   "a predicate must be one bool or integer, but '%s' is %s%s",
                   tensor_name(predicate), type_name(predicate->type), graph_shape_text(predicate));
    else if (tensor_ok(predicate) && type_size(predicate->type) > sizeof(uint32_t))
        graph_fail(predicate->graph, "type_error",
                   "a predicate has at most 32 bits, but '%s' is %s", tensor_name(predicate),
                   type_name(predicate->type));
    return tensor_ok(predicate);
}

void program_repeat_while(struct program *program, const struct program *condition,
                          const struct tensor *predicate, const struct program *body) {
    if (check_predicate(predicate))
        program_add_node(
            program,
            (struct node){NODE_WHILE, .loop = {body_of(condition), predicate, body_of(body), {0}}});
}

void program_repeat_until(struct program *program, const struct program *condition,
                          const struct tensor *predicate, const struct program *body) {
    struct while_node loop = {body_of(condition), predicate, body_of(body), {TEST_EQUAL, 0}};
    if (check_predicate(predicate))
        program_add_node(program, (struct node){NODE_WHILE, .loop = loop});
}

void program_if(struct program *program, const struct tensor *predicate,
                const struct program *then_body, const struct program *else_body) {
    if (check_predicate(predicate))
        program_add_node(
            program,
            (struct node){NODE_IF,
                          .branch = {predicate, body_of(then_body), body_of(else_body), {0}}});
}

void program_call(struct program *program, const struct program *body) {
    program_add_node(program, (struct node){NODE_SUBROUTINE, .subroutine = body_of(body)});
}

void program_sync(struct program *program, ipusim_sync kind) {
    if (usable(program) && (kind < IPUSIM_SYNC_INTERNAL || kind > IPUSIM_SYNC_GLOBAL))
        graph_fail(program->graph, "control_program_error", "%d is not a kind of sync", kind);
    program_add_node(program, (struct node){NODE_SYNC, .name = "sync", .sync = kind});
}

void program_print(struct program *program, const char *title, const struct tensor *tensor) {
    if (tensor_ok(tensor))
        program_add_node(program,
                         (struct node){NODE_PRINT, .name = title ? title : tensor_name(tensor),
                                       .printed = tensor});
}
