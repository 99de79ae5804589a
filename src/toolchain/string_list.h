/* Owned strings, with a null after the last, as a program's arguments need. Starts as {0}. A failed
 * allocation sets `failed`, so one check at the end is enough. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct string_list {
    char **items;
    size_t count, capacity;
    bool failed;
};

/* Gives the new string, or null. */
__attribute__((format(printf, 2, 3))) const char *string_list_add(struct string_list *list,
                                                                  const char *format, ...);
void string_list_free(struct string_list *list);
