#include "src/analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

bool analysis_start(struct analysis *analysis, struct trace_reader *reader) {
    *analysis = (struct analysis){
        .reader = reader,
        .tiles = calloc(reader->tiles.count + 1, sizeof *analysis->tiles),
        .stages = calloc(reader->stages.count + 1, sizeof *analysis->stages),
        .stage_of_tile = calloc(reader->tiles.count + 1, sizeof *analysis->stage_of_tile),
    };
    if (!analysis->tiles || !analysis->stages || !analysis->stage_of_tile)
        return fail_memory(reader->json.error);
    for (size_t stage = 0; stage < reader->stages.count; stage++) {
        const number_list *tiles = &reader->stages.items[stage].tiles;
        for (size_t at = 0; at < tiles->count; at++) {
            size_t index = trace_tile_index(reader, tiles->items[at]);
            if (index != SIZE_MAX)
                analysis->stage_of_tile[index] = (uint32_t)stage + 1;
        }
    }
    return true;
}

static struct step_totals *totals_for(struct analysis *analysis, uint64_t name) {
    uint32_t *place = ARRAY_AT(analysis->step_of_name, name);
    if (place && !*place) {
        uint64_t *listed = ARRAY_PUSH(analysis->step_names);
        if (!listed || !ARRAY_PUSH(analysis->steps))
            return NULL;
        *listed = name;
        *place = (uint32_t)analysis->steps.count;
    }
    return place ? &analysis->steps.items[*place - 1] : NULL;
}

static bool add_region(struct analysis *analysis, const struct trace_region *region) {
    uint32_t *place = ARRAY_AT(analysis->region_of_name, region->name);
    if (!place || (!*place && !ARRAY_PUSH(analysis->regions)))
        return false;
    if (!*place)
        *place = (uint32_t)analysis->regions.count;
    struct trace_region *total = &analysis->regions.items[*place - 1];
    total->name = region->name;
    total->cycles += region->cycles;
    total->entries += region->entries;
    return true;
}

static bool add_function(struct analysis *analysis, const struct trace_function *function) {
    uint32_t *place = ARRAY_AT(analysis->function_of_name, function->name);
    if (!place || (!*place && !ARRAY_PUSH(analysis->functions)))
        return false;
    if (!*place)
        *place = (uint32_t)analysis->functions.count;
    struct trace_function *total = &analysis->functions.items[*place - 1];
    total->name = function->name;
    total->cycles += function->cycles;
    total->launches += function->launches;
    return true;
}

static struct step_totals add_to_tiles(struct analysis *analysis,
                                       const struct trace_superstep *step) {
    struct step_totals sum = {.count = 1, .cycles = step->end - step->start};
    uint64_t most_compute = 0;
    for (size_t at = 0; at < step->chip->count; at++) {
        uint64_t *totals = analysis->tiles[step->chip->first + at].series;
        for (unsigned series = 0; series < TRACE_SERIES_COUNT; series++) {
            totals[series] += step->series[series].items[at];
            sum.series[series] += step->series[series].items[at];
        }
        uint64_t compute = step->series[TRACE_COMPUTE].items[at];
        uint64_t flop = step->series[TRACE_FLOP].items[at];
        most_compute = max_u64(most_compute, compute);
        if (compute && flop)
            sum.most_flop_per_cycle = max_u64(sum.most_flop_per_cycle, divide_up(flop, compute));
    }
    sum.balanced_compute = most_compute * step->chip->count;
    return sum;
}

static void add_totals(struct step_totals *totals, const struct step_totals *step,
                       const struct barrier *barrier) {
    totals->count++;
    totals->cycles += step->cycles;
    totals->balanced_compute += step->balanced_compute;
    totals->most_flop_per_cycle = max_u64(totals->most_flop_per_cycle, step->most_flop_per_cycle);
    for (unsigned series = 0; series < TRACE_SERIES_COUNT; series++)
        totals->series[series] += step->series[series];
    if (!totals->has_straggler || barrier->excess > totals->worst_excess) {
        totals->has_straggler = true;
        totals->straggler = barrier->tile;
        totals->function = barrier->function;
        totals->worst_excess = barrier->excess;
    }
}

static void blame_straggler(struct analysis *analysis, struct tile_totals *tile,
                            const struct barrier *barrier) {
    if (!barrier->excess)
        return;
    if (tile->barriers_held++ == 0 || barrier->excess > tile->worst_excess) {
        tile->worst_excess = barrier->excess;
        tile->function = barrier->function;
    }
    tile->excess += barrier->excess;
    size_t at = analysis->worst_count;
    for (; at > 0 && analysis->worst[at - 1].excess < barrier->excess; at--)
        if (at < ANALYSIS_WORST_BARRIERS)
            analysis->worst[at] = analysis->worst[at - 1];
    if (at < ANALYSIS_WORST_BARRIERS)
        analysis->worst[at] = *barrier;
    analysis->worst_count = min_u64(analysis->worst_count + 1, ANALYSIS_WORST_BARRIERS);
}

