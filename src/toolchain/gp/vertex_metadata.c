#include "src/toolchain/gp/vertex_metadata.h"

#include <stdlib.h>
#include <string.h>

enum { CODELET_MAX_TOTAL_FIELDS = 100000 };

enum { TABLE_FIELDS, TABLE_VERTICES, TABLE_TYPES, TABLE_NAMES, TABLE_CONSTRAINTS, TABLE_COUNT };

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

/* Byte offsets in a constraint's record. A term is the index of a field's name, and a depth. */
enum { RULE_CLASS = 0, RULE_KIND = 4, RULE_RELATION = 6, RULE_LEFT = 8, RULE_RIGHT = 16 };

enum { KIND_SCALAR, KIND_INPUT, KIND_VECTOR };

struct tables {
    enum sdk_era era;
    struct capnp_list fields, vertices, types, names, entries, constraints;
};

/* A field's type, read from the outside in. A failure in `problem` spoils only its class. */
struct type_walk {
    const struct tables *tables;
    unsigned depth;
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

static bool walk_type(struct type_walk *walk, uint32_t index, struct field_type **end);

static bool walk_scalar(struct type_walk *walk, struct capnp_struct type, struct field_type **end) {
    unsigned code = capnp_u16(type, TYPE_SCALAR);
    const struct scalar_type *scalar = sdk_scalar_of(walk->tables->era, code);
    if (!scalar)
        return unknown_code(walk->problem, "scalar type", code);
    if (!field_type_insert(end, FIELD_SCALAR))
        return fail_memory(walk->problem);
    (*end)->scalar = scalar;
    return true;
}

static bool walk_vector(struct type_walk *walk, struct capnp_struct type, struct field_type **end) {
    /* The codes count from 1, in the order of the SDK's enumerations. */
    static const enum vector_layout vectors[] = {LAYOUT_SPAN,         LAYOUT_SHORT_SPAN,
                                                 LAYOUT_ONE_PTR,      LAYOUT_SCALED_PTR32,
                                                 LAYOUT_SCALED_PTR64, LAYOUT_SCALED_PTR128};
    static const enum vector_layout lists[] = {LAYOUT_DELTAN, LAYOUT_DELTANELEMENTS};
    unsigned list = capnp_u16(type, TYPE_LIST_LAYOUT), code = capnp_u16(type, TYPE_LAYOUT);
    if (list > COUNT_OF(lists))
        return unknown_code(walk->problem, "VectorList layout", list);
    if (!list && (!code || code > COUNT_OF(vectors)))
        return unknown_code(walk->problem, "vector layout", code);
    struct field_type *vector = field_type_insert(end, FIELD_VECTOR);
    if (!vector)
        return fail_memory(walk->problem);
    vector->layout = list ? lists[list - 1] : vectors[code - 1];
    vector->alignment = capnp_u32(type, TYPE_ALIGNMENT);
    vector->interleaved = capnp_u16(type, TYPE_INTERLEAVED) & 1;
    return walk_type(walk, capnp_u32(type, TYPE_ELEMENT), &vector->element) &&
           (!list || field_type_add_rows(vector) || fail_memory(walk->problem));
}

static bool walk_access(struct type_walk *walk, struct capnp_struct type, struct field_type **end) {
    unsigned kind = capnp_u16(type, TYPE_KIND);
    enum field_access access = access_of(walk->tables->era, kind);
    if (access == FIELD_VALUE)
        return unknown_code(walk->problem, "field kind", kind);
    return walk_type(walk, capnp_u32(type, TYPE_ELEMENT), end) &&
           (field_type_give_access(end, access) || fail_memory(walk->problem));
}

static bool walk_type(struct type_walk *walk, uint32_t index, struct field_type **end) {
    struct capnp_struct type = capnp_item(walk->tables->types, index);
    unsigned kind = capnp_u16(type, TYPE_KIND);
    if (++walk->depth > 2 * FIELD_MAX_RANK)
        return fail_input(walk->problem, "vectors are nested more than %d deep", FIELD_MAX_RANK);
    if (kind == KIND_VECTOR || capnp_u16(type, TYPE_LIST_LAYOUT))
        return walk_vector(walk, type, end);
    return kind == KIND_SCALAR ? walk_scalar(walk, type, end) : walk_access(walk, type, end);
}

static bool set_problem(struct vertex_class *vertex, struct error *problem, struct error *error) {
    bool ok = vertex->problem || (vertex->problem = strdup(error_message(problem)));
    error_clear(problem);
    return ok || fail_memory(error);
}

static bool copy_name(const char *text, char **copy, struct error *error) {
    if (strlen(text) > VERTEX_MAX_NAME)
        return fail_input(error, "a name is longer than the limit of %d bytes", VERTEX_MAX_NAME);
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
                       struct vertex_class *vertex, struct error *error) {
    if (vertex->fields.count == VERTEX_MAX_FIELDS)
        return fail_input(error, "%s has more than the limit of %d fields", vertex->name,
                          VERTEX_MAX_FIELDS);
    struct vertex_field *field = ARRAY_PUSH(vertex->fields);
    if (!field)
        return fail_memory(error);
    if (!copy_name(field_name(tables, capnp_u32(record, 4)), &field->name, error))
        return false;
    struct capnp_struct place = capnp_struct_at(record, 0);
    field->offset = capnp_u32(place, 4);

