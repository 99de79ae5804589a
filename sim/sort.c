#include "sim/sort.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, SHORT_LIST = 48 };

static void sort_by_insertion(struct sort_entry *entries, size_t count) {
    for (size_t next = 1; next < count; next++) {
        struct sort_entry entry = entries[next];
        size_t at = next;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void sort_by_digit(const struct sort_entry *from, struct sort_entry *to, size_t count,
                          unsigned shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t at = 0; at < count; at++)
        starts[(from[at].key >> shift) % DIGITS + 1]++;
    for (unsigned digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t at = 0; at < count; at++)
        to[starts[(from[at].key >> shift) % DIGITS]++] = from[at];
}

bool sort_entries(struct sort_entry *entries, size_t count) {
    if (count <= SHORT_LIST) {
        sort_by_insertion(entries, count);
        return true;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t at = 1; at < count; at++) {
        varying |= entries[at].key ^ entries[0].key;
        sorted &= entries[at - 1].key <= entries[at].key;
    }
    if (sorted)
        return true;
    struct sort_entry *spare = malloc(count * sizeof *spare);
    if (!spare)
        return false;
    struct sort_entry *from = entries, *to = spare;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        sort_by_digit(from, to, count, shift);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        to = from;
        from = from == entries ? spare : entries;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
    free(spare);
    return true;
}