static void add_to_stages(struct analysis *analysis, const struct trace_superstep *step) {
    static const char *const phases[PIPELINE_PHASES] = {"/fill/", "/steady/", "/drain/"};
    for (unsigned phase = 0; phase < PIPELINE_PHASES && step->chip->first == 0; phase++)
        if (strstr(trace_name(analysis->reader, step->name), phases[phase]))
            analysis->phase_cycles[phase] += step->end - step->start;
    for (size_t at = 0; at < step->chip->count; at++) {
        uint32_t place = analysis->stage_of_tile[step->chip->first + at];
        if (!place || !step->series[TRACE_WORKER_ISSUED].items[at])
            continue;
        struct stage_totals *stage = &analysis->stages[place - 1];
        if (!stage->supersteps || stage->latest_index != step->index) {
            stage->first_start = stage->supersteps++ ? stage->first_start : step->start;
            stage->last_end = max_u64(stage->last_end, step->end);
            stage->latest_index = step->index;
        }
    }
}

bool analysis_add(struct analysis *analysis, const struct trace_superstep *step) {
    struct trace_reader *reader = analysis->reader;
    struct step_totals *named = totals_for(analysis, step->name);
    struct chip_time *on_chip = named ? ARRAY_AT(named->chips, step->ipu) : NULL;
    if (!on_chip)
        return fail_memory(reader->json.error);
    on_chip->supersteps++;
    on_chip->cycles += step->end - step->start;
    for (size_t at = 0; at < step->regions.count; at++)
        if (!add_region(analysis, &step->regions.items[at]))
            return fail_memory(reader->json.error);
    for (size_t at = 0; at < step->functions.count; at++)
        if (!add_function(analysis, &step->functions.items[at]))
            return fail_memory(reader->json.error);
    struct step_totals sum = add_to_tiles(analysis, step);
    size_t straggler = step->chip->first + step->straggler;
    uint64_t mean_wait = sum.series[TRACE_SYNC] / step->chip->count;
    uint64_t own_wait = step->series[TRACE_SYNC].items[step->straggler];
    struct barrier barrier = {.index = step->index,
                              .name = step->name,
                              .start = step->start,
                              .end = step->end,
                              .tile = reader->tiles.items[straggler],
                              .function = step->straggler_function,
                              .excess = mean_wait - min_u64(mean_wait, own_wait)};
    add_totals(named, &sum, &barrier);
    add_totals(&analysis->whole, &sum, &barrier);
    blame_straggler(analysis, &analysis->tiles[straggler], &barrier);
    if (reader->stages.count)
        add_to_stages(analysis, step);
    analysis->off_chip.host_bytes_in += step->off_chip.host_bytes_in;
    analysis->off_chip.host_bytes_out += step->off_chip.host_bytes_out;
    analysis->off_chip.link_bytes_in += step->off_chip.link_bytes_in;
    analysis->off_chip.link_bytes_out += step->off_chip.link_bytes_out;
    return true;
}

const struct step_totals *analysis_step(const struct analysis *analysis, const char *name) {
    uint32_t id;
    if (!lexicon_find(&analysis->reader->names, name, &id) || id >= analysis->step_of_name.count)
        return NULL;
    uint32_t place = analysis->step_of_name.items[id];
    return place ? &analysis->steps.items[place - 1] : NULL;
}

const struct trace_function *analysis_function(const struct analysis *analysis, const char *name) {
    uint32_t id;
    if (!lexicon_find(&analysis->reader->names, name, &id) ||
        id >= analysis->function_of_name.count)
        return NULL;
    uint32_t place = analysis->function_of_name.items[id];
    return place ? &analysis->functions.items[place - 1] : NULL;
}

void analysis_free(struct analysis *analysis) {
    free(analysis->tiles);
    for (size_t at = 0; at < analysis->steps.count; at++)
        free(analysis->steps.items[at].chips.items);
    free(analysis->steps.items);
    free(analysis->functions.items);
    free(analysis->step_of_name.items);
    free(analysis->function_of_name.items);
    free(analysis->regions.items);
    free(analysis->region_of_name.items);
    free(analysis->step_names.items);
    free(analysis->stages);
    free(analysis->stage_of_tile);
}
