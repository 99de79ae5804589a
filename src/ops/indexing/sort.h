/* How a sort is cut up. Each row is dealt out in blocks, one to a tile, and each block in pieces
 * that single workers sort into runs. Runs are then merged in pairs until one is left in the block.
 *
 * The exchange cannot depend on the keys, so blocks meet in a fixed pattern. In a tournament two
 * blocks merge into one, which drops what is not wanted. Where the result is too long for a tile,
 * the blocks pass through Batcher's odd-even network, in which each pair merges and splits again.
 */
#pragma once

#include "src/ops/costs.h"

struct sort_plan {
    uint64_t rows, length, wanted;
    uint64_t item_bytes;

    uint64_t blocks, block_keys; /* of a row */
    uint64_t tile_rows;          /* above 1 only if a row is one block */
    unsigned piece_shift;        /* a block has 2 to this power pieces */
    uint64_t piece_keys;
    bool is_tournament;
};

/* Fills in the rest of a plan that has its first four fields, none of them 0. */
void sort_choose_plan(struct sort_plan *plan, const struct costs *costs);

static inline uint64_t merged_length(const struct sort_plan *plan, uint64_t run) {
    return min_u64(2 * run, plan->wanted);
}
