/* Lists of tiles as people write them: "7" or "0-45,100". */
#pragma once

#include "sim/array.h"
#include "src/support/buffer.h"
#include "src/support/error.h"

/* In the order written. Starts as {0}; free `items`. */
typedef ARRAY(uint32_t) tile_list;

/* Tiles are below `tile_count`; "all" is all of them. Refuses a tile that is listed twice. */
bool tile_list_parse(const char *text, uint32_t tile_count, tile_list *tiles, struct error *error);
/* The same, but a tile may be listed again. */
bool tile_list_parse_repeats(const char *text, uint32_t tile_count, tile_list *tiles,
                             struct error *error);
bool tile_list_add(tile_list *tiles, uint32_t tile);
void tile_list_sort(tile_list *tiles);
/* "tile 7" or "47 tiles (0-45,100)", cut short if it is long. */
void tile_list_describe(const tile_list *tiles, struct buffer *text);
