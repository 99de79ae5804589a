/* Which tile holds each element. */
#include <stdlib.h>

#include "src/graph/view.h"

enum { DEFAULT_GRAIN_BYTES = 8, DEFAULT_LEAST_BYTES = 128 };

static bool append(tile_ranges *ranges, struct tile_range range) {
    struct tile_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && last->end == range.begin && last->tile == range.tile) {
        last->end = range.end;
        return true;
    }
    last = ARRAY_PUSH(*ranges);
    if (last)
        *last = range;
    return last != NULL;
}

/* Merges two tidy lists; `newer` wins where they overlap. */
static bool overlay(tile_ranges *older, const tile_ranges *newer, tile_ranges *result) {
    bool ok = true;
    size_t next = 0;
    for (size_t i = 0; i <= newer->count; i++) {
        struct tile_range top =
            i < newer->count ? newer->items[i] : (struct tile_range){UINT64_MAX, UINT64_MAX, 0};
        for (; next < older->count && older->items[next].begin < top.end; next++) {
            struct tile_range *under = &older->items[next];
            if (under->begin < top.begin)
                ok &=
                    append(result, (struct tile_range){under->begin, min_u64(under->end, top.begin),
                                                       under->tile});
            if (under->end > top.end) {
                under->begin = top.end;
                break;
            }
        }
        if (i < newer->count)
            ok &= append(result, top);
    }
    return ok;
}

static bool tidy(const struct tile_range *log, size_t count, tile_ranges *result) {
    size_t ordered = 1;
    while (ordered < count && log[ordered - 1].end <= log[ordered].begin)
        ordered++;
    bool ok = true;
    if (ordered >= count) {
        for (size_t i = 0; i < count; i++)
            ok &= append(result, log[i]);
        return ok;
    }
    size_t split = max_u64(ordered, count / 2);
    tile_ranges older = {0}, newer = {0};
    ok = tidy(log, split, &older) && tidy(log + split, count - split, &newer) &&
         overlay(&older, &newer, result);
    free(older.items);
    free(newer.items);
    return ok;
}

const tile_ranges *variable_mapping(struct graph *graph, struct variable *variable) {
    if (variable->mapping_is_tidy)
        return &variable->mapping;
    tile_ranges result = {0};
    if (!tidy(variable->mapping.items, variable->mapping.count, &result)) {
        free(result.items);
        return graph_fail_memory(graph);
    }
    free(variable->mapping.items);
    variable->mapping = result;
    variable->mapping_is_tidy = true;
    return &variable->mapping;
}

size_t tile_ranges_find(const tile_ranges *ranges, uint64_t element) {
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].end <= element)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t run_count_within(struct run run, uint64_t begin, uint64_t end) {
    if (run.stride == 0)
        return run.count;
    if (run.stride == 1)
        return min_u64(run.count, end - run.offset);
    uint64_t steps = run.stride > 0 ? (end - 1 - run.offset) / (uint64_t)run.stride
                                    : (run.offset - begin) / (uint64_t)-run.stride;
    return min_u64(run.count, steps + 1);
}

static bool map_elements(struct variable *variable, uint64_t begin, uint64_t end, unsigned tile) {
    tile_ranges *mapping = &variable->mapping;
    if (mapping->count && mapping->items[mapping->count - 1].end > begin)
        variable->mapping_is_tidy = false;
    return append(mapping, (struct tile_range){begin, end, tile});
}

static void map_view(struct graph *graph, const struct view *view, uint64_t begin, uint64_t end,
                     unsigned tile) {
    bool ok = true;
    tile += graph->group.first;
    while (ok && begin < end) {
        struct run run = view_run(view, begin, end - begin);
        begin += run.count;
        if (run.stride < 0) {
            run.offset += (uint64_t)run.stride * (run.count - 1);
            run.stride = -run.stride;
        }
        if (run.stride <= 1)
            ok = map_elements(run.variable, run.offset, run.offset + (run.stride ? run.count : 1),
                              tile);
        for (uint64_t i = 0; ok && run.stride > 1 && i < run.count; i++, run.offset += run.stride)
            ok = map_elements(run.variable, run.offset, run.offset + 1, tile);
    }
    if (!ok)
        graph_fail_memory(graph);
}

