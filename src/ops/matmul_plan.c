/* Chooses how to cut a product. The estimates only rank the choices: a run's cycles come from its
 * instructions. */
#include "src/ops/matmul.h"

enum {
    /* The 10-bit strides of the pace instructions must span a row. */
    MAX_CELL_COLUMNS = 512,
    MAX_CELL_DEPTH_UNITS = 128,

    MESSAGE_CYCLES = 16,
    STAGE_CYCLES = 600,
    PASS_CYCLES = 110, /* beyond the rows and the weights */
    CYCLES_PER_PACKED_ELEMENT = 2,
    SUM_CYCLES_PER_WORD = 4, /* of partials, to exchange and add */
    CYCLES_PER_SUM = 2,
    CELLS_PER_CYCLE_SAVED = 2 /* keeps a small product on few tiles */
};

struct estimate {
    uint64_t cycles, bytes;
    uint64_t interleaved_excess; /* bytes of weights and partials that have no place */
};

static struct estimate estimate(const struct matmul_plan *plan, struct matmul_room room) {
    const struct amp_mode *mode = plan->mode;
    struct product_size cell = plan->cell, parts = plan->parts;
    uint64_t left = plan->padded_rows * cell.depth, right = cell.columns * cell.depth;
    uint64_t packed = divide_up(left, parts.columns) + divide_up(right, parts.rows);
    uint64_t panel_bytes = (left + right) * type_size(mode->operands);
    uint64_t packed_bytes = packed * type_size(mode->operands);
    uint64_t partial_bytes = plan->padded_rows * cell.columns * type_size(mode->partials);

    uint64_t passes = cell.columns / mode->columns * (cell.depth / amp_unit_elements(mode));
    uint64_t pass_cycles = (plan->padded_rows + 2 * plan->target->workers) * mode->phases *
                               max_u64(plan->target->worker_amp, plan->target->worker_load) +
                           2 * mode->columns + PASS_CYCLES;
    uint64_t cycles = passes * pass_cycles + packed * CYCLES_PER_PACKED_ELEMENT +
                      (panel_bytes + packed_bytes) / plan->target->exchange_bytes_per_cycle +
                      (parts.rows + parts.columns) * MESSAGE_CYCLES;
    if (parts.depth > 1) {
        uint64_t summed = cell.rows * cell.columns, size = type_size(mode->partials);
        cycles += STAGE_CYCLES + parts.depth * MESSAGE_CYCLES +
                  summed * size * SUM_CYCLES_PER_WORD / 8 + summed / parts.depth * CYCLES_PER_SUM;
    }

    uint64_t bytes = max_u64(panel_bytes + packed_bytes + partial_bytes, 3 * packed_bytes);
    bytes = max_u64(bytes, parts.depth > 1 ? 2 * partial_bytes : 0);
    uint64_t cells = plan_cell_count(plan), waves = divide_up(cells, room.tiles);
    uint64_t interleaved = waves * (right * type_size(mode->operands) + partial_bytes);
    return (struct estimate){waves * cycles + cells / CELLS_PER_CYCLE_SAVED, waves * bytes,
                             interleaved - min_u64(interleaved, room.interleaved)};
}

static bool is_better(struct estimate one, struct estimate other, uint64_t budget) {
    if (one.interleaved_excess != other.interleaved_excess)
        return one.interleaved_excess < other.interleaved_excess;
    if (one.bytes > budget || other.bytes > budget)
        return one.bytes < other.bytes;
    return one.cycles < other.cycles;
}

/* The least number of parts above `parts` that makes them smaller; 0 if there is none. */
static uint64_t next_parts(uint64_t units, uint64_t parts) {
    uint64_t size = divide_up(units, parts);
    return size > 1 ? divide_up(units, size - 1) : 0;
}

static void set_parts(struct matmul_plan *plan, struct product_size parts) {
    struct product_size whole = plan->whole;
    plan->cell = (struct product_size){
        divide_up(whole.rows, parts.rows),
        round_up(divide_up(whole.columns, parts.columns), plan->mode->columns),
        round_up(divide_up(whole.depth, parts.depth), amp_unit_elements(plan->mode))};
    plan->parts = (struct product_size){divide_up(whole.rows, plan->cell.rows),
                                        divide_up(whole.columns, plan->cell.columns),
                                        divide_up(whole.depth, plan->cell.depth)};
    plan->padded_rows =
        plan->target->workers *
        max_u64(divide_up(plan->cell.rows, plan->target->workers), AMP_LEAST_WORKER_ROWS);
}

bool matmul_choose_plan(struct matmul_plan *plan, struct matmul_room room) {
    struct product_size units = {divide_up(plan->whole.rows, plan->target->workers),
                                 divide_up(plan->whole.columns, plan->mode->columns),
                                 divide_up(plan->whole.depth, amp_unit_elements(plan->mode))};
    struct product_size least = {1, divide_up(plan->whole.columns, MAX_CELL_COLUMNS),
                                 divide_up(units.depth, MAX_CELL_DEPTH_UNITS)};
    uint64_t most_cells = max_u64(room.tiles / plan->batch, least.columns * least.depth);
    struct estimate best = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    struct matmul_plan trial = *plan;
    struct product_size parts;
    for (parts.rows = 1; parts.rows && parts.rows <= most_cells;
         parts.rows = next_parts(units.rows, parts.rows))
        for (parts.columns = least.columns;
             parts.columns && parts.rows * parts.columns <= most_cells;
             parts.columns = next_parts(units.columns, parts.columns))
            for (parts.depth = least.depth;
                 parts.depth && parts.rows * parts.columns * parts.depth <= most_cells;
                 parts.depth = next_parts(units.depth, parts.depth)) {
                set_parts(&trial, parts);
                struct estimate cost = estimate(&trial, room);
                if (is_better(cost, best, room.budget)) {
                    best = cost;
                    *plan = trial;
                }
            }
    plan->temporary_bytes = best.bytes;
    return best.bytes <= room.budget && !best.interleaved_excess;
}
