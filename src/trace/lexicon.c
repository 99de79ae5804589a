#include "src/trace/lexicon.h"

#include <stdlib.h>
#include <string.h>

bool lexicon_find(const struct lexicon *names, const char *text, uint32_t *id) {
    int32_t found = names_find(&names->ids, span_of(text));
    *id = (uint32_t)found;
    return found >= 0;
}

bool lexicon_intern(struct lexicon *names, const char *text, uint32_t *id, struct error *error) {
    if (lexicon_find(names, text, id))
        return true;
    names->bytes += strlen(text);
    if (names->texts.count == LEXICON_MAX_COUNT || names->bytes > LEXICON_MAX_BYTES)
        return fail_input(error, "a trace may have %d different names, of %d bytes in all",
                          LEXICON_MAX_COUNT, LEXICON_MAX_BYTES);
    char *copy = strdup(text);
    char **place = copy ? ARRAY_PUSH(names->texts) : NULL;
    if (!place) {
        free(copy);
        return fail_memory(error);
    }
    *place = copy;
    *id = (uint32_t)names->texts.count - 1;
    return names_set(&names->ids, span_of(copy), (int32_t)*id) || fail_memory(error);
}

void lexicon_free(struct lexicon *names) {
    for (size_t id = 0; id < names->texts.count; id++)
        free(names->texts.items[id]);
    free(names->texts.items);
    names_free(&names->ids);
    *names = (struct lexicon){0};
}

void *array_at(void *items, size_t *count, size_t *capacity, size_t index, size_t item_size) {
    while (*count <= index)
        if (!array_push(items, count, capacity, item_size))
            return NULL;
    char *first;
    memcpy(&first, items, sizeof first);
    return first + index * item_size;
}
