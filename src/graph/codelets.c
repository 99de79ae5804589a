/* The user's own code and vertex classes, whose fields go by name. */
#include <inttypes.h>

#include "src/graph/model.h"
#include "src/support/suggest.h"
#include "src/toolchain/assembler.h"
#include "src/toolchain/library/runtime_library.h"

static void blame_code(struct graph *graph) {
    if (!graph->error.class_name)
        graph->error.class_name = graph->error.status == IPUSIM_IO_ERROR
                                      ? "file_load_error"
                                      : "graph_program_compilation_error";
}

void graph_add_codelet_file(struct graph *graph, const char *path) {
    struct assembler_options options = {.arch = (enum isa_arch)graph->target.arch};
    if (!load_objects(path, &options, &graph->objects, &graph->error) ||
        !graph_declare_compiled(graph, path))
        blame_code(graph);
}

void graph_add_codelet_text(struct graph *graph, const char *name, const char *text) {
    struct assembler_options options = {.arch = (enum isa_arch)graph->target.arch};
    struct object *object = NULL;
    if (!assemble_text(name, text, strlen(text), &options, &object, &graph->error) ||
        !object_list_add(&graph->objects, object, &graph->error) ||
        !runtime_library_add(&graph->objects, &graph->error))
        blame_code(graph);
}

static struct vertex_class *find_class(const struct graph *graph, const char *name) {
    int32_t index = names_find(&graph->class_names, span_of(name));
    return index < 0 ? NULL : graph->classes.items[index];
}

/* Offers the other names to `suggestion`, unless that is null. */
static bool has_symbol(const struct graph *graph, const char *entry,
                       struct suggestion *suggestion) {
    for (size_t i = 0; i < graph->objects.count; i++) {
        const struct object *object = graph->objects.items[i];
        for (size_t k = 0; k < object->symbols.count; k++) {
            const struct object_symbol *symbol = &object->symbols.items[k];
            if (symbol->section < 0 || symbol->binding == SYMBOL_LOCAL)
                continue;
            if (strcmp(symbol->name, entry) == 0)
                return true;
            if (suggestion)
                suggestion_offer(suggestion, symbol->name);
        }
    }
    return false;
}

static bool check_entry(struct graph *graph, const char *entry) {
    if (has_symbol(graph, entry, NULL))
        return true;
    struct suggestion suggestion = {.word = entry};
    has_symbol(graph, entry, &suggestion);
    return graph_fail(graph, "symbol_error", "no code of the graph has a global symbol '%s'%s",
                      entry, suggestion_hint(&suggestion));
}

/* A class that has no fields yet and is not in the graph's list. */
static struct vertex_class *create_class(struct graph *graph, const char *name,
                                         ipusim_vertex_kind kind, const char *entry) {
    if (kind < IPUSIM_WORKER_VERTEX || kind > IPUSIM_SUPERVISOR_VERTEX)
        graph_fail(graph, "graph_object_creation_error", "%d is not a kind of vertex", kind);
    if (find_class(graph, name))
        graph_fail(graph, "graph_object_creation_error", "the codelet '%s' is already declared",
                   name);
    struct vertex_class *class = graph_allocate(graph, 1, sizeof *class);
    if (!class || !check_entry(graph, entry))
        return NULL;
    class->name = graph_format(graph, "%s", name);
    class->codelet = (struct codelet){.entry = graph_format(graph, "%s", entry), .kind = kind};
    return class;
}

static void list_class(struct graph *graph, struct vertex_class *class) {
    struct vertex_class **slot = ARRAY_PUSH(graph->classes);
    if (slot)
        *slot = class;
    if (!slot ||
        !names_set(&graph->class_names, span_of(class->name), (int32_t)graph->classes.count - 1))
        graph_fail_memory(graph);
}

struct vertex_class *graph_add_class(struct graph *graph, const char *name, ipusim_vertex_kind kind,
                                     const char *entry) {
    struct vertex_class *class = create_class(graph, name, kind, entry);
    if (class && graph_ok(graph))
        list_class(graph, class);
    return graph_ok(graph) ? class : NULL;
}

