/* Walks a binding, to list its operands or the blocks of its state. */
#include <stdlib.h>

#include "src/toolchain/vertex/slots.h"

struct visit {
    operand_visitor *visitor;
    void *context;
    const struct vertex_field *field;
};

static void visit_slot(const struct visit *visit, const struct field_type *type,
                       const struct slot *slot) {
    if (slot->source)
        visit->visitor(visit->context, visit->field, slot->source, slot->begin, slot->count);
    for (uint32_t i = 0; slot->items && holds_slots(type) && i < slot->count; i++)
        visit_slot(visit, type->element, slot_at(slot, i));
}

void binding_visit_operands(const struct binding *binding, operand_visitor *visitor,
                            void *context) {
    for (size_t i = 0; i < binding->class->fields.count; i++) {
        const struct vertex_field *field = &binding->class->fields.items[i];
        visit_slot(&(struct visit){visitor, context, field}, field->type, &binding->slots[i]);
    }
}

struct walk {
    struct state_layout *layout;
    const char *owner;
    struct error *error;
    const struct vertex_field *field;
    uint64_t indices[FIELD_MAX_RANK];
    unsigned depth;
};

static bool refuse(const struct walk *walk, const char *class_name, const char *reason) {
    struct buffer name = {0};
    field_path_print((struct field_path){walk->field, walk->indices, walk->depth}, &name);
    error_set(walk->error, IPUSIM_INVALID_INPUT, "the field '%s' of %s %s", buffer_text(&name),
              walk->owner, reason);
    walk->error->class_name = class_name;
    buffer_free(&name);
    return false;
}

/* Null `data` stands for zeros. */
static bool add_block(struct walk *walk, struct state_block block, const void *data) {
    struct buffer *contents = &walk->layout->contents;
    if (walk->field && contents->size > 2 * (size_t)VERTEX_MAX_STATE_BYTES)
        return refuse(walk, "overflow_error", "makes its state larger than a tile");
    block.start = (uint32_t)contents->size;
    if (data)
        buffer_append(contents, data, block.bytes);
    else
        buffer_extend(contents, block.bytes);
    struct state_block *added = contents->failed ? NULL : ARRAY_PUSH(walk->layout->blocks);
    if (added)
        *added = block;
    return added || fail_memory(walk->error);
}

static bool add_slot(struct walk *walk, const struct field_type *type, const struct slot *slot,
                     uint32_t holder, uint32_t at) {
    bool is_table = holds_slots(type);
    bool lacks_operand = !slot->is_given || (!is_table && !slot->source && slot->count);
    if (lacks_operand && field_type_access(walk->field->type))
        return refuse(walk, "graph_connection_error", "is not connected");
    uint32_t size = (uint32_t)field_type_bytes(type->element);
    uint32_t self = (uint32_t)walk->layout->blocks.count;
    struct state_block block = {.field = walk->field,
                                .type = type,
                                .holder = holder,
                                .at = at,
                                .count = slot->count,
                                .source = slot->source,
                                .begin = slot->begin,
                                .bytes = slot->source ? 0 : slot->count * size};
    bool ok = add_block(walk, block, is_table ? NULL : slot->items);
    for (uint32_t i = 0; ok && is_table && i < slot->count; i++) {
        walk->indices[walk->depth++] = i;
        ok = add_slot(walk, type->element, slot_at(slot, i), self, i * size);
        walk->depth--;
    }
    return ok;
}

bool binding_lay_out(const struct binding *binding, const char *owner, struct state_layout *layout,
                     struct error *error) {
    const struct vertex_class *class = binding->class;
    struct walk walk = {.layout = layout, .owner = owner, .error = error};
    layout->blocks.count = layout->contents.size = 0;
    bool ok = add_block(&walk, (struct state_block){.bytes = class->size}, binding->state);
    for (size_t i = 0; ok && i < class->fields.count; i++) {
        walk.field = &class->fields.items[i];
        if (field_type_refers(walk.field->type))
            ok = add_slot(&walk, walk.field->type, &binding->slots[i], 0, walk.field->offset);
    }
    return ok;
}

void state_layout_free(struct state_layout *layout) {
    free(layout->blocks.items);
    buffer_free(&layout->contents);
    *layout = (struct state_layout){0};
}
