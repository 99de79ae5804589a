#include "src/analysis/energy.h"

#include <math.h>
#include <stdlib.h>

#include "sim/geometry.h"
#include "src/analysis/table.h"
#include "src/trace/text.h"

#define JOULES_IN_PICOJOULE 1e-12
#define NANOSECONDS 1e9

/* The floor plan is a square, with rows on both sides of the spine. */
enum { ROWS_ACROSS = 46, COLUMNS_ALONG = 8 };

static struct sim_place place_of(const struct trace_reader *reader, uint64_t tile) {
    return sim_place_of(sim_physical_tile((unsigned)(tile % reader->chip_tiles)));
}

static double beyond(double whole, double part) { return whole > part ? whole - part : 0; }

static void count_tile(struct activity *activity, const struct trace_reader *reader,
                       const struct trace_superstep *step, size_t at) {
    double values[TRACE_FIRST_STALL], *counts = activity->counts;
    for (unsigned series = 0; series < TRACE_FIRST_STALL; series++)
        values[series] = (double)step->series[series].items[at];
    double aux_alone = beyond(values[TRACE_AUX_ISSUED], values[TRACE_BUNDLES]);
    double bytes = values[TRACE_BYTES_SENT] + values[TRACE_BYTES_RECEIVED];
    counts[COST_SUPERVISOR_INSTRUCTION] +=
        beyond(values[TRACE_ISSUED], values[TRACE_WORKER_ISSUED]);
    counts[COST_MAIN_INSTRUCTION] += beyond(values[TRACE_WORKER_ISSUED], aux_alone);
    counts[COST_AUX_INSTRUCTION] += beyond(values[TRACE_AUX_ISSUED], values[TRACE_AMP_ISSUED]);
    counts[COST_AMP_INSTRUCTION] += values[TRACE_AMP_ISSUED];
    counts[COST_FLOP] += values[TRACE_FLOP];
    counts[COST_SRAM_LOAD] += values[TRACE_LOADS];
    counts[COST_SRAM_STORE] += values[TRACE_STORES];
    counts[COST_EXCHANGE_BYTE] += bytes;
    counts[COST_BUSY_CYCLE] += values[TRACE_COMPUTE] + values[TRACE_EXCHANGE];
    if (bytes > 0)
        activity->byte_rows +=
            bytes * (place_of(reader, reader->tiles.items[step->chip->first + at]).row + 0.5);
}

static struct activity count_superstep(const struct trace_reader *reader,
                                       const struct trace_superstep *step) {
    struct activity activity = {.chip_cycles = (double)(step->end - step->start)};
    for (size_t at = 0; at < step->chip->count; at++)
        count_tile(&activity, reader, step, at);
    for (size_t at = 0; step->traffic && at < step->traffic->flows.count; at++) {
        const struct trace_flow *flow = &step->traffic->flows.items[at];
        int columns =
            (int)place_of(reader, flow->from).column - (int)place_of(reader, flow->to).column;
        activity.byte_columns += (double)flow->bytes * abs(columns);
    }
    activity.counts[COST_IDLE_CYCLE] =
        activity.chip_cycles * (double)reader->chip_tiles - activity.counts[COST_BUSY_CYCLE];
    activity.counts[COST_LINK_BYTE] = (double)step->off_chip.link_bytes_out;
    activity.counts[COST_HOST_BYTE] =
        (double)step->off_chip.host_bytes_in + (double)step->off_chip.host_bytes_out;
    return activity;
}

static void add_activity(struct activity *sum, const struct activity *more) {
    for (unsigned kind = 0; kind < ENERGY_COSTS; kind++)
        sum->counts[kind] += more->counts[kind];
    sum->byte_rows += more->byte_rows;
    sum->byte_columns += more->byte_columns;
    sum->chip_cycles += more->chip_cycles;
}

bool energy_add(struct energy *energy, const struct trace_reader *reader,
                const struct trace_superstep *step) {
    struct activity *named = ARRAY_AT(energy->by_step_name, step->name);
    if (!named)
        return false;
    struct activity activity = count_superstep(reader, step);
    add_activity(named, &activity);
    add_activity(&energy->whole, &activity);
    return true;
}

void energy_free(struct energy *energy) { free(energy->by_step_name.items); }

