/* Counts a run's activity by step, and prices it. */
#pragma once

#include "src/analysis/costs.h"
#include "src/trace/reader.h"

/* Wires and leakage are in units of the floor plan and in cycles here, since their real sizes
 * depend on the cost table. */
struct activity {
    double counts[ENERGY_COSTS];
    double byte_rows, byte_columns;
    double chip_cycles;
};

/* Starts as {0}. */
struct energy {
    struct activity whole;
    ARRAY(struct activity) by_step_name;
};

/* False when memory runs out. */
bool energy_add(struct energy *energy, const struct trace_reader *reader,
                const struct trace_superstep *step);
void energy_free(struct energy *energy);

/* These follow the end of the trace. Those that give JSON give null without memory. */
double energy_of_step(const struct energy *energy, const struct trace_reader *reader,
                      const struct costs *costs, uint64_t name);
json_t *energy_json(const struct energy *energy, const struct trace_reader *reader,
                    const struct costs *costs);
json_t *area_json(const struct trace_reader *reader, const struct costs *costs);
