#include "src/toolchain/gp/vertex_metadata.h"

#include <stdlib.h>
#include <string.h>

enum { TABLE_FIELDS, TABLE_VERTICES, TABLE_TYPES, TABLE_NAMES, TABLE_COUNT = 5 };

/* Byte offsets in a type's record. */
enum {
    TYPE_KIND = 0,
    TYPE_SCALAR = 2,
    TYPE_ELEMENT = 4,
    TYPE_ALIGNMENT = 8,
    TYPE_INTERLEAVED = 12,
    TYPE_LAYOUT = 14,
    TYPE_LIST_LAYOUT = 16
};

enum { KIND_SCALAR, KIND_INPUT, KIND_VECTOR };

struct tables {
    enum sdk_era era;
    struct capnp_list fields, vertices, types, names, entries;
};

/* A field's type, read from the outside in. A failure in `problem` spoils only its class. */
struct type_walk {
    const struct tables *tables;
    struct codelet_field *field;
    struct buffer name;
    struct error *problem;
};

static bool unknown_code(struct error *problem, const char *what, unsigned code) {
    return fail_input(problem, "the %s code %u is from an SDK version that ipusim does not know",
                      what, code);
}

/* FIELD_VALUE if the kind is none of Input, Output and InOut. */
static enum field_access access_of(enum sdk_era era, unsigned kind) {
    unsigned output = era == SDK_3 ? 4 : 3;
    if (kind == KIND_INPUT)
        return FIELD_INPUT;
    if (kind == output)
        return FIELD_OUTPUT;
    /* Of an unknown era, 4 is Output or InOut, and InOut serves for both. */
    return kind == output + 1 || (era == SDK_UNKNOWN && kind == 5) ? FIELD_IN_OUT : FIELD_VALUE;
}

static bool walk_type(struct type_walk *walk, uint32_t index);

static bool walk_scalar(struct type_walk *walk, struct capnp_struct type) {
    unsigned code = capnp_u16(type, TYPE_SCALAR);
    const struct sdk_scalar *scalar = sdk_scalar_of(walk->tables->era, code);
    if (!scalar)
        return unknown_code(walk->problem, "scalar type", code);
    walk->field->dtype = scalar->dtype;
    if (!walk->field->alignment)
        walk->field->alignment = type_size(scalar->dtype);
    buffer_puts(&walk->name, scalar->name);
    return true;
}

static bool walk_vector(struct type_walk *walk, struct capnp_struct type) {
    static const struct {
        const char *name;
        enum field_layout layout;
    } layouts[] = {[1] = {"SPAN", FIELD_SPAN},
                   [2] = {"SHORT_SPAN", FIELD_SHORT_SPAN},
                   [3] = {"ONE_PTR", FIELD_POINTER},
                   [6] = {"SCALED_PTR128", FIELD_SCALED_128}};
    struct codelet_field *field = walk->field;
    unsigned code = capnp_u16(type, TYPE_LAYOUT);
    uint32_t alignment = capnp_u32(type, TYPE_ALIGNMENT);
    if (code >= COUNT_OF(layouts) || !layouts[code].name)
        return unknown_code(walk->problem, "vector layout", code);
    if (++field->depth > 2)
        return fail_input(walk->problem, "vectors are nested more than 2 deep");
    if (alignment > 32768 || (alignment & (alignment - 1)))
        return fail_input(walk->problem, "the alignment %u is impossible", alignment);
    *(field->depth == 1 ? &field->layout : &field->row_layout) = layouts[code].layout;
    field->alignment = layouts[code].layout == FIELD_SCALED_128 && alignment < 16 ? 16 : alignment;
    field->interleaved = capnp_u16(type, TYPE_INTERLEAVED) & 1;
    buffer_puts(&walk->name, "Vector<");
    unsigned depth = field->depth;
    if (!walk_type(walk, capnp_u32(type, TYPE_ELEMENT)))
        return false;
    if (layouts[code].layout != FIELD_SPAN ||
        (depth == field->depth && alignment > type_size(field->dtype)))
        buffer_printf(&walk->name, ", %s, %u", layouts[code].name, alignment);
    buffer_puts(&walk->name, ">");
    return true;
}

