/* Gives fields their operands, sizes and values. Each change is checked in full before it is made.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/toolchain/vertex/slots.h"

/* A request, and what its path leads to. */
struct change {
    struct binding *binding;
    struct field_path path;
    struct error *error;
    const struct field_type *type;
    const struct slot *slot; /* as it stands; null if there is none yet, or for a value */
};

struct binding *binding_create(const struct vertex_class *class) {
    size_t slot_bytes = class->fields.count * sizeof(struct slot);
    struct binding *binding = calloc(1, sizeof *binding + slot_bytes + class->size);
    if (binding) {
        binding->class = class;
        binding->state = (uint8_t *)binding->slots + slot_bytes;
    }
    return binding;
}

static void clear(struct binding *binding, const struct field_type *type, struct slot *slot) {
    for (uint32_t i = 0; slot->items && holds_slots(type) && i < slot->count; i++)
        clear(binding, type->element, slot_at(slot, i));
    binding->has_replaced |= slot->source != NULL;
    free(slot->items);
    *slot = (struct slot){0};
}

void binding_free(struct binding *binding) {
    for (size_t i = 0; binding && i < binding->class->fields.count; i++)
        clear(binding, binding->class->fields.items[i].type, &binding->slots[i]);
    free(binding);
}

bool binding_has_replaced(const struct binding *binding) { return binding->has_replaced; }

void field_path_print(struct field_path path, struct buffer *text) {
    buffer_puts(text, path.field->name);
    for (unsigned i = 0; i < path.count && i <= FIELD_MAX_RANK; i++)
        buffer_printf(text, "[%" PRIu64 "]", path.indices[i]);
}

__attribute__((format(printf, 3, 4))) static bool
refuse(const struct change *change, const char *class_name, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    buffer_puts(&text, "the field '");
    field_path_print(change->path, &text);
    buffer_printf(&text, "' of '%s' ", change->binding->class->name);
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    error_set(change->error, IPUSIM_INVALID_INPUT, "%s", buffer_text(&text));
    change->error->class_name = class_name;
    buffer_free(&text);
    return false;
}

/* A table or a vector of values must fit a tile too. */
static uint64_t most_elements(const struct field_type *type, bool is_operand) {
    uint64_t most = reference_most_elements(field_type_form(type));
    if (is_operand)
        return most;
    return min_u64(most, VERTEX_MAX_STATE_BYTES / field_type_bytes(type->element));
}

static bool check_count(const struct change *change, const struct field_type *type, uint64_t count,
                        bool is_operand) {
    return count <= most_elements(type, is_operand) ||
           refuse(change, "overflow_error",
                  "has a %s vector, which holds at most %" PRIu64 " elements, not %" PRIu64,
                  layout_traits(type->layout)->name, most_elements(type, is_operand), count);
}

static struct slot *first_slot(const struct change *change) {
    return &change->binding->slots[change->path.field - change->binding->class->fields.items];
}

static bool follow_path(struct change *change) {
    const struct field_type *type = change->path.field->type;
    const struct slot *slot = first_slot(change);
    if (change->path.count > field_type_rank(type))
        return refuse(change, "index_error", "has too many indices for %s",
                      change->path.field->type_name);
    for (unsigned i = 0; i < change->path.count; i++, type = type->element) {
        uint64_t index = change->path.indices[i], size = type->length;
        if (type->kind == FIELD_VECTOR)
            size = slot && slot->has_size ? slot->count : most_elements(type, false);
        if (index >= size)
            return refuse(change, "index_error",
                          "does not exist: an index there must be below %" PRIu64, size);
        bool goes_on = slot && slot->items && holds_slots(type) && index < slot->count;
        slot = goes_on ? slot_at(slot, index) : NULL;
    }
    change->type = type;
    change->slot = slot;
    return true;
}

const struct field_type *binding_type_at(const struct binding *binding, struct field_path path,
                                         struct error *error) {
    struct change change = {.binding = (struct binding *)binding, .path = path, .error = error};
    return follow_path(&change) ? change.type : NULL;
}

/* Gives a table or a vector of values so many items. New ones are zeros. */
static bool resize(const struct change *change, const struct field_type *type, struct slot *slot,
                   uint64_t count) {
    size_t size = holds_slots(type) ? sizeof(struct slot) : field_type_bytes(type->element);
    if (slot->source)
        clear(change->binding, type, slot);
    for (uint64_t i = count; holds_slots(type) && i < slot->count; i++)
        clear(change->binding, type->element, slot_at(slot, i));
    if (count > slot->count) {
        if (!array_reserve(&slot->items, &slot->capacity, count, size))
            return fail_memory(change->error);
        memset((char *)slot->items + slot->count * size, 0, (count - slot->count) * size);
    }
    slot->count = (uint32_t)count;
    slot->is_given = true;
    return true;
}

/* The slot or the value at the end of the path, which is made if need be. */
static void *open_path(const struct change *change) {
    const struct field_type *type = change->path.field->type;
    void *place = field_type_refers(type) ? (void *)first_slot(change)
                                          : change->binding->state + change->path.field->offset;
    change->binding->has_replaced = false;
    for (unsigned i = 0; i < change->path.count; i++, type = type->element) {
        uint64_t index = change->path.indices[i];
        if (type->kind == FIELD_VECTOR) {
            struct slot *slot = place;
            if ((slot->source || index >= slot->count) && !resize(change, type, slot, index + 1))
                return NULL;
            place = slot->items;
        }
        size_t size = holds_slots(type) ? sizeof(struct slot) : field_type_bytes(type->element);
        place = (char *)place + index * size;
    }
    return place;
}

