/* A hash table from names to indices. Starts as {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Text that need not end in a null. */
struct span {
    const char *text;
    size_t length;
};

static inline struct span span_of(const char *text) { return (struct span){text, strlen(text)}; }

static inline bool span_equals(struct span a, struct span b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}

static inline bool span_is(struct span span, const char *text) {
    return span_equals(span, span_of(text));
}

/* The arguments of "%.*s", cut to a length that suits a message. */
#define SPAN_ARGUMENTS(span) (int)((span).length < 300 ? (span).length : 300), (span).text

struct name_table {
    struct name_slot *slots;
    size_t count, capacity;
};

/* -1 if the name is absent. */
int32_t names_find(const struct name_table *table, struct span name);
/* Adds or replaces, and borrows the name. False when memory runs out. */
bool names_set(struct name_table *table, struct span name, int32_t index);
/* The same with a copy of the name, which it gives. That lasts until the table is freed. Null when
 * memory runs out. */
const char *names_set_copy(struct name_table *table, const char *name, int32_t index);
void names_free(struct name_table *table);
