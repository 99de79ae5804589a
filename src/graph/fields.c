/* Gives the fields of a user's vertex their tensors, sizes and values. */
#include <stdio.h>

#include "src/graph/model.h"

/* A Vector of values may be connected too, and is then an input. */
enum edge_direction field_direction(const struct vertex_field *field) {
    enum field_access access = field_type_access(field->type);
    if (access == FIELD_IN_OUT)
        return EDGE_IN_OUT;
    return access == FIELD_OUTPUT ? EDGE_OUT : EDGE_IN;
}

static bool find_path(const struct vertex *vertex, struct field_name name,
                      struct field_path *path) {
    *path = (struct field_path){
        vertex_class_field(vertex->class, name.field, graph_error(vertex->set->graph)),
        name.indices, name.count};
    return path->field != NULL;
}

static void list_operand(void *context, const struct vertex_field *field, const void *tensor,
                         uint64_t begin, uint64_t count) {
    struct vertex *vertex = context;
    struct connection *latest = vertex->connections;
    if (latest && latest->tensor == tensor && latest->edge.offset == field->offset &&
        latest->begin + latest->count == begin) {
        latest->count += count;
        return;
    }
    struct connection *connection = graph_allocate(vertex->set->graph, 1, sizeof *connection);
    if (!connection)
        return;
    struct edge edge = {.offset = field->offset, .direction = field_direction(field)};
    *connection = (struct connection){latest, edge, tensor, begin, count};
    vertex->connections = connection;
}

/* Gives false if the list of connections had no need to be made afresh. */
static bool relist_operands(struct vertex *vertex) {
    if (!binding_has_replaced(vertex->binding))
        return false;
    vertex->connections = NULL;
    binding_visit_operands(vertex->binding, list_operand, vertex);
    return true;
}

static bool check_tensor(const struct vertex *vertex, const struct vertex_field *field,
                         const struct tensor *tensor) {
    const struct scalar_type *scalar = field_type_leaf(field->type)->scalar;
    if (scalar && field_type_refers(field->type) && !scalar_type_takes(scalar, tensor->type))
        return graph_fail(tensor->graph, "type_error",
                          "the field '%s' of '%s' takes %s, but '%s' is %s%s", field->name,
                          vertex->class->name, type_name(scalar->type), tensor_name(tensor),
                          type_name(tensor->type), graph_shape_text(tensor));
    return !(field_direction(field) & EDGE_OUT) || vertex_check_writable(vertex, tensor);
}

void vertex_connect_field(struct vertex *vertex, struct field_name name,
                          const struct tensor *tensor) {
    struct bound_operand operand = {tensor, tensor->rank, tensor->shape};
    struct field_path path;
    if (find_path(vertex, name, &path) && check_tensor(vertex, path.field, tensor) &&
        binding_connect(vertex->binding, path, operand, graph_error(tensor->graph)) &&
        !relist_operands(vertex))
        list_operand(vertex, path.field, tensor, 0, tensor->elements);
}

void vertex_set_field_size(struct vertex *vertex, struct field_name name, uint64_t size) {
    struct field_path path;
    if (find_path(vertex, name, &path) &&
        binding_set_size(vertex->binding, path, size, graph_error(vertex->set->graph)))
        relist_operands(vertex);
}

void vertex_set_field(struct vertex *vertex, struct field_name name, const void *data,
                      uint64_t bytes) {
    struct field_path path;
    if (find_path(vertex, name, &path) &&
        binding_set_value(vertex->binding, path, data, bytes, graph_error(vertex->set->graph)))
        relist_operands(vertex);
}

bool vertex_lay_out(const struct vertex *vertex, struct state_layout *layout, struct error *error) {
    char owner[1024];
    snprintf(owner, sizeof owner, "a '%.400s' vertex on tile %u in '%.400s'", vertex->class->name,
             vertex->tile, vertex->set->name);
    if (binding_lay_out(vertex->binding, owner, layout, error))
        return true;
    error_add_field(error, "tile", vertex->tile);
    return false;
}
