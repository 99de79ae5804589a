#include "src/trace/filter.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/tile_list.h"

/* Leaves *value alone if there are no digits. */
static bool take_number(const char **text, uint64_t *value) {
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18)
        return false;
    *value = strtoull(*text, NULL, 10);
    *text += digits;
    return true;
}

static bool parse_cycles(struct trace_filter *filter, const char *text) {
    bool has_first = take_number(&text, &filter->first_cycle);
    if (*text++ != '-')
        return false;
    bool has_last = take_number(&text, &filter->last_cycle);
    return (has_first || has_last) && !*text && filter->first_cycle <= filter->last_cycle;
}

static bool parse_tiles(struct trace_filter *filter, const char *text, struct error *error) {
    tile_list list = {0};
    filter->tiles = calloc(filter->tile_count, sizeof *filter->tiles);
    if (!filter->tiles)
        return fail_memory(error);
    bool ok = tile_list_parse(text, filter->tile_count, &list, error);
    for (size_t at = 0; ok && at < list.count; at++)
        filter->tiles[list.items[at]] = true;
    if (!ok)
        error_prefix(error, "the choice of tiles: ");
    free(list.items);
    return ok;
}

bool trace_filter_parse(struct trace_filter *filter, const char *tiles, const char *cycles,
                        uint32_t tile_count, struct error *error) {
    *filter = (struct trace_filter){.tile_count = tile_count, .last_cycle = UINT64_MAX};
    if (cycles && !parse_cycles(filter, cycles))
        return fail_input(error, "'%s' is not a range of cycles such as 1000-2000, 1000- or -2000",
                          cycles);
    return !tiles || parse_tiles(filter, tiles, error);
}

void trace_filter_free(struct trace_filter *filter) { free(filter->tiles); }

bool trace_filter_has_tile(const struct trace_filter *filter, uint64_t tile) {
    return !filter->tiles || (tile < filter->tile_count && filter->tiles[tile]);
}
