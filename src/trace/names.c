#include "src/trace/names.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *slot_for(const struct names *names, const char *text) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *at = text; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
    for (hash ^= hash >> 32;; hash++) {
        uint32_t *slot = &names->slots[hash & (names->slot_count - 1)];
        if (!*slot || strcmp(names_text(names, *slot - 1), text) == 0)
            return slot;
    }
}

static bool grow_table(struct names *names) {
    size_t slot_count = max_u64(64, 2 * names->slot_count);
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (uint32_t id = 0; id < names->texts.count; id++)
        *slot_for(names, names_text(names, id)) = id + 1;
    return true;
}

bool names_find(const struct names *names, const char *text, uint32_t *id) {
    uint32_t slot = names->slots ? *slot_for(names, text) : 0;
    *id = slot - 1;
    return slot != 0;
}

bool names_intern(struct names *names, const char *text, uint32_t *id, struct error *error) {
    if (names_find(names, text, id))
        return true;
    names->bytes += strlen(text);
    if (names->texts.count == NAMES_MAX_COUNT || names->bytes > NAMES_MAX_BYTES)
        return fail_input(error, "a trace may have %d different names, of %d bytes in all",
                          NAMES_MAX_COUNT, NAMES_MAX_BYTES);
    if (2 * names->texts.count >= names->slot_count && !grow_table(names))
        return fail_memory(error);
    char *copy = strdup(text);
    char **place = copy ? ARRAY_PUSH(names->texts) : NULL;
    if (!place) {
        free(copy);
        return fail_memory(error);
    }
    *place = copy;
    *id = (uint32_t)names->texts.count - 1;
    *slot_for(names, text) = *id + 1;
    return true;
}

void names_free(struct names *names) {
    for (size_t id = 0; id < names->texts.count; id++)
        free(names->texts.items[id]);
    free(names->texts.items);
    free(names->slots);
    *names = (struct names){0};
}

void *array_at(void *items, size_t *count, size_t *capacity, size_t index, size_t item_size) {
    while (*count <= index)
        if (!array_push(items, count, capacity, item_size))
            return NULL;
    char *first;
    memcpy(&first, items, sizeof first);
    return first + index * item_size;
}
