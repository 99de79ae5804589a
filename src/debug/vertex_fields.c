/* The fields of the vertex that a context runs. Their sizes and places come from the executable,
 * since not every layout of a vector keeps them. */
#include "src/debug/value.h"

/* A supervisor is given the state as its first argument. */
static uint32_t supervisor_state(const struct scope *scope) {
    struct value self;
    struct error ignored = {0};
    struct scope quiet = *scope;
    uint32_t state;
    quiet.error = &ignored;
    if (!c_find_local(scope, "this", &self) || !value_read(&quiet, &self, &state, sizeof state))
        state = scope->tile->supervisor.m[0];
    error_clear(&ignored);
    return state;
}

static const struct vertex_block *blocks_in_scope(const struct scope *scope, size_t *count) {
    *count = 0;
    if (!scope->program->vertex_blocks.count)
        return NULL;
    uint32_t state = scope->context == SIM_SUPERVISOR
                         ? supervisor_state(scope)
                         : scope->tile->workers[scope->context].m[ISA_M_VERTEX_BASE];
    return tile_program_vertex(scope->program, state, count);
}

const struct vertex_class *vertex_in_scope(const struct scope *scope, uint32_t *state) {
    size_t count;
    const struct vertex_block *blocks = blocks_in_scope(scope, &count);
    const struct vertex_class *class =
        count ? vertex_classes_find(scope->classes, blocks->name) : NULL;
    *state = count ? blocks->state : 0;
    return class && !class->problem ? class : NULL;
}

struct value vertex_field_value(const struct scope *scope, const struct field_type *type,
                                uint32_t address) {
    struct value value = value_in_memory(IPUSIM_UINT8, address);
    if (type->kind == FIELD_SCALAR)
        return value_in_memory(type_in_numpy(type->scalar->type), address);
    value.shape = VALUE_ARRAY;
    if (type->kind == FIELD_STRUCT) {
        value.count = value.bytes = type->bytes;
        return value;
    }
    value.field = type;
    value.count = type->kind == FIELD_ARRAY ? type->length : 0;
    size_t count = 0;
    const struct vertex_block *blocks =
        field_type_refers(type) ? blocks_in_scope(scope, &count) : NULL;
    for (size_t at = 0; at < count; at++) {
        if (blocks[at].reference == address) {
            value.address = blocks[at].address;
            value.count = blocks[at].count;
        }
    }
    value.bytes = (uint32_t)(value.count * field_type_bytes(type->element));
    return type->kind == FIELD_POINTER ? vertex_field_value(scope, type->element, value.address)
                                       : value;
}

static bool find_in_class(const struct scope *scope, const struct vertex_class *class,
                          uint32_t state, const char *name, struct value *value) {
    for (size_t at = 0; class && !class->problem && at < class->fields.count; at++) {
        const struct vertex_field *field = &class->fields.items[at];
        if (strcmp(field->name, name) == 0) {
            *value = vertex_field_value(scope, field->type, state + field->offset);
            return true;
        }
    }
    return false;
}

bool vertex_find_field(const struct scope *scope, const char *name, struct value *value) {
    for (size_t at = 0; scope->is_trial && at < scope->classes->count; at++)
        if (find_in_class(scope, &scope->classes->items[at], 0, name, value))
            return true;
    uint32_t state;
    const struct vertex_class *class = vertex_in_scope(scope, &state);
    return find_in_class(scope, class, state, name, value);
}
