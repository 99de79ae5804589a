/* Numbers the distinct names of steps, functions and symbols in order of first use. */
#pragma once

/* The toolchain has functions of the same names. */
#define names_find trace_names_find
#define names_free trace_names_free

#include "sim/array.h"
#include "src/support/error.h"

enum { NAMES_MAX_COUNT = 1 << 20, NAMES_MAX_BYTES = 1 << 26 };

/* Starts as {0}. */
struct names {
    ARRAY(char *) texts;
    size_t bytes;
    uint32_t *slots; /* a hash table of ids plus one */
    size_t slot_count;
};

bool names_intern(struct names *names, const char *text, uint32_t *id, struct error *error);
bool names_find(const struct names *names, const char *text, uint32_t *id);
void names_free(struct names *names);

static inline const char *names_text(const struct names *names, size_t id) {
    return names->texts.items[id];
}

/* The item of an ARRAY that is indexed by id, which grows with zeroed items to hold it; null when
 * memory runs out. */
#define ARRAY_AT(array, id)                                                                        \
    ((__typeof__((array).items))array_at(&(array).items, &(array).count, &(array).capacity, id,    \
                                         sizeof *(array).items)) /* NOLINT */

void *array_at(void *items, size_t *count, size_t *capacity, size_t index, size_t item_size);
