#include "src/support/names.h"

#include <stdlib.h>

struct name_slot {
    struct span name;
    int32_t index;
    bool owns_name;
};

static struct name_slot *slot_for(const struct name_table *table, struct span name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < name.length; at++)
        hash = (hash ^ (uint8_t)name.text[at]) * 0x100000001b3;
    for (size_t at = hash ^ hash >> 32;; at++) {
        struct name_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->name.text || span_equals(slot->name, name))
            return slot;
    }
}

static bool grow(struct name_table *table) {
    struct name_table larger = {.count = table->count,
                                .capacity = table->capacity ? table->capacity * 2 : 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t at = 0; at < table->capacity; at++)
        if (table->slots[at].name.text)
            *slot_for(&larger, table->slots[at].name) = table->slots[at];
    free(table->slots);
    *table = larger;
    return true;
}

int32_t names_find(const struct name_table *table, struct span name) {
    if (table->count == 0)
        return -1;
    const struct name_slot *slot = slot_for(table, name);
    return slot->name.text ? slot->index : -1;
}

bool names_set(struct name_table *table, struct span name, int32_t index) {
    if (table->count * 2 >= table->capacity && !grow(table))
        return false;
    struct name_slot *slot = slot_for(table, name);
    table->count += !slot->name.text;
    if (!slot->owns_name)
        slot->name = name;
    slot->index = index;
    return true;
}

const char *names_set_copy(struct name_table *table, const char *name, int32_t index) {
    struct span span = span_of(name);
    struct name_slot *slot = table->count ? slot_for(table, span) : NULL;
    if (slot && slot->owns_name) {
        slot->index = index;
        return slot->name.text;
    }
    char *copy = strdup(name);
    if (!copy || !names_set(table, (struct span){copy, span.length}, index)) {
        free(copy);
        return NULL;
    }
    slot_for(table, span)->owns_name = true;
    return copy;
}

void names_free(struct name_table *table) {
    for (size_t at = 0; at < table->capacity; at++)
        if (table->slots[at].owns_name)
            free((char *)table->slots[at].name.text);
    free(table->slots);
    *table = (struct name_table){0};
}