void graph_declare_codelet(struct graph *graph, const char *name, ipusim_vertex_kind kind,
                           const char *entry, const char *fields) {
    struct vertex_class *class = create_class(graph, name, kind, entry ? entry : name);
    if (class && vertex_class_parse(graph, class, fields ? fields : ""))
        list_class(graph, class);
}

struct vertex *graph_add_named_vertex(struct compute_set *set, const char *name, unsigned tile) {
    struct graph *graph = set->graph;
    const struct vertex_class *class = find_class(graph, name);
    if (!class) {
        struct suggestion suggestion = {.word = name};
        for (size_t i = 0; i < graph->classes.count; i++)
            suggestion_offer(&suggestion, graph->classes.items[i]->name);
        return graph_fail(graph, "unknown_vertex_type", "no codelet '%s' has been declared%s", name,
                          suggestion_hint(&suggestion));
    }
    if (class->problem)
        return graph_fail(graph, "type_error", "the codelet '%s' cannot be used: %s", name,
                          class->problem);
    bool *field_is_set = graph_allocate(graph, class->field_count, sizeof *field_is_set);
    struct vertex *vertex = graph_add_vertex(set, &class->codelet, tile, class->state_bytes);
    if (vertex) {
        vertex->class = class;
        vertex->field_is_set = field_is_set;
    }
    return vertex;
}

static const struct field *find_field(const struct vertex *vertex, const char *name,
                                      bool is_value) {
    const struct vertex_class *class = vertex->class;
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < class->field_count; i++) {
        const struct field *field = &class->fields[i];
        suggestion_offer(&suggestion, field->name);
        if (strcmp(field->name, name) != 0)
            continue;
        if (field->is_value == is_value)
            return field;
        return graph_fail(vertex->set->graph, "graph_connection_error",
                          "the field '%s' of '%s' takes a %s", name, class->name,
                          field->is_value ? "value, not a tensor" : "tensor, not a value");
    }
    return graph_fail(vertex->set->graph, "unknown_field", "'%s' has no field '%s'%s", class->name,
                      name, suggestion_hint(&suggestion));
}

void vertex_connect_field(struct vertex *vertex, const char *name, const struct tensor *tensor) {
    struct graph *graph = vertex->set->graph;
    const struct field *field = find_field(vertex, name, false);
    if (!field)
        return;
    if (field->type != tensor->type || (field->is_scalar && tensor->elements != 1))
        graph_fail(graph, "type_error", "the field '%s' of '%s' takes %s%s, but '%s' is %s%s", name,
                   vertex->class->name, field->is_scalar ? "one " : "", type_name(field->type),
                   tensor_name(tensor), type_name(tensor->type), graph_shape_text(tensor));
    vertex_connect(vertex, &field->edge, tensor);
    vertex->field_is_set[field - vertex->class->fields] |= graph_ok(graph);
}

void vertex_set_field(struct vertex *vertex, const char *name, const void *data, uint64_t bytes) {
    struct graph *graph = vertex->set->graph;
    const struct field *field = find_field(vertex, name, true);
    if (!field)
        return;
    uint32_t size = field->values * type_size(field->type);
    if (bytes != size)
        graph_fail(graph, "type_error", "the field '%s' of '%s' takes %u bytes, not %" PRIu64, name,
                   vertex->class->name, size, bytes);
    vertex_set(vertex, field->edge.offset, data, size);
    vertex->field_is_set[field - vertex->class->fields] |= graph_ok(graph);
}

bool vertex_check_fields(const struct vertex *vertex) {
    const struct vertex_class *class = vertex->class;
    for (size_t i = 0; class && i < class->field_count; i++) {
        if (vertex->field_is_set[i] || class->fields[i].is_value)
            continue;
        graph_fail(vertex->set->graph, "graph_connection_error",
                   "the field '%s' of a '%s' vertex on tile %u in '%s' is not connected",
                   class->fields[i].name, class->name, vertex->tile, vertex->set->name);
        error_add_field(graph_error(vertex->set->graph), "tile", vertex->tile);
        return false;
    }
    return true;
}
