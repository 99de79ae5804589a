/* The tiles of virtual graphs. */
#include "src/graph/tile_set.h"

#include <inttypes.h>

#include "src/graph/model.h"

static unsigned whole_tile_count(const struct graph *graph) {
    return sim_pod_tiles(&graph->target) / graph->replicas;
}

unsigned graph_tile_count(const struct graph *graph) {
    return graph->tiles ? graph->tiles->count : whole_tile_count(graph);
}

unsigned graph_whole_tile(const struct graph *graph, unsigned own_tile) {
    const struct tile_set *set = graph->tiles;
    if (!set)
        return own_tile;
    return set->list ? set->list[own_tile] : set->first + own_tile;
}

unsigned graph_own_tile(const struct graph *graph, unsigned whole_tile) {
    const struct tile_set *set = graph->tiles;
    if (!set)
        return whole_tile;
    if (set->list)
        return set->numbers[whole_tile];
    return (whole_tile + set->count - set->first % set->count) % set->count;
}

static bool check_range(struct graph *graph, unsigned first, unsigned count, unsigned tiles) {
    if (!count)
        graph_fail(graph, "invalid_tile_mapping", "a virtual graph needs at least one tile");
    else if ((uint64_t)first + count > tiles)
        graph_fail(graph, "invalid_tile_mapping",
                   "there are no tiles %u to %" PRIu64 ": the graph has tiles 0 to %u", first,
                   (uint64_t)first + count - 1, tiles - 1);
    return graph_ok(graph);
}

static const struct tile_set *keep(struct graph *graph, struct tile_set set) {
    struct tile_set *kept = graph_allocate(graph, 1, sizeof *kept);
    if (!kept)
        return NULL;
    *kept = set;
    graph->has_virtual_graphs |= set.keeps_variables;
    return kept;
}

/* Takes `count` tiles of the set in use: those in `tiles`, or without it those from `first`. */
static const struct tile_set *listed_set(struct graph *graph, const uint32_t *tiles, unsigned first,
                                         unsigned count) {
    unsigned all = whole_tile_count(graph);
    uint32_t *list = graph_allocate(graph, min_u64(count, all), sizeof *list);
    uint32_t *numbers = graph_allocate(graph, all, sizeof *numbers);
    if (!list || !numbers)
        return NULL;
    for (unsigned tile = 0; tile < all; tile++)
        numbers[tile] = IPUSIM_UNMAPPED;
    for (unsigned i = 0; i < count; i++) {
        unsigned given = tiles ? tiles[i] : first + i;
        if (!graph_check_tile(graph, given))
            return NULL;
        unsigned tile = graph_whole_tile(graph, given);
        if (numbers[tile] != IPUSIM_UNMAPPED)
            return graph_fail(graph, "invalid_tile_mapping", "the list names tile %u twice", given);
        list[i] = tile;
        numbers[tile] = i;
    }
    for (unsigned tile = 0; tile < all; tile++)
        if (numbers[tile] == IPUSIM_UNMAPPED)
            numbers[tile] = tile % count;
    return keep(graph,
                (struct tile_set){
                    .count = count, .list = list, .numbers = numbers, .keeps_variables = true});
}

const struct tile_set *tile_set_of_range(struct graph *graph, unsigned first, unsigned count) {
    if (!graph_ok(graph) || !check_range(graph, first, count, graph_tile_count(graph)))
        return NULL;
    if (graph->tiles && graph->tiles->list)
        return listed_set(graph, NULL, first, count);
    return keep(graph,
                (struct tile_set){graph_whole_tile(graph, first), count, .keeps_variables = true});
}

const struct tile_set *tile_set_of_list(struct graph *graph, const uint32_t *tiles,
                                        unsigned count) {
    if (!count)
        return graph_fail(graph, "invalid_tile_mapping", "a virtual graph needs at least one tile");
    return graph_ok(graph) ? listed_set(graph, tiles, 0, count) : NULL;
}

const struct tile_set *graph_use_tiles(struct graph *graph, const struct tile_set *tiles) {
    const struct tile_set *before = graph->tiles;
    graph->tiles = tiles;
    return before;
}

void graph_switch_tiles(struct graph *graph, const struct tile_set *tiles) {
    if (graph->tiles && !graph->tiles->keeps_variables)
        graph_map_constants_from(graph, graph->first_variable_since_switch);
    graph->first_variable_since_switch = graph->variables.count;
    graph->tiles = tiles;
}

void graph_switch_to_range(struct graph *graph, unsigned first, unsigned count) {
    const struct tile_set *tiles = NULL;
    if (count && check_range(graph, first, count, whole_tile_count(graph)))
        tiles = keep(graph, (struct tile_set){.first = first, .count = count});
    if (graph_ok(graph))
        graph_switch_tiles(graph, tiles);
}
