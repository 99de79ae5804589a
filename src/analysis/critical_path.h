/* Gives every cycle of a run to what held it up: in each superstep, the time of the tile that came
 * last to the barrier, and then the barrier's own. */
#pragma once

#include <jansson.h>

#include "src/analysis/barriers.h"

/* The transfers come first, in the order of enum transfer_kind. */
enum path_kind { PATH_EXCHANGE, PATH_LINK, PATH_HOST, PATH_BARRIER, PATH_UNTRACED, PATH_COMPUTE };

/* A stretch of the path. A part's number is its kind, plus the name of its function if it has one.
 */
struct path_piece {
    uint64_t part, cycles;
    size_t tile; /* its place in the trace's list */
};

struct path_part {
    uint64_t cycles;
    uint64_t longest; /* of its pieces */
    size_t tile;      /* of that piece */
};

/* Starts as {0}. */
struct critical_path {
    ARRAY(struct path_part) parts;
    number_list tile_cycles;
    /* On a pod, which chip is on the path is known only at the end. A release's number is where its
     * pieces start, and the barrier's piece is its last. */
    release_list releases;
    ARRAY(struct path_piece) pieces;
};

/* These give false when memory runs out. */
bool critical_path_add(struct critical_path *path, const struct trace_reader *reader,
                       const struct trace_superstep *step);
bool critical_path_finish(struct critical_path *path, const struct trace_reader *reader);
void critical_path_free(struct critical_path *path);

uint64_t critical_cycles_of_function(const struct critical_path *path, uint64_t name);

/* The parts, largest first. Those beyond `rows` are joined into one, so the cycles still add up. */
json_t *critical_path_json(const struct critical_path *path, const struct trace_reader *reader,
                           size_t rows);
json_t *critical_tiles_json(const struct critical_path *path, const struct trace_reader *reader,
                            size_t rows);
