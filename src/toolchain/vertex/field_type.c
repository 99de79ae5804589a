#include "src/toolchain/vertex/field_type.h"

#include <stdlib.h>
#include <string.h>

#include "sim/array.h"

static const struct scalar_type scalars[] = {
    {"bool", IPUSIM_BOOL},
    {"char", IPUSIM_INT8},
    {"signed char", IPUSIM_INT8},
    {"unsigned char", IPUSIM_UINT8},
    {"short", IPUSIM_INT16},
    {"unsigned short", IPUSIM_UINT16},
    {"int", IPUSIM_INT32},
    {"unsigned", IPUSIM_UINT32},
    {"unsigned int", IPUSIM_UINT32},
    {"long", IPUSIM_INT32},
    {"unsigned long", IPUSIM_UINT32},
    {"long long", IPUSIM_INT64},
    {"unsigned long long", IPUSIM_UINT64},
    {"quarter", IPUSIM_FP8_143},
    {"half", IPUSIM_HALF},
    {"float", IPUSIM_FLOAT},
    {"double", IPUSIM_DOUBLE},
};

const struct scalar_type *scalar_type_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (strcmp(scalars[i].name, name) == 0)
            return &scalars[i];
    return NULL;
}

bool scalar_type_takes(const struct scalar_type *scalar, ipusim_type type) {
    return type == scalar->type ||
           (type_is_fp8(scalar->type) && type_in_numpy(type) == IPUSIM_UINT8);
}

struct field_type *field_type_insert(struct field_type **end, enum field_kind kind) {
    struct field_type *type = malloc(sizeof *type);
    if (type) {
        *type = (struct field_type){.kind = kind, .element = *end};
        *end = type;
    }
    return type;
}

bool field_type_add_rows(struct field_type *list) {
    struct field_type *rows = field_type_insert(&list->element, FIELD_VECTOR);
    if (!rows)
        return false;
    rows->layout = list->layout == LAYOUT_DELTAN ? LAYOUT_DELTAN_ROW : LAYOUT_DELTANELEMENTS_ROW;
    rows->alignment = list->alignment;
    rows->interleaved = list->interleaved;
    list->alignment = 0;
    list->interleaved = false;
    return true;
}

bool field_type_give_access(struct field_type **type, enum field_access access) {
    bool needs_pointer = (*type)->kind != FIELD_VECTOR || (*type)->access != FIELD_VALUE;
    if (needs_pointer && !field_type_insert(type, FIELD_POINTER))
        return false;
    (*type)->access = access;
    return true;
}

void field_type_free(struct field_type *type) {
    while (type) {
        struct field_type *element = type->element;
        free(type);
        type = element;
    }
}

uint64_t field_type_bytes(const struct field_type *type) {
    switch (type->kind) {
    case FIELD_SCALAR: return type_size(type->scalar->type);
    case FIELD_STRUCT: return type->bytes;
    case FIELD_ARRAY: return min_u64(type->length * field_type_bytes(type->element), UINT32_MAX);
    default: return layout_traits(type->layout)->bytes;
    }
}

uint32_t field_type_alignment(const struct field_type *type) {
    switch (type->kind) {
    case FIELD_SCALAR:
        return type->scalar->type == IPUSIM_DOUBLE ? 4 : type_size(type->scalar->type);
    case FIELD_STRUCT: return type->alignment;
    case FIELD_ARRAY: return field_type_alignment(type->element);
    default: return layout_traits(type->layout)->alignment;
    }
}

static bool is_indexed(const struct field_type *type) {
    return type->kind == FIELD_VECTOR || type->kind == FIELD_ARRAY;
}

unsigned field_type_rank(const struct field_type *type) {
    return type ? is_indexed(type) + field_type_rank(type->element) : 0;
}

const struct field_type *field_type_leaf(const struct field_type *type) {
    return type->element ? field_type_leaf(type->element) : type;
}

enum field_access field_type_access(const struct field_type *type) {
    return type->access || !type->element ? type->access : field_type_access(type->element);
}

