/* The one account of a tile's memory, for every message and report. Each byte counts once.
 *
 * A stretch that holds nothing is free if it is the tile's longest, or as long as a memory element.
 * Any other is a gap, as is the rest of an element with code in it. Nothing is free on a tile whose
 * contents run past the end of its memory. */
#pragma once

#include <jansson.h>

#include "src/executable/executable.h"

struct tile_memory {
    uint64_t code, data, stack, gaps;
    uint64_t gaps_in_data; /* those of the gaps that lie between variables, padding aside */
};

static inline uint64_t tile_memory_used(struct tile_memory memory) {
    return memory.code + memory.data + memory.stack + memory.gaps;
}

enum memory_use { MEMORY_CODE, MEMORY_DATA, MEMORY_STACK };

struct memory_range {
    uint64_t address, size;
    enum memory_use use;
};

/* What a tile holds, in any order; ranges may overlap. Starts as {0}. */
struct memory_map {
    ARRAY(struct memory_range) ranges;
    bool failed;
};

void memory_map_add(struct memory_map *map, struct memory_range range);
void memory_map_add_image(struct memory_map *map, const struct image *image);
/* Counts the map and frees it. Here and below, false means that the host's memory ran out. */
bool memory_map_count(struct memory_map *map, uint64_t memory_bytes, struct tile_memory *memory);

/* Of a finished executable. */
bool tile_memory_of(const ipusim_executable *executable, const struct tile_program *program,
                    struct tile_memory *memory);

/* Adds to a JSON list in which neighbours with equal figures share a row. Tiles come in order. */
bool tile_memory_add_row(json_t *rows, uint32_t tile, struct tile_memory memory);
/* Such a list for all tiles, or null. */
struct json_t *tile_memory_rows(const ipusim_executable *executable);
