/* The handles of a graph and of its parts. */
#include "src/api/graph.h"

#include <uv.h>

#include "src/engine/device.h"
#include "src/graph/tile_set.h"

/* A whole graph, or a virtual one, which has only `whole` and `tiles`. */
struct ipusim_graph {
    struct handle handle;
    ipusim_graph *whole; /* itself, unless it is virtual */
    const struct tile_set *tiles;
    ipusim_device *device;
    struct graph *graph; /* non-null once the lock exists */
    uv_mutex_t lock;
};

/* Tensors, programs, compute sets, vertices and streams. */
struct part {
    struct handle handle;
    ipusim_graph *owner;
    void *object;
};

static void destroy_graph(struct handle *handle) {
    ipusim_graph *owner = (ipusim_graph *)handle;
    if (owner->tiles)
        ipusim_release(owner->whole);
    if (owner->graph)
        uv_mutex_destroy(&owner->lock);
    graph_destroy(owner->graph);
    ipusim_release(owner->device);
}

static void destroy_part(struct handle *handle) { ipusim_release(((struct part *)handle)->owner); }

static const struct handle_type graph_type = {"graph", destroy_graph};
static const struct handle_type tensor_type = {"tensor", destroy_part};
static const struct handle_type program_type = {"program", destroy_part};
static const struct handle_type set_type = {"compute set", destroy_part};
static const struct handle_type vertex_type = {"vertex", destroy_part};
static const struct handle_type stream_type = {"stream", destroy_part};

static bool create(const ipusim_device *device, ipusim_graph **out, struct error *error) {
    ipusim_graph *owner = handle_create(&graph_type, sizeof *owner);
    struct graph *graph = graph_create(device_target(device));
    if (!owner || !graph || uv_mutex_init(&owner->lock) != 0) {
        graph_destroy(graph);
        ipusim_release(owner);
        return fail_memory(error);
    }
    owner->whole = owner;
    owner->graph = graph;
    owner->device = handle_retain(device);
    *out = owner;
    return true;
}

ipusim_status ipusim_graph_create(const ipusim_device *device, ipusim_graph **graph,
                                  ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(graph, "the pointer that should receive the graph", &failure)) {
        *graph = NULL;
        if (device_check_handle(device, &failure))
            create(device, graph, &failure);
    }
    return error_publish(&failure, error);
}

static bool enter(struct graph_call *call, const ipusim_graph *owner) {
    if (call->owner)
        return call->owner->whole == owner->whole ||
               fail_as(&call->error, "invalid_handle", "the handles belong to different graphs");
    call->owner = (ipusim_graph *)owner;
    uv_mutex_lock(&owner->whole->lock);
    call->graph = owner->whole->graph;
    if (owner->tiles)
        call->outer_tiles = graph_use_tiles(call->graph, owner->tiles);
    return true;
}

bool call_ok(const struct graph_call *call) {
    return call->error.status == IPUSIM_OK && graph_ok(call->graph);
}

struct graph *call_graph(struct graph_call *call, const ipusim_graph *graph) {
    if (call->error.status || !handle_check(graph, &graph_type, &call->error) ||
        !enter(call, graph))
        return NULL;
    return call->graph;
}

static void *open_part(struct graph_call *call, const void *handle,
                       const struct handle_type *type) {
    const struct part *part = handle;
    if (call->error.status || !handle_check(handle, type, &call->error) ||
        !enter(call, part->owner))
        return NULL;
    return part->object;
}

const struct tensor *call_tensor(struct graph_call *call, const ipusim_tensor *tensor) {
    return open_part(call, tensor, &tensor_type);
}

struct program *call_program(struct graph_call *call, const ipusim_program *program) {
    return open_part(call, program, &program_type);
}

struct compute_set *call_compute_set(struct graph_call *call, const ipusim_compute_set *set) {
    return open_part(call, set, &set_type);
}

struct vertex *call_vertex(struct graph_call *call, const ipusim_vertex *vertex) {
    return open_part(call, vertex, &vertex_type);
}

struct stream *call_stream(struct graph_call *call, const ipusim_stream *stream) {
    return open_part(call, stream, &stream_type);
}

bool call_require(struct graph_call *call, const void *pointer, const char *what) {
    return require_pointer(pointer, what, &call->error);
}

ipusim_device *call_device(const struct graph_call *call) { return call->owner->whole->device; }

/* `out` is the address of the caller's handle, whatever its type. */
static void give(struct graph_call *call, const void *object, const struct handle_type *type,
                 void *out) {
    if (!call_require(call, out, "the pointer that should receive the result"))
        return;
    struct part *part = call_ok(call) && object ? handle_create(type, sizeof *part) : NULL;
    if (part) {
        part->owner = handle_retain(call->owner);
        part->object = (void *)object;
    } else if (call_ok(call)) {
        (void)fail_memory(&call->error);
    }
    memcpy(out, &part, sizeof part);
}

bool call_is_virtual(const struct graph_call *call) { return call->owner->tiles != NULL; }

void call_give_virtual_graph(struct graph_call *call, const struct tile_set *tiles,
                             ipusim_graph **out) {
    if (!call_require(call, out, "the pointer that should receive the result"))
        return;
    *out = NULL;
    if (!call_ok(call))
        return;
    ipusim_graph *part = handle_create(&graph_type, sizeof *part);
    if (!part) {
        (void)fail_memory(&call->error);
        return;
    }
    part->whole = handle_retain(call->owner->whole);
    part->tiles = tiles;
    *out = part;
}

void call_give_tensor(struct graph_call *call, const struct tensor *tensor, ipusim_tensor **out) {
    give(call, tensor, &tensor_type, out);
}

void call_give_program(struct graph_call *call, struct program *program, ipusim_program **out) {
    give(call, program, &program_type, out);
}

void call_give_compute_set(struct graph_call *call, struct compute_set *set,
                           ipusim_compute_set **out) {
    give(call, set, &set_type, out);
}

void call_give_vertex(struct graph_call *call, struct vertex *vertex, ipusim_vertex **out) {
    give(call, vertex, &vertex_type, out);
}

void call_give_stream(struct graph_call *call, struct stream *stream, ipusim_stream **out) {
    give(call, stream, &stream_type, out);
}

ipusim_status call_end(struct graph_call *call, ipusim_error **error) {
    if (call->owner) {
        graph_take_error(call->graph, &call->error);
        if (call->owner->tiles)
            graph_use_tiles(call->graph, call->outer_tiles);
        uv_mutex_unlock(&call->owner->whole->lock);
    }
    return error_publish(&call->error, error);
}