    struct error problem = {0};
    struct type_walk walk = {.tables = tables, .problem = &problem};
    if (!walk_type(&walk, capnp_u32(place, 0), &field->type) ||
        !field_type_check(field->type, &problem)) {
        field_type_free(field->type);
        field->type = NULL;
    }
    if (!field->type || !vertex_class_check_place(vertex, field, &problem)) {
        error_prefix(&problem, "field '%s': ", field->name);
        if (!set_problem(vertex, &problem, error))
            return false;
    }
    return vertex_field_name_type(field) || fail_memory(error);
}

static bool read_class(const struct tables *tables, uint32_t index, struct vertex_class *vertex,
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
    vertex->kind = kind == SUPERVISOR ? IPUSIM_SUPERVISOR_VERTEX
                   : kind == MULTI    ? IPUSIM_MULTI_VERTEX
                                      : IPUSIM_WORKER_VERTEX;
    struct error problem = {0};
    if (kind != WORKER && kind != SUPERVISOR && kind != MULTI)
        unknown_code(&problem, "vertex kind", kind);
    else if (vertex->alignment > FIELD_MAX_ALIGNMENT || vertex->alignment & (vertex->alignment - 1))
        error_set(&problem, IPUSIM_INVALID_INPUT, "its state has an impossible alignment");
    else if (vertex->size > VERTEX_MAX_STATE_BYTES)
        error_set(&problem, IPUSIM_INVALID_INPUT, "its state is larger than a tile");
    return problem.status == IPUSIM_OK || set_problem(vertex, &problem, error);
}

static bool read_term(const struct tables *tables, struct capnp_struct record, unsigned at,
                      const struct vertex_class *vertex, struct constraint_term *term) {
    const char *name = field_name(tables, capnp_u32(record, at));
    *term = (struct constraint_term){.depth = capnp_u32(record, at + 4)};
    while (term->field < vertex->fields.count &&
           strcmp(vertex->fields.items[term->field].name, name) != 0)
        term->field++;
    return term->field < vertex->fields.count && term->depth && term->depth <= FIELD_MAX_RANK &&
           field_type_refers(vertex->fields.items[term->field].type);
}

/* Passes over forms that no public file has shown. Code that needed one faults with CONFLICT. */
static bool read_constraint(const struct tables *tables, struct capnp_struct record,
                            struct vertex_class *vertex, struct error *error) {
    enum { ELEMENT = 0, REGION = 1, DIFFERS = 6 };
    unsigned kind = capnp_u16(record, RULE_KIND);
    struct constraint constraint = {.kind =
                                        kind == REGION ? CONSTRAINT_REGIONS : CONSTRAINT_ELEMENTS};
    if (vertex->problem || (kind != ELEMENT && kind != REGION) ||
        capnp_u16(record, RULE_RELATION) != DIFFERS ||
        !read_term(tables, record, RULE_LEFT, vertex, &constraint.left) ||
        !read_term(tables, record, RULE_RIGHT, vertex, &constraint.right))
        return true;
    if (vertex->constraints.count == VERTEX_MAX_CONSTRAINTS)
        return fail_input(error, "%s has more than the limit of %d constraints", vertex->name,
                          VERTEX_MAX_CONSTRAINTS);
    struct constraint *slot = ARRAY_PUSH(vertex->constraints);
    if (slot)
        *slot = constraint;
    return slot || fail_memory(error);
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
    tables->constraints = capnp_list_at(all, TABLE_CONSTRAINTS);
    tables->entries = capnp_list_at(metadata, 1);
    if (!capnp_check(metadata.message, error))
        return false;
    if ((tables->vertices.count && !capnp_has_shape(all, 0, TABLE_COUNT)) ||
        !list_has_shape(tables->fields, 1, 1) || !list_has_shape(tables->vertices, 1, 2) ||
        !list_has_shape(tables->types, 3, 0) || tables->entries.count != tables->vertices.count)
        return fail_input(error, "its vertex metadata is from an SDK version that ipusim does not "
                                 "know: the records have other sizes");
    if (tables->vertices.count > VERTEX_MAX_CLASSES ||
        tables->fields.count > CODELET_MAX_TOTAL_FIELDS)
        return fail_input(error, "it has more than the limit of %d vertices or %d fields",
                          VERTEX_MAX_CLASSES, CODELET_MAX_TOTAL_FIELDS);
    return true;
}

bool vertex_metadata_read(struct capnp_struct metadata, enum sdk_era era,
                          struct vertex_classes *classes, struct error *error) {
    struct tables tables = {.era = era};
    if (!find_tables(metadata, &tables, error))
        return false;
    size_t first = classes->count;
    for (uint32_t i = 0; i < tables.vertices.count; i++) {
        struct vertex_class *vertex = ARRAY_PUSH(*classes);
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
    for (uint32_t i = 0; i < tables.constraints.count && i < CODELET_MAX_TOTAL_FIELDS; i++) {
        struct capnp_struct record = capnp_item(tables.constraints, i);
        uint32_t owner = capnp_u32(record, RULE_CLASS);
        if (owner >= tables.vertices.count)
            return fail_input(error, "it is corrupt: constraint %u belongs to no vertex", i);
        if (!read_constraint(&tables, record, &classes->items[first + owner], error))
            return false;
    }
    for (size_t i = first; i < classes->count; i++) {
        struct error problem = {0};
        if (!vertex_class_finish(&classes->items[i], &problem) &&
            !set_problem(&classes->items[i], &problem, error))
            return false;
    }
    return true;
}