struct reference_form field_type_form(const struct field_type *type) {
    const struct field_type *rows = layout_is_list(type->layout) ? type->element : type;
    uint64_t alignment = max_u64(rows->alignment, field_type_alignment(rows->element));
    return (struct reference_form){(uint8_t)type->layout, (uint8_t)__builtin_ctzll(alignment)};
}

uint32_t field_type_max_size(const struct field_type *type, unsigned dimension) {
    enum { SHORT_SPAN_PROMISE = 2047 }; /* the SDK uses 11 of the 12 bits */
    if (dimension)
        return field_type_max_size(type->element, dimension - 1);
    if (type->kind == FIELD_ARRAY)
        return type->length;
    return type->layout == LAYOUT_SHORT_SPAN ? SHORT_SPAN_PROMISE
                                             : reference_most_elements(field_type_form(type));
}

static bool check_link(const struct field_type *type, struct error *error) {
    const struct field_type *element = type->element;
    if (type->alignment > FIELD_MAX_ALIGNMENT || type->alignment & (type->alignment - 1))
        return fail_input(error, "the alignment %u is impossible", type->alignment);
    if (type->kind == FIELD_STRUCT && (!type->alignment || type->bytes % type->alignment))
        return fail_input(error, "a struct's size must be a multiple of its alignment");
    if (type->access && field_type_access(element))
        return fail_input(error, "one Input, Output or InOut holds another");
    if (type->access && field_type_leaf(type)->kind != FIELD_SCALAR)
        return fail_input(error, "an Input, Output or InOut holds numbers, not structs");
    if (type->kind == FIELD_ARRAY && field_type_refers(element))
        return fail_input(error, "an array holds values; use a Vector");
    if (field_type_refers(type) && element->kind == FIELD_ARRAY)
        return fail_input(error, "an array can only lie in the state; use a Struct");
    if (layout_is_list(type->layout) &&
        (element->element->element || element->element->access != FIELD_VALUE))
        return fail_input(error, "a VectorList holds numbers; put its Input around it");
    return true;
}

bool field_type_check(const struct field_type *type, struct error *error) {
    unsigned depth = 0;
    for (const struct field_type *link = type; link->element; link = link->element)
        depth++;
    if (depth > FIELD_MAX_RANK)
        return fail_input(error, "vectors are nested more than %d deep", FIELD_MAX_RANK);
    for (; type; type = type->element)
        if (!check_link(type, error))
            return false;
    return true;
}

static void print_vector(const struct field_type *type, struct buffer *text) {
    bool is_list = layout_is_list(type->layout);
    const struct field_type *rows = is_list ? type->element : type;
    buffer_puts(text, is_list ? "VectorList<" : "Vector<");
    field_type_print(rows->element, text);
    if (type->layout != LAYOUT_SPAN || rows->interleaved ||
        rows->alignment > field_type_alignment(rows->element))
        buffer_printf(text, ", %s, %u%s", layout_traits(type->layout)->name,
                      rows->alignment ? rows->alignment : field_type_alignment(rows->element),
                      rows->interleaved ? ", true" : "");
    buffer_puts(text, ">");
}

void field_type_print(const struct field_type *type, struct buffer *text) {
    static const char *const wrappers[] = {"", "Input<", "Output<", "InOut<"};
    if (!type) {
        buffer_puts(text, "?");
        return;
    }
    buffer_puts(text, wrappers[type->access]);
    switch (type->kind) {
    case FIELD_SCALAR: buffer_puts(text, type->scalar->name); break;
    case FIELD_STRUCT: buffer_printf(text, "Struct<%u, %u>", type->bytes, type->alignment); break;
    case FIELD_ARRAY:
        buffer_puts(text, "Array<");
        field_type_print(type->element, text);
        buffer_printf(text, ", %u>", type->length);
        break;
    case FIELD_POINTER: field_type_print(type->element, text); break;
    case FIELD_VECTOR: print_vector(type, text); break;
    }
    buffer_puts(text, type->access ? ">" : "");
}
