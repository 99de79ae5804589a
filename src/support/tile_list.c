#include "src/support/tile_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANGES_SHOWN = 8, MOST_TILES_LISTED = 1 << 24 };

bool tile_list_add(tile_list *tiles, uint32_t tile) {
    uint32_t *item = ARRAY_PUSH(*tiles);
    if (item)
        *item = tile;
    return item != NULL;
}

static bool take_number(const char **at, uint64_t *number) {
    *at += strspn(*at, " \t");
    if (**at < '0' || **at > '9')
        return false;
    char *end;
    *number = strtoull(*at, &end, 10);
    *at = end + strspn(end, " \t");
    return true;
}

static bool take_range(const char **at, uint64_t *first, uint64_t *last) {
    if (!take_number(at, first))
        return false;
    *last = *first;
    if (**at != '-')
        return true;
    ++*at;
    return take_number(at, last);
}

static bool add_range(tile_list *tiles, uint64_t first, uint64_t last, uint32_t tile_count,
                      struct error *error) {
    if (first > last)
        return fail_input(error, "the range %" PRIu64 "-%" PRIu64 " runs backwards", first, last);
    if (last >= tile_count)
        return fail_input(error, "tile %" PRIu64 " is out of range: the target has tiles 0 to %u",
                          last, tile_count - 1);
    if (tiles->count + (last - first) >= MOST_TILES_LISTED)
        return fail_input(error, "the list has more than %d tiles", MOST_TILES_LISTED);
    for (uint64_t tile = first; tile <= last; tile++)
        if (!tile_list_add(tiles, (uint32_t)tile))
            return fail_memory(error);
    return true;
}

bool tile_list_parse_repeats(const char *text, uint32_t tile_count, tile_list *tiles,
                             struct error *error) {
    if (strcmp(text, "all") == 0)
        return add_range(tiles, 0, tile_count - 1, tile_count, error);
    for (const char *at = text;; at++) {
        uint64_t first;
        uint64_t last;
        if (!take_range(&at, &first, &last) || (*at && *at != ','))
            return fail_input(error, "'%.80s' is not a list of tiles such as \"7\" or \"0-45,100\"",
                              text);
        if (!add_range(tiles, first, last, tile_count, error))
            return false;
        if (!*at)
            return true;
    }
}

bool tile_list_parse(const char *text, uint32_t tile_count, tile_list *tiles, struct error *error) {
    if (!tile_list_parse_repeats(text, tile_count, tiles, error))
        return false;
    if (!strchr(text, ','))
        return true;
    bool *seen = calloc(tile_count, sizeof *seen);
    bool ok = seen || fail_memory(error);
    for (size_t index = 0; ok && index < tiles->count; index++) {
        uint32_t tile = tiles->items[index];
        ok = !seen[tile] || fail_input(error, "tile %u is listed twice", tile);
        seen[tile] = true;
    }
    free(seen);
    return ok;
}

static int compare_numbers(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

void tile_list_sort(tile_list *tiles) {
    if (tiles->count)
        qsort(tiles->items, tiles->count, sizeof *tiles->items, compare_numbers);
}

void tile_list_describe(const tile_list *tiles, struct buffer *text) {
    if (tiles->count == 1) {
        buffer_printf(text, "tile %u", tiles->items[0]);
        return;
    }
    buffer_printf(text, "%zu tiles (", tiles->count);
    size_t first = 0;
    for (unsigned shown = 0; first < tiles->count && shown < MOST_RANGES_SHOWN; shown++) {
        size_t last = first;
        while (last + 1 < tiles->count && tiles->items[last + 1] == tiles->items[last] + 1)
            last++;
        buffer_printf(text, "%s%u", shown ? "," : "", tiles->items[first]);
        if (last > first)
            buffer_printf(text, "-%u", tiles->items[last]);
        first = last + 1;
    }
    buffer_puts(text, first < tiles->count ? ",...)" : ")");
}