static bool walk_access(struct type_walk *walk, struct capnp_struct type) {
    static const char *const names[] = {"", "Input<", "Output<", "InOut<"};
    struct codelet_field *field = walk->field;
    unsigned kind = capnp_u16(type, TYPE_KIND);
    if (field->access != FIELD_VALUE)
        return fail_input(walk->problem, "one Input, Output or InOut holds another");
    field->access = access_of(walk->tables->era, kind);
    if (field->access == FIELD_VALUE)
        return unknown_code(walk->problem, "field kind", kind);
    unsigned depth = field->depth;
    field->alignment = 0;
    buffer_puts(&walk->name, names[field->access]);
    if (!walk_type(walk, capnp_u32(type, TYPE_ELEMENT)))
        return false;
    buffer_puts(&walk->name, ">");
    if (depth && depth == field->depth) { /* Vector<Input<float>>: rows of one element */
        field->row_layout = FIELD_POINTER;
        if (++field->depth > 2)
            return fail_input(walk->problem, "vectors are nested more than 2 deep");
    }
    return true;
}

static bool walk_type(struct type_walk *walk, uint32_t index) {
    struct capnp_struct type = capnp_item(walk->tables->types, index);
    if (capnp_u16(type, TYPE_LIST_LAYOUT))
        return fail_input(walk->problem, "ipusim cannot bind a VectorList");
    unsigned kind = capnp_u16(type, TYPE_KIND);
    if (kind == KIND_SCALAR)
        return walk_scalar(walk, type);
    return kind == KIND_VECTOR ? walk_vector(walk, type) : walk_access(walk, type);
}

/* The compiler's offsets must leave room for what we take each type to be. */
static bool check_place(const struct codelet_class *vertex, const struct codelet_field *field,
                        struct error *problem) {
    uint64_t end = (uint64_t)field->offset + codelet_field_size(field);
    if (end > vertex->size)
        return fail_input(problem, "it ends at byte %llu of a state of %u bytes",
                          (unsigned long long)end, vertex->size);
    for (const struct codelet_field *other = vertex->fields.items; other < field; other++)
        if (other->offset < end && field->offset < other->offset + codelet_field_size(other))
            return fail_input(problem, "it overlaps '%s'", other->name);
    return true;
}

static bool set_problem(struct codelet_class *vertex, struct error *problem, struct error *error) {
    bool ok = vertex->problem || (vertex->problem = strdup(error_message(problem)));
    error_clear(problem);
    return ok || fail_memory(error);
}

static bool copy_name(const char *text, char **copy, struct error *error) {
    if (strlen(text) > CODELET_MAX_NAME)
        return fail_input(error, "a name is longer than the limit of %d bytes", CODELET_MAX_NAME);
    return (*copy = strdup(text)) || fail_memory(error);
}

/* Any number of fields may share a name, so its length is not held against the message. */
static const char *field_name(const struct tables *tables, uint32_t index) {
    struct capnp_struct name = capnp_item(tables->names, index);
    uint64_t allowed = name.message->words_allowed;
    const char *text = capnp_text_at(name, 0);
    name.message->words_allowed = allowed;
    return text;
}

static bool read_field(const struct tables *tables, struct capnp_struct record,
                       struct codelet_class *vertex, struct error *error) {
    if (vertex->fields.count == CODELET_MAX_FIELDS)
        return fail_input(error, "%s has more than the limit of %d fields", vertex->name,
                          CODELET_MAX_FIELDS);
    struct codelet_field *field = ARRAY_PUSH(vertex->fields);
    if (!field)
        return fail_memory(error);
    if (!copy_name(field_name(tables, capnp_u32(record, 4)), &field->name, error))
        return false;
    struct capnp_struct place = capnp_struct_at(record, 0);
    field->offset = capnp_u32(place, 4);

    struct error problem = {0};
    struct type_walk walk = {.tables = tables, .field = field, .problem = &problem};
    bool known = walk_type(&walk, capnp_u32(place, 0));
    field->type_name = walk.name.failed ? NULL : strdup(known ? buffer_text(&walk.name) : "?");
    buffer_free(&walk.name);
    if (!known || !check_place(vertex, field, &problem)) {
        error_prefix(&problem, "field '%s': ", field->name);
        if (!set_problem(vertex, &problem, error))
            return false;
    }
    return field->type_name || fail_memory(error);
}

