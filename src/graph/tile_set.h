/* The tiles of a virtual graph, which numbers them from 0. Null stands for all of the graph's.
 *
 * Builders see one set at a time: graph_tile_count, mappings and vertices use its numbers, and
 * elements on other tiles are reported, and cloned, as if they were on its own. */
#pragma once

#include "src/graph/graph.h"

/* Never changes, and lives as long as its graph. */
struct tile_set {
    unsigned first, count;
    const uint32_t *list;    /* null if the tiles run on from `first` */
    const uint32_t *numbers; /* with a list: the set's number for each tile of the graph */
    bool keeps_variables;    /* what the compiler maps of variables made in it stays on it */
};

/* The tiles are numbered as in the set in use. Null if the graph has failed. */
const struct tile_set *tile_set_of_range(struct graph *graph, unsigned first, unsigned count);
const struct tile_set *tile_set_of_list(struct graph *graph, const uint32_t *tiles, unsigned count);

/* Gives the set that was in use, which the caller puts back. */
const struct tile_set *graph_use_tiles(struct graph *graph, const struct tile_set *tiles);
/* Changes the set for good. The large constants made in the last one are mapped onto it. */
void graph_switch_tiles(struct graph *graph, const struct tile_set *tiles);
/* The same for a range of all the graph's tiles; a count of 0 stands for all. */
void graph_switch_to_range(struct graph *graph, unsigned first, unsigned count);

/* Between the numbers of the set in use and those of the whole graph. */
unsigned graph_whole_tile(const struct graph *graph, unsigned own_tile);
unsigned graph_own_tile(const struct graph *graph, unsigned whole_tile);