static struct chip_design design_of(const struct trace_reader *reader) {
    return (struct chip_design){
        .tiles = reader->chip_tiles,
        .memory_bytes = trace_known_parameter(reader, SIM_PARAMETER_memory_bytes),
        .workers = trace_workers(reader),
        .amp_turns = trace_known_parameter(reader, SIM_PARAMETER_worker_amp),
        .lane_bytes = trace_known_parameter(reader, SIM_PARAMETER_exchange_bytes_per_cycle)};
}

/* Steps only say what they sent, so the further hops are shared among them in proportion. */
static double hops_of_a_byte(const struct energy *energy, const struct trace_reader *reader) {
    double carried = 0, sent = energy->whole.counts[COST_LINK_BYTE];
    for (size_t at = 0; at < reader->links.count; at++)
        carried += (double)reader->links.items[at].bytes;
    return carried > sent ? ratio(carried, sent) : 1;
}

/* The same with every count in the unit of its cost. */
static struct activity in_real_units(struct activity activity, const struct energy *energy,
                                     const struct trace_reader *reader, const struct costs *costs) {
    double parts[AREA_COSTS];
    double area = costs_chip_area(costs, design_of(reader), parts);
    double tile_area = beyond(area, parts[AREA_UNCORE]) / (double)reader->chip_tiles;
    double side = sqrt(tile_area * SIM_MAX_TILES);
    activity.counts[COST_EXCHANGE_BYTE_MM] =
        side * (activity.byte_rows / ROWS_ACROSS + activity.byte_columns / COLUMNS_ALONG);
    activity.counts[COST_LEAKAGE] =
        area * activity.chip_cycles * NANOSECONDS / (double)reader->clock_hz;
    if (activity.counts[COST_LINK_BYTE] > 0)
        activity.counts[COST_LINK_BYTE] *= hops_of_a_byte(energy, reader);
    return activity;
}

static double joules_of(const struct activity *activity, const struct costs *costs, unsigned kind) {
    return activity->counts[kind] * costs->picojoules[kind] * JOULES_IN_PICOJOULE;
}

static double total_joules(const struct activity *activity, const struct costs *costs) {
    double joules = 0;
    for (unsigned kind = 0; kind < ENERGY_COSTS; kind++)
        joules += joules_of(activity, costs, kind);
    return joules;
}

double energy_of_step(const struct energy *energy, const struct trace_reader *reader,
                      const struct costs *costs, uint64_t name) {
    if (name >= energy->by_step_name.count)
        return 0;
    struct activity activity =
        in_real_units(energy->by_step_name.items[name], energy, reader, costs);
    return total_joules(&activity, costs);
}

static const char *provenance_of(const struct costs *costs) {
    return costs->is_default ? "assumed" : "changed";
}

json_t *energy_json(const struct energy *energy, const struct trace_reader *reader,
                    const struct costs *costs) {
    struct activity activity = in_real_units(energy->whole, energy, reader, costs);
    double joules = total_joules(&activity, costs);
    double seconds = ratio((double)reader->cycles, (double)reader->clock_hz);
    json_t *parts = json_array();
    for (unsigned kind = 0; kind < ENERGY_COSTS; kind++) {
        double part = joules_of(&activity, costs, kind);
        if (activity.counts[kind] > 0)
            parts =
                with_item(parts, json_pack("{ss ss sf sf sf sf}", "name", energy_kinds[kind].part,
                                           "cost", energy_kinds[kind].key, "count",
                                           activity.counts[kind], "joules", part, "watts",
                                           ratio(part, seconds), "share", ratio(part, joules)));
    }
    return json_pack("{sf sf ss sb so so}", "joules", joules, "watts", ratio(joules, seconds),
                     "provenance", provenance_of(costs), "complete", trace_has_activity(reader),
                     "parts", parts, "table", costs_json(costs));
}

json_t *area_json(const struct trace_reader *reader, const struct costs *costs) {
    double areas[AREA_COSTS], chips = (double)reader->chip_count;
    double chip = costs_chip_area(costs, design_of(reader), areas);
    json_t *parts = json_array();
    for (unsigned kind = 0; kind < AREA_COSTS; kind++)
        parts = with_item(parts, json_pack("{ss ss sf sf}", "name", area_kinds[kind].part, "cost",
                                           area_kinds[kind].key, "mm2", chips * areas[kind],
                                           "share", ratio(areas[kind], chip)));
    return json_pack("{sf sf ss so}", "mm2", chips * chip, "chip_mm2", chip, "provenance",
                     provenance_of(costs), "parts", parts);
}
