/* Builds the vertex state of a compiled class from fields that are given by name. */
#include "src/frontends/call/call.h"

static const char option[] = "--field";

static const struct value_type *reference_type(enum field_layout layout) {
    static const char *const names[] = {[FIELD_POINTER] = "ptr",
                                        [FIELD_SPAN] = "span",
                                        [FIELD_SHORT_SPAN] = "shortspan",
                                        [FIELD_SCALED_128] = "scaled128"};
    return value_type_named(names[layout]);
}

static const struct value_type *scalar_type(ipusim_type dtype) {
    static const char *const names[TYPE_COUNT] = {
        [IPUSIM_BOOL] = "u8",    [IPUSIM_INT8] = "i8",    [IPUSIM_UINT8] = "u8",
        [IPUSIM_INT16] = "i16",  [IPUSIM_UINT16] = "u16", [IPUSIM_INT32] = "i32",
        [IPUSIM_UINT32] = "u32", [IPUSIM_INT64] = "i64",  [IPUSIM_UINT64] = "u64",
        [IPUSIM_HALF] = "f16",   [IPUSIM_FLOAT] = "f32"};
    return names[dtype] ? value_type_named(names[dtype]) : NULL;
}

/* Adds the table "NAME.rows", and makes the value refer to it. */
static bool add_row_table(ipusim_call *call, const struct codelet_field *field,
                          struct call_value *value) {
    uint32_t rows = buffer_rows(call_find_buffer(call, value->text));
    struct call_value row = {
        .type = reference_type(field->row_layout), .option = option, .text = value->text};
    struct buffer name = {0};
    buffer_printf(&name, "%s.rows", field->name);
    struct call_buffer *table = name.failed ? NULL : call_add_buffer(call, span_of(name.data));
    buffer_free(&name);
    if (!table)
        return fail_memory(call->error); /* unless another cause came first */
    table->is_table = table->packed = true;
    value->text = span_of(table->name);
    for (; (uint32_t)row.row < rows; row.row++)
        if (!call_add_value(call, row, &table->fields))
            return false;
    return true;
}

static bool bind_vector(ipusim_call *call, const struct codelet_field *field, const char *binding,
                        struct call_value *value) {
    if (!call_read_buffer(call, option, binding))
        return false;
    struct call_buffer *buffer = &call->buffers.items[call->buffers.count - 1];
    if (buffer->array.type.dtype != field->dtype)
        return fail_input(call->error, "%s %s: %s holds %s, not %s", option, field->name,
                          field->type_name, type_name(field->dtype),
                          type_name(buffer->array.type.dtype));
    if ((field->depth == 0 && buffer_count(buffer) != 1) ||
        (field->depth == 2 && buffer->array.type.shape.rank < 2))
        return fail_input(call->error, "%s %s: %s needs %s", option, field->name, field->type_name,
                          field->depth ? "an array of rows, with two dimensions"
                                       : "exactly one element");
    buffer->alignment = (uint32_t)max_u64(buffer->alignment, field->alignment);
    buffer->interleaved |= field->interleaved;
    value->type = reference_type(field->layout);
    value->text = span_of(buffer->name);
    if (field->depth < 2)
        return true;
    uint32_t least = field->row_layout == FIELD_SCALED_128 ? 16 : 1;
    buffer->row_alignment =
        (uint32_t)max_u64(max_u64(buffer->row_alignment, least), field->alignment);
    return add_row_table(call, field, value);
}

static bool bind_field(ipusim_call *call, const struct codelet_class *vertex, const char *binding) {
    struct span name;
    const char *text;
    const char *kept =
        call_split(call, option, binding, &name, &text) ? call_intern(call, name) : NULL;
    const struct codelet_field *field = kept ? codelet_find_field(vertex, kept, call->error) : NULL;
    if (!field)
        return false;
    struct call_value value = {.option = option, .text = span_of(text), .row = CALL_WHOLE};
    if (field->access == FIELD_VALUE && field->depth == 0) {
        value.type = scalar_type(field->dtype);
    } else {
        /* One element behind a pointer may be written as a bare number. */
        struct buffer spelled = {0};
        bool is_bare = field->depth == 0 && strspn(text, "+-.0123456789") && !strstr(text, ".npy");
        buffer_printf(&spelled, "%s=%s%s%s", kept, is_bare ? type_name(field->dtype) : "",
                      is_bare ? ":" : "", text);
        bool ok = spelled.failed ? fail_memory(call->error)
                                 : bind_vector(call, field, spelled.data, &value);
        buffer_free(&spelled);
        if (!ok)
            return false;
    }
    if (!value.type || (uint64_t)field->offset + value.type->bytes > vertex->size)
        return fail_input(call->error, "%s %s: a field of type %s cannot be set", option,
                          field->name, field->type_name);
    struct value_list *state = &call_find_buffer(call, span_of("state"))->fields;
    if (!call_add_value(call, value, state))
        return false;
    state->values.items[state->values.count - 1].offset = field->offset;
    state->bytes = vertex->size;
    return true;
}

static bool check_all_bound(ipusim_call *call, const struct codelet_class *vertex,
                            const char *const *bindings) {
    for (size_t index = 0; index < vertex->fields.count; index++) {
        const struct codelet_field *field = &vertex->fields.items[index];
        size_t length = strlen(field->name), uses = 0;
        for (size_t at = 0; at < string_count(bindings); at++)
            uses += strncmp(bindings[at], field->name, length) == 0 && bindings[at][length] == '=';
        if (uses != 1)
            return fail_input(call->error, "%s: its field '%s' (%s) needs one %s %s=...",
                              vertex->name, field->name, field->type_name, option, field->name);
    }
    return true;
}

bool call_bind_fields(ipusim_call *call, const struct codelet_class *vertex,
                      const char *const *bindings) {
    if (vertex->problem || vertex->size > OBJECT_MAX_SECTION_BYTES)
        return fail_input(call->error, "%s: %s; lay its state out with --state", vertex->name,
                          vertex->problem ? vertex->problem : "it is too large");
    struct call_buffer *state = call_add_buffer(call, span_of("state"));
    if (!state)
        return false;
    state->is_table = state->packed = true;
    state->fields.bytes = vertex->size;
    for (size_t at = 0; at < string_count(bindings); at++)
        if (!bind_field(call, vertex, bindings[at]))
            return false;
    return check_all_bound(call, vertex, bindings);
}