static bool read_class(const struct tables *tables, uint32_t index, struct codelet_class *vertex,
                       struct error *error) {
    enum { WORKER = 0, SUPERVISOR = 1, MULTI = 3 };
    struct capnp_struct record = capnp_item(tables->vertices, index);
    struct capnp_struct extent = capnp_struct_at(record, 1);
    if (!copy_name(capnp_text_at(record, 0), &vertex->name, error) ||
        !copy_name(capnp_text_at(capnp_item(tables->entries, index), 0), &vertex->entry, error))
        return false;
    vertex->size = capnp_u32(extent, 0);
    vertex->alignment = capnp_u32(extent, 4);
    unsigned kind = capnp_u16(record, 0);
    vertex->kind = kind == SUPERVISOR ? CODELET_SUPERVISOR
                   : kind == MULTI    ? CODELET_MULTI
                                      : CODELET_WORKER;
    struct error problem = {0};
    if (kind != WORKER && kind != SUPERVISOR && kind != MULTI)
        unknown_code(&problem, "vertex kind", kind);
    else if (vertex->size > CODELET_MAX_STATE_BYTES)
        error_set(&problem, IPUSIM_INVALID_INPUT, "its state is larger than a tile");
    return problem.status == IPUSIM_OK || set_problem(vertex, &problem, error);
}

static bool list_has_shape(struct capnp_list list, unsigned data_words, unsigned pointers) {
    return !list.count || capnp_has_shape(list.first, data_words, pointers);
}

static bool find_tables(struct capnp_struct metadata, struct tables *tables, struct error *error) {
    struct capnp_struct all = capnp_struct_at(metadata, 0);
    tables->fields = capnp_list_at(all, TABLE_FIELDS);
    tables->vertices = capnp_list_at(all, TABLE_VERTICES);
    tables->types = capnp_list_at(all, TABLE_TYPES);
    tables->names = capnp_list_at(all, TABLE_NAMES);
    tables->entries = capnp_list_at(metadata, 1);
    if (!capnp_check(metadata.message, error))
        return false;
    if ((tables->vertices.count && !capnp_has_shape(all, 0, TABLE_COUNT)) ||
        !list_has_shape(tables->fields, 1, 1) || !list_has_shape(tables->vertices, 1, 2) ||
        !list_has_shape(tables->types, 3, 0) || tables->entries.count != tables->vertices.count)
        return fail_input(error, "its vertex metadata is from an SDK version that ipusim does not "
                                 "know: the records have other sizes");
    if (tables->vertices.count > CODELET_MAX_CLASSES ||
        tables->fields.count > CODELET_MAX_TOTAL_FIELDS)
        return fail_input(error, "it has more than the limit of %d vertices or %d fields",
                          CODELET_MAX_CLASSES, CODELET_MAX_TOTAL_FIELDS);
    return true;
}

bool vertex_metadata_read(struct capnp_struct metadata, enum sdk_era era,
                          struct codelet_classes *classes, struct error *error) {
    struct tables tables = {.era = era};
    if (!find_tables(metadata, &tables, error))
        return false;
    size_t first = classes->count;
    for (uint32_t i = 0; i < tables.vertices.count; i++) {
        struct codelet_class *vertex = ARRAY_PUSH(*classes);
        if (!vertex)
            return fail_memory(error);
        if (!read_class(&tables, i, vertex, error))
            return false;
    }
    for (uint32_t i = 0; i < tables.fields.count; i++) {
        struct capnp_struct record = capnp_item(tables.fields, i);
        uint32_t owner = capnp_u32(record, 0);
        if (owner >= tables.vertices.count)
            return fail_input(error, "it is corrupt: field %u belongs to no vertex", i);
        if (!read_field(&tables, record, &classes->items[first + owner], error))
            return false;
    }
    return true;
}
