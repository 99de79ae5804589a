/* Numbers the distinct names of steps, functions and symbols in order of first use. */
#pragma once

#include "sim/array.h"
#include "src/support/error.h"
#include "src/support/names.h"

enum { LEXICON_MAX_COUNT = 1 << 20, LEXICON_MAX_BYTES = 1 << 26 };

/* Starts as {0}. */
struct lexicon {
    ARRAY(char *) texts;
    size_t bytes;
    struct name_table ids;
};

bool lexicon_intern(struct lexicon *names, const char *text, uint32_t *id, struct error *error);
bool lexicon_find(const struct lexicon *names, const char *text, uint32_t *id);
void lexicon_free(struct lexicon *names);

static inline const char *lexicon_text(const struct lexicon *names, size_t id) {
    return names->texts.items[id];
}

/* The item of an ARRAY that is indexed by id, which grows with zeroed items to hold it; null when
 * memory runs out. */
#define ARRAY_AT(array, id)                                                                        \
    ((__typeof__((array).items))array_at(&(array).items, &(array).count, &(array).capacity, id,    \
                                         sizeof *(array).items)) /* NOLINT */

void *array_at(void *items, size_t *count, size_t *capacity, size_t index, size_t item_size);
