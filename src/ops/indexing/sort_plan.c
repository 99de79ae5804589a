#include "src/ops/indexing/sort.h"

/* Instructions, as asm/sort.s has them. */
enum {
    PIECE_TURNS = 40,
    KEY_TURNS = 14,
    PLACE_TURNS = 14,
    SHIFT_TURNS = 8,
    PAIR_TURNS = 24,
    BISECT_TURNS = 13,
    MERGE_TURNS = 9
};

struct estimate {
    uint64_t cycles, items; /* of a tile, at the most */
};

static unsigned bits_of(uint64_t value) { return 64 - (unsigned)__builtin_clzll(value | 1); }

static uint64_t merge_cycles(const struct costs *costs, uint64_t pairs, uint64_t kept) {
    uint64_t share = divide_up(pairs * kept, costs->workers);
    return vertex_cycles(costs, 1,
                         share * MERGE_TURNS + divide_up(share, kept) * PAIR_TURNS +
                             (uint64_t)bits_of(kept / 2) * BISECT_TURNS);
}

/* In random order, the nth key of a piece enters a full run of k with probability k / n. */
static uint64_t piece_turns(uint64_t keys, uint64_t run) {
    uint64_t later = run * (bits_of(keys / run) - 1) * 3 / 4 + min_u64(keys - run, run) / 2;
    return PIECE_TURNS + keys * KEY_TURNS + run * (PLACE_TURNS + run * SHIFT_TURNS / 4) +
           later * (PLACE_TURNS + run * SHIFT_TURNS / 2);
}

static struct estimate estimate(const struct sort_plan *plan, const struct costs *costs) {
    uint64_t run = min_u64(plan->piece_keys, plan->wanted);
    uint64_t runs = plan->tile_rows << plan->piece_shift;
    struct estimate sum = {
        exchange_cycles(costs, plan->tile_rows * plan->block_keys * plan->item_bytes / 2, 1) +
            vertex_cycles(costs, runs, piece_turns(plan->piece_keys, run)),
        2 * runs * run + plan->tile_rows * plan->block_keys / 2};
    for (; runs > plan->tile_rows; runs /= 2) {
        run = merged_length(plan, run);
        sum.cycles += merge_cycles(costs, runs / 2, run);
    }
    for (uint64_t span = 1, level = 1; span < plan->blocks; span *= 2, level++) {
        uint64_t kept = plan->is_tournament ? merged_length(plan, run) : run;
        uint64_t stage =
            exchange_cycles(costs, run * plan->item_bytes, 1) + merge_cycles(costs, 1, kept);
        sum.cycles += plan->is_tournament ? stage : level * stage;
        sum.items = max_u64(sum.items, 2 * run + kept);
        run = kept;
    }
    uint64_t jobs = divide_up(plan->rows, plan->tile_rows) * plan->blocks;
    uint64_t waves = divide_up(jobs, costs->tiles);
    return (struct estimate){waves * sum.cycles + jobs, waves * sum.items};
}

static bool is_better(struct estimate one, struct estimate other, uint64_t most_items) {
    if (one.items > most_items || other.items > most_items)
        return one.items < other.items;
    return one.cycles < other.cycles;
}

void sort_choose_plan(struct sort_plan *plan, const struct costs *costs) {
    uint64_t most_items = min_u64(costs->memory / 2 / plan->item_bytes, MAX_REPEAT_COUNT / 2);
    uint64_t most_blocks = max_u64(costs->tiles / plan->rows, 1);
    most_blocks = max_u64(most_blocks, divide_up(4 * plan->length, most_items));
    struct estimate best = {UINT64_MAX, UINT64_MAX};
    struct sort_plan trial = *plan;
    for (uint64_t blocks = min_u64(most_blocks, plan->length); blocks;
         blocks -= divide_up(blocks, 16)) {
        trial.block_keys = divide_up(plan->length, blocks);
        trial.blocks = divide_up(plan->length, trial.block_keys);
        trial.tile_rows = trial.blocks > 1 ? 1 : divide_up(plan->rows, costs->tiles);
        for (unsigned choice = 0; choice < 2 * bits_of(trial.block_keys); choice++) {
            trial.piece_shift = choice / 2;
            trial.is_tournament = choice % 2 == 0;
            trial.piece_keys = divide_up(trial.block_keys, (uint64_t)1 << trial.piece_shift);
            struct estimate cost = estimate(&trial, costs);
            if (is_better(cost, best, most_items)) {
                best = cost;
                *plan = trial;
            }
        }
    }
}