void tensor_map(const struct tensor *tensor, unsigned tile) {
    if (!tensor || !graph_check_tile(tensor->graph, tile))
        return;
    const struct view *view = view_unordered(tensor->graph, tensor->view);
    if (view)
        map_view(tensor->graph, view, 0, view->elements, tile);
}

void tensor_map_range(const struct tensor *tensor, uint64_t begin, uint64_t end, unsigned tile) {
    if (!tensor || !graph_check_tile(tensor->graph, tile))
        return;
    if (begin > end || end > tensor->elements)
        graph_fail(tensor->graph, "index_error", "the range to map is not within '%s'",
                   tensor_name(tensor));
    else
        map_view(tensor->graph, tensor->view, begin, end, tile);
}

void tensor_map_linearly(const struct tensor *tensor, unsigned first_tile, unsigned tiles,
                         uint64_t least, uint64_t grain) {
    if (!tensor || !graph_check_tile(tensor->graph, first_tile) || !tensor->elements)
        return;
    unsigned size = ipusim_type_size(tensor->type);
    tiles = tiles ? tiles : graph_tile_count(tensor->graph) - first_tile;
    grain = min_u64(grain ? grain : DEFAULT_GRAIN_BYTES / size, tensor->elements);
    least = min_u64(least ? least : DEFAULT_LEAST_BYTES / size, tensor->elements);
    uint64_t grains = divide_up(tensor->elements, grain);
    uint64_t used = min_u64(tiles, max_u64(1, grains / divide_up(least, grain)));
    for (uint64_t i = 0; i < used; i++)
        tensor_map_range(tensor, grains * i / used * grain,
                         min_u64(grains * (i + 1) / used * grain, tensor->elements),
                         first_tile + (unsigned)i);
}

/* The stretch of the mapping, mapped or not, that holds an element. */
static struct tile_range range_at(const tile_ranges *mapping, uint64_t element) {
    size_t index = tile_ranges_find(mapping, element);
    if (index < mapping->count && mapping->items[index].begin <= element)
        return mapping->items[index];
    return (struct tile_range){index ? mapping->items[index - 1].end : 0,
                               index < mapping->count ? mapping->items[index].begin : UINT64_MAX,
                               IPUSIM_UNMAPPED};
}

/* The elements from `at` that are known to share a tile, which is one of the group in force. */
static bool next_range(struct graph *graph, const struct view *view, uint64_t at,
                       struct tile_range *range) {
    struct run run = view_run(view, at, view->elements - at);
    const tile_ranges *mapping = variable_mapping(graph, run.variable);
    if (!mapping)
        return false;
    struct tile_range home = range_at(mapping, run.offset);
    struct tile_group group = graph->group;
    if (group.count && home.tile != IPUSIM_UNMAPPED)
        home.tile = (home.tile + group.count - group.first % group.count) % group.count;
    *range = (struct tile_range){at, at + run_count_within(run, home.begin, home.end), home.tile};
    return true;
}

bool tensor_mapping(const struct tensor *tensor, tile_ranges *ranges) {
    if (!tensor_ok(tensor))
        return false;
    for (struct tile_range range = {0}; range.end < tensor->elements;)
        if (!next_range(tensor->graph, tensor->view, range.end, &range) || !append(ranges, range))
            return graph_fail_memory(tensor->graph);
    return true;
}

bool tensor_is_mapped(const struct tensor *tensor) {
    const struct view *view =
        tensor_ok(tensor) ? view_unordered(tensor->graph, tensor->view) : NULL;
    for (struct tile_range range = {0}; view && range.end < view->elements;)
        if (!next_range(tensor->graph, view, range.end, &range) || range.tile == IPUSIM_UNMAPPED)
            return false;
    return view != NULL;
}

const struct tensor *tensor_clone(const struct tensor *like, ipusim_type type, const char *name) {
    if (!like)
        return NULL;
    const struct tensor *clone =
        graph_add_variable(like->graph, type, like->rank, like->shape, name);
    for (struct tile_range range = {0}; clone && range.end < like->elements;) {
        if (!next_range(like->graph, like->view, range.end, &range))
            return NULL;
        struct tile_range placed = {range.begin, range.end, range.tile + like->graph->group.first};
        if (range.tile != IPUSIM_UNMAPPED && !append(&clone->view->variable->mapping, placed))
            return graph_fail_memory(like->graph);
    }
    return clone;
}