static bool check_size(const struct change *change, const struct slot *slot, uint64_t count) {
    return !slot || !slot->has_size || slot->count == count ||
           refuse(change, "graph_connection_error", "was given the size %u, not %" PRIu64,
                  slot->count, count);
}

static uint64_t element_count(struct bound_operand operand) {
    uint64_t count = 1;
    for (unsigned i = 0; i < operand.rank; i++)
        count *= operand.shape[i];
    return count;
}

static struct bound_operand row_of(struct bound_operand operand) {
    return (struct bound_operand){operand.source, operand.rank - 1, operand.shape + 1};
}

static bool check_operand(const struct change *change, struct bound_operand operand) {
    const struct field_type *type = change->type;
    uint64_t tables = 1;
    for (; holds_slots(type); type = type->element, operand = row_of(operand)) {
        if (operand.rank < (type->element->kind == FIELD_VECTOR ? 2U : 1U))
            return refuse(change, "graph_connection_error",
                          "takes an array of rows, with a dimension for each vector of %s",
                          change->path.field->type_name);
        if (!check_count(change, type, operand.shape[0], false))
            return false;
        if ((tables *= operand.shape[0]) > VERTEX_MAX_STATE_BYTES)
            return refuse(change, "overflow_error", "would have more rows than a tile can hold");
    }
    if (type->kind == FIELD_POINTER && element_count(operand) != 1)
        return refuse(change, "type_error", "takes exactly one element, not %" PRIu64,
                      element_count(operand));
    return check_count(change, type, element_count(operand), true);
}

static bool connect_slot(const struct change *change, const struct field_type *type,
                         struct slot *slot, struct bound_operand operand, uint64_t begin) {
    bool has_size = slot->has_size;
    clear(change->binding, type, slot);
    slot->has_size = has_size;
    if (!holds_slots(type)) {
        slot->count = (uint32_t)element_count(operand);
        slot->is_given = true;
        slot->source = operand.source;
        slot->begin = begin;
        return true;
    }
    struct bound_operand row = row_of(operand);
    bool ok = resize(change, type, slot, operand.shape[0]);
    for (uint32_t i = 0; ok && i < slot->count; i++)
        ok = connect_slot(change, type->element, slot_at(slot, i), row,
                          begin + i * element_count(row));
    return ok;
}

bool binding_connect(struct binding *binding, struct field_path path, struct bound_operand operand,
                     struct error *error) {
    struct change change = {.binding = binding, .path = path, .error = error};
    if (!follow_path(&change))
        return false;
    if (!field_type_refers(change.type) && field_type_access(path.field->type))
        return refuse(&change, "graph_connection_error",
                      "is one element of a vector, which can only be connected whole");
    if (!field_type_refers(change.type) || field_type_leaf(change.type)->kind != FIELD_SCALAR)
        return refuse(&change, "graph_connection_error", "takes a value, not a tensor");
    if (!check_operand(&change, operand) ||
        !check_size(&change, change.slot,
                    holds_slots(change.type) ? operand.shape[0] : element_count(operand)))
        return false;
    struct slot *slot = open_path(&change);
    return slot && connect_slot(&change, change.type, slot, operand, 0);
}

bool binding_set_size(struct binding *binding, struct field_path path, uint64_t size,
                      struct error *error) {
    struct change change = {.binding = binding, .path = path, .error = error};
    if (!follow_path(&change))
        return false;
    if (change.type->kind != FIELD_VECTOR)
        return refuse(&change, "graph_connection_error", "is not a vector, so it has no size");
    bool is_operand = !holds_slots(change.type) && field_type_access(path.field->type);
    if (!check_count(&change, change.type, size, is_operand))
        return false;
    if (change.slot && change.slot->source && change.slot->count != size)
        return refuse(&change, "graph_connection_error",
                      "is connected to %u elements, not %" PRIu64, change.slot->count, size);
    struct slot *slot = open_path(&change);
    if (!slot || (!is_operand && !slot->source && !resize(&change, change.type, slot, size)))
        return false;
    slot->count = (uint32_t)size;
    slot->has_size = slot->is_given = true;
    return true;
}

static bool set_vector(const struct change *change, const void *data, uint64_t bytes) {
    uint64_t size = field_type_bytes(change->type->element);
    if (holds_slots(change->type))
        return refuse(change, "graph_connection_error", "holds vectors; set each by its index");
    if (bytes % size)
        return refuse(change, "type_error", "takes a multiple of %" PRIu64 " bytes, not %" PRIu64,
                      size, bytes);
    if (!check_count(change, change->type, bytes / size, false) ||
        !check_size(change, change->slot, bytes / size))
        return false;
    struct slot *slot = open_path(change);
    if (!slot || !resize(change, change->type, slot, bytes / size))
        return false;
    if (bytes)
        memcpy(slot->items, data, bytes);
    return true;
}

bool binding_set_value(struct binding *binding, struct field_path path, const void *data,
                       uint64_t bytes, struct error *error) {
    struct change change = {.binding = binding, .path = path, .error = error};
    if (field_type_access(path.field->type))
        return refuse(&change, "graph_connection_error", "takes a tensor, not a value");
    if (!follow_path(&change))
        return false;
    if (change.type->kind == FIELD_VECTOR)
        return set_vector(&change, data, bytes);
    if (bytes != field_type_bytes(change.type))
        return refuse(&change, "type_error", "takes %" PRIu64 " bytes, not %" PRIu64,
                      field_type_bytes(change.type), bytes);
    void *value = open_path(&change);
    if (value)
        memcpy(value, data, bytes);
    return value != NULL;
}
