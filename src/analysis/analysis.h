/* Totals of a trace by tile, step name and function, gathered as it streams past. */
#pragma once

#include "src/analysis/estimates.h"

enum { ANALYSIS_WORST_BARRIERS = 10 };

struct tile_totals {
    uint64_t series[TRACE_SERIES_COUNT];
    uint64_t barriers_held;
    uint64_t excess;   /* by how much it outlasted the average tile when it held a barrier */
    uint64_t function; /* that it was in at the worst of those */
    uint64_t worst_excess;
};

struct chip_time {
    uint64_t supersteps, cycles;
};
typedef ARRAY(struct chip_time) chip_times; /* by chip */

/* Of the supersteps that have one name. */
struct step_totals {
    uint64_t count, cycles; /* over all chips */
    chip_times chips;
    uint64_t most_flop_per_cycle; /* of any tile's compute time in one superstep, rounded up */
    uint64_t series[TRACE_SERIES_COUNT];
    uint64_t balanced_compute; /* the tiles' compute if each had as much as the busiest */
    uint64_t straggler, function, worst_excess; /* of its least balanced superstep */
    bool has_straggler;
};

struct barrier {
    uint64_t index, name, start, end, tile, function, excess;
};

struct stage_totals {
    uint64_t supersteps, first_start, last_end; /* in which its workers ran */
    uint64_t latest_index;
};

enum { PIPELINE_PHASES = 3 }; /* fill, steady state and drain */

struct analysis {
    struct trace_reader *reader;
    const struct estimates *estimates; /* for a report; its owner gathers them */
    struct step_totals whole;
    struct tile_totals *tiles;
    ARRAY(struct step_totals) steps;
    ARRAY(struct trace_function) functions;
    ARRAY(uint32_t) step_of_name; /* a place in `steps` plus one */
    ARRAY(uint32_t) function_of_name;
    ARRAY(struct trace_region) regions;
    ARRAY(uint32_t) region_of_name;
    number_list step_names;
    struct barrier worst[ANALYSIS_WORST_BARRIERS];
    size_t worst_count;
    struct trace_off_chip off_chip;
    uint64_t phase_cycles[PIPELINE_PHASES]; /* on the first chip, as its steps' names tell them */
    struct stage_totals *stages;
    uint32_t *stage_of_tile; /* a place in `stages` plus one */
};

/* These report failure in the reader's error. Free the analysis whatever the result. */
bool analysis_start(struct analysis *analysis, struct trace_reader *reader);
bool analysis_add(struct analysis *analysis, const struct trace_superstep *step);
void analysis_free(struct analysis *analysis);

/* Null if the trace has none of that name. */
const struct step_totals *analysis_step(const struct analysis *analysis, const char *name);
const struct trace_function *analysis_function(const struct analysis *analysis, const char *name);
