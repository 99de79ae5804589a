#include <stdlib.h>
#include <string.h>

#include "src/analysis/report.h"
#include "src/trace/text.h"

/* For one tile and cycle. */
enum { PEAK_FP32_FLOP = 32, PEAK_FP16_FLOP = 128, PEAK_FP8_FLOP = 256 };
enum { LONGEST_TILE_LIST = 100 };

static double tile_cycles(const uint64_t *series) {
    return (double)series[TRACE_EXCHANGE] + (double)series[TRACE_COMPUTE] +
           (double)series[TRACE_SYNC];
}

static json_t *with_series(json_t *object, const uint64_t *series, unsigned first, unsigned end) {
    for (; first < end; first++)
        object = with_member(object, trace_series_name(first), json_integer(whole(series[first])));
    return object;
}

/* The widest format whose peak no tile exceeded. A trace does not say which ones were used. */
static const char *widest_format(const struct step_totals *totals) {
    if (totals->most_flop_per_cycle <= PEAK_FP32_FLOP)
        return "fp32";
    return totals->most_flop_per_cycle <= PEAK_FP16_FLOP ? "fp16" : "fp8";
}

static struct chip_time longest_of(const chip_times *chips) {
    struct chip_time longest = {0};
    for (size_t ipu = 0; ipu < chips->count; ipu++)
        if (chips->items[ipu].cycles > longest.cycles || !longest.supersteps)
            longest = chips->items[ipu];
    return longest;
}

/* Chips run side by side, so only one chip's time can be set against the run's. */
static json_t *with_longest_chip(json_t *row, const chip_times *chips, uint64_t run_cycles) {
    struct chip_time longest = longest_of(chips);
    row = with_member(row, "chip_supersteps", json_integer(whole(longest.supersteps)));
    row = with_member(row, "chip_cycles", json_integer(whole(longest.cycles)));
    return with_member(row, "chip_share",
                       json_real(ratio((double)longest.cycles, (double)run_cycles)));
}

static json_t *with_totals(json_t *object, const struct step_totals *totals) {
    static const char *const shares[TRACE_PHASES] = {"exchange_share", "compute_share",
                                                     "sync_share"};
    const uint64_t *series = totals->series;
    object = with_series(object, series, 0, TRACE_FIRST_STALL);
    for (unsigned phase = 0; phase < TRACE_PHASES; phase++)
        object = with_member(object, shares[phase],
                             json_real(ratio((double)series[phase], tile_cycles(series))));
    object = with_member(object, "widest_format", json_string(widest_format(totals)));
    double balance = ratio((double)series[TRACE_COMPUTE], (double)totals->balanced_compute);
    return with_member(object, "balance", json_real(totals->balanced_compute ? balance : 1));
}

static uint64_t weigh_step(const void *source, size_t index) {
    return longest_of(&((const struct analysis *)source)->steps.items[index].chips).cycles + 1;
}

static json_t *describe_step(const void *source, size_t index) {
    const struct analysis *analysis = source;
    const struct step_totals *step = &analysis->steps.items[index];
    json_t *row =
        json_pack("{ss sI sI sf sI ss}", "name",
                  trace_step_name(analysis->reader, analysis->step_names.items[index]),
                  "supersteps", whole(step->count), "cycles", whole(step->cycles), "share",
                  ratio((double)step->cycles, (double)analysis->whole.cycles), "straggler",
                  whole(step->straggler), "function", trace_name(analysis->reader, step->function));
    row = with_member(row, "excess", json_integer(whole(step->worst_excess)));
    return with_totals(with_longest_chip(row, &step->chips, analysis->reader->cycles), step);
}

static uint64_t weigh_straggler(const void *source, size_t index) {
    return ((const struct analysis *)source)->tiles[index].excess;
}

static json_t *describe_straggler(const void *source, size_t index) {
    const struct analysis *analysis = source;
    const struct tile_totals *tile = &analysis->tiles[index];
    return json_pack("{sI sI sI sf ss}", "tile", whole(analysis->reader->tiles.items[index]),
                     "barriers", whole(tile->barriers_held), "excess", whole(tile->excess), "share",
                     ratio((double)tile->excess, (double)analysis->reader->cycles), "function",
                     trace_name(analysis->reader, tile->function));
}

static json_t *list_barriers(const struct analysis *analysis, size_t rows) {
    json_t *list = json_array();
    for (size_t at = 0; at < min_u64(analysis->worst_count, rows); at++) {
        const struct barrier *barrier = &analysis->worst[at];
        list = with_item(
            list, json_pack("{sI ss sI sI sI sI ss}", "superstep", whole(barrier->index), "name",
                            trace_step_name(analysis->reader, barrier->name), "start",
                            whole(barrier->start), "cycles", whole(barrier->end - barrier->start),
                            "tile", whole(barrier->tile), "excess", whole(barrier->excess),
                            "function", trace_name(analysis->reader, barrier->function)));
    }
    return list;
}

static uint64_t weigh_function(const void *source, size_t index) {
    return ((const struct analysis *)source)->functions.items[index].cycles;
}

static uint64_t weigh_region(const void *source, size_t index) {
    return ((const struct analysis *)source)->regions.items[index].cycles;
}

static json_t *describe_region(const void *source, size_t index) {
    const struct analysis *analysis = source;
    const struct trace_reader *reader = analysis->reader;
    const struct trace_region *region = &analysis->regions.items[index];
    double tile_cycles = (double)reader->cycles * (double)reader->tiles.count;
    return json_pack("{ss sI sf sI}", "name", trace_name(reader, region->name), "cycles",
                     whole(region->cycles), "share", ratio((double)region->cycles, tile_cycles),
                     "entries", whole(region->entries));
}

static json_t *describe_function(const void *source, size_t index) {
    const struct analysis *analysis = source;
    const struct trace_function *function = &analysis->functions.items[index];
    return json_pack("{ss sI sf sI}", "name", trace_name(analysis->reader, function->name),
                     "cycles", whole(function->cycles), "share",
                     ratio((double)function->cycles, (double)analysis->whole.series[TRACE_COMPUTE]),
                     "launches", whole(function->launches));
}

static uint64_t gaps_of(const struct trace_reader *reader, size_t index) {
    return reader->gaps.count ? reader->gaps.items[index] : 0;
}

static uint64_t weigh_memory(const void *source, size_t index) {
    const struct trace_reader *reader = source;
    return reader->code.items[index] + reader->data.items[index] + reader->stack.items[index] +
           gaps_of(reader, index);
}

static json_t *describe_memory(const void *source, size_t index) {
    const struct trace_reader *reader = source;
    uint64_t layout = reader->layout.items[index], bytes = weigh_memory(source, index);
    uint64_t first = layout ? reader->layout_ends.items[layout - 1] : 0;
    uint64_t largest =
        first < reader->layout_ends.items[layout] ? reader->layout_symbols.items[first].name : 0;
    return json_pack("{sI sI sf sI sI sI sI ss}", "tile", whole(reader->tiles.items[index]),
                     "bytes", whole(bytes), "share",
                     ratio((double)bytes, (double)trace_parameter(reader, "memory.bytes", 0)),
                     "code", whole(reader->code.items[index]), "data",
                     whole(reader->data.items[index]), "stack", whole(reader->stack.items[index]),
                     "gaps", whole(gaps_of(reader, index)), "largest_symbol",
                     trace_name(reader, largest));
}

static uint64_t weigh_symbol(const void *source, size_t index) {
    return ((const struct trace_reader *)source)->symbols.items[index].bytes;
}

static json_t *describe_symbol(const void *source, size_t index) {
    const struct trace_reader *reader = source;
    const struct trace_symbol *symbol = &reader->symbols.items[index];
    return json_pack("{ss ss sI sI}", "name", trace_name(reader, symbol->name), "kind",
                     trace_name(reader, symbol->kind), "bytes", whole(symbol->bytes), "tiles",
                     whole(symbol->tiles));
}

static json_t *memory_json(const struct trace_reader *reader, size_t rows) {
    uint64_t bytes = 0;
    for (size_t at = 0; at < reader->code.count; at++)
        bytes += weigh_memory(reader, at);
    struct listing tiles = {reader, reader->code.count, min_u64(rows, LONGEST_TILE_LIST),
                            weigh_memory, describe_memory};
    struct listing symbols = {reader, reader->symbols.count, rows, weigh_symbol, describe_symbol};
    return json_pack("{sI sI so so}", "bytes", whole(bytes), "tile_bytes",
                     whole(trace_parameter(reader, "memory.bytes", 0)), "fullest_tiles",
                     list_heaviest(&tiles), "symbols", list_heaviest(&symbols));
}

/* A node, such as one of an ONNX model, owns the steps and symbols named "NODE/anything". */
struct node {
    uint64_t supersteps, cycles, flop, bytes;
    chip_times chips;
};

struct nodes {
    const struct analysis *analysis;
    struct lexicon names;
    struct name_table owners; /* what stands before the last slash of some name */
    ARRAY(struct node) totals;
    struct buffer name;
};

static struct span owner_of(const char *name) {
    const char *slash = strrchr(name, '/');
    return (struct span){name, slash ? (size_t)(slash - name) : 0};
}

static bool list_owners(struct nodes *nodes) {
    const struct analysis *analysis = nodes->analysis;
    const struct trace_reader *reader = analysis->reader;
    for (size_t at = 0; at < analysis->steps.count + reader->symbols.count; at++) {
        uint64_t name = at < analysis->steps.count
                            ? analysis->step_names.items[at]
                            : reader->symbols.items[at - analysis->steps.count].name;
        struct span owner = owner_of(trace_name(reader, name));
        if (owner.length && !names_set(&nodes->owners, owner, 0))
            return false;
    }
    return true;
}

/* An operation names its parts "mm/pack" and "mm/sum/tiles", and is one node. */
static struct span outermost_owner(const struct nodes *nodes, struct span owner) {
    for (struct span outer = {owner.text, 1}; outer.length < owner.length; outer.length++)
        if (owner.text[outer.length] == '/' && names_find(&nodes->owners, outer) >= 0)
            return outer;
    return owner;
}

/* Null if the name has no node, or on failure. */
static struct node *node_of(struct nodes *nodes, uint64_t name) {
    const struct trace_reader *reader = nodes->analysis->reader;
    struct span owner = outermost_owner(nodes, owner_of(trace_name(reader, name)));
    uint32_t id;
    if (!owner.length)
        return NULL;
    nodes->name.size = 0;
    buffer_append(&nodes->name, owner.text, owner.length);
    struct node *node =
        lexicon_intern(&nodes->names, buffer_text(&nodes->name), &id, reader->json.error)
            ? ARRAY_AT(nodes->totals, id)
            : NULL;
    nodes->name.failed |= !node;
    return node;
}

static uint64_t weigh_node(const void *source, size_t index) {
    return longest_of(&((const struct nodes *)source)->totals.items[index].chips).cycles + 1;
}

static json_t *describe_node(const void *source, size_t index) {
    const struct nodes *nodes = source;
    const struct node *node = &nodes->totals.items[index];
    json_t *row =
        json_pack("{ss sI sI sf sI sI}", "name", lexicon_text(&nodes->names, index), "supersteps",
                  whole(node->supersteps), "cycles", whole(node->cycles), "share",
                  ratio((double)node->cycles, (double)nodes->analysis->whole.cycles), "flop",
                  whole(node->flop), "bytes", whole(node->bytes));
    return with_longest_chip(row, &node->chips, nodes->analysis->reader->cycles);
}

static bool add_step_to_node(struct node *node, const struct step_totals *step) {
    node->supersteps += step->count;
    node->cycles += step->cycles;
    node->flop += step->series[TRACE_FLOP];
    for (size_t ipu = 0; ipu < step->chips.count; ipu++) {
        struct chip_time *on_chip = ARRAY_AT(node->chips, ipu);
        if (!on_chip)
            return false;
        on_chip->supersteps += step->chips.items[ipu].supersteps;
        on_chip->cycles += step->chips.items[ipu].cycles;
    }
    return true;
}

static json_t *list_nodes(const struct analysis *analysis, size_t rows) {
    const struct trace_reader *reader = analysis->reader;
    struct nodes nodes = {.analysis = analysis};
    /* The nodes of a model are separate, even where one's name starts with another's. */
    if (!path_has_suffix(trace_name(reader, reader->program), ".onnx"))
        nodes.name.failed = !list_owners(&nodes);
    for (size_t at = 0; at < analysis->steps.count; at++) {
        struct node *node = node_of(&nodes, analysis->step_names.items[at]);
        nodes.name.failed |= node && !add_step_to_node(node, &analysis->steps.items[at]);
    }
    for (size_t at = 0; at < reader->symbols.count; at++) {
        struct node *node = node_of(&nodes, reader->symbols.items[at].name);
        if (node)
            node->bytes += reader->symbols.items[at].bytes;
    }
    struct listing listing = {&nodes, nodes.totals.count, rows, weigh_node, describe_node};
    json_t *list = nodes.name.failed ? NULL : list_heaviest(&listing);
    lexicon_free(&nodes.names);
    names_free(&nodes.owners);
    for (size_t at = 0; at < nodes.totals.count; at++)
        free(nodes.totals.items[at].chips.items);
    free(nodes.totals.items);
    buffer_free(&nodes.name);
    return list;
}

static uint64_t weigh_link(const void *source, size_t index) {
    const struct trace_link_load *link = &((const struct trace_reader *)source)->links.items[index];
    return link->failed ? UINT64_MAX : link->busy_cycles + (link->bytes != 0);
}

static json_t *describe_link(const void *source, size_t index) {
    const struct trace_reader *reader = source;
    const struct trace_link_load *link = &reader->links.items[index];
    return json_pack("{sI sI sI sI sf ss}", "from", whole(link->from), "to", whole(link->to),
                     "bytes", whole(link->bytes), "busy_cycles", whole(link->busy_cycles), "load",
                     ratio((double)link->busy_cycles, (double)reader->cycles), "state",
                     link->failed ? "failed" : "up");
}

static json_t *failures_json(const struct trace_reader *reader, size_t rows) {
    json_t *events = json_array();
    for (size_t at = 0; at < min_u64(reader->failures.count, rows); at++) {
        const struct trace_failure *failure = &reader->failures.items[at];
        events = with_item(
            events, json_pack("{ss sI ss sI}", "text", trace_name(reader, failure->text), "cycle",
                              whole(failure->cycle), "action", trace_name(reader, failure->action),
                              "pause", whole(failure->pause)));
    }
    return json_pack("{so sI sI sI}", "events", events, "paused_cycles",
                     whole(reader->paused_cycles), "detour_cycles", whole(reader->detour_cycles),
                     "rerouted_messages", whole(reader->rerouted_messages));
}

/* Of the stage's busiest tile. Exchange time includes waits for the host. */
static uint64_t busy_cycles(const struct analysis *analysis, size_t stage, bool with_exchange) {
    uint64_t most = 0;
    for (size_t tile = 0; tile < analysis->reader->tiles.count; tile++) {
        const uint64_t *series = analysis->tiles[tile].series;
        if (analysis->stage_of_tile[tile] == stage + 1)
            most =
                max_u64(most, series[TRACE_COMPUTE] + (with_exchange ? series[TRACE_EXCHANGE] : 0));
    }
    return most;
}

/* Unless the steps' names tell the phases, the steady state is the time in which every stage has
 * begun its work and none has finished. */
static json_t *pipeline_json(const struct analysis *analysis) {
    const struct trace_reader *reader = analysis->reader;
    uint64_t filled = 0, draining = reader->cycles;
    uint64_t most_busy = 0;
    size_t slowest = 0;
    if (reader->stages.count == 0)
        return json_null();
    json_t *stages = json_array();
    for (size_t at = 0; at < reader->stages.count; at++) {
        const struct stage_totals *stage = &analysis->stages[at];
        if (stage->supersteps) {
            filled = max_u64(filled, stage->first_start);
            draining = min_u64(draining, stage->last_end);
        }
        uint64_t busy = busy_cycles(analysis, at, true);
        slowest = busy > most_busy ? at : slowest;
        most_busy = max_u64(most_busy, busy);
        stages = with_item(stages,
                           json_pack("{ss sI sI sI sI sf}", "name",
                                     trace_name(reader, reader->stages.items[at].name), "tiles",
                                     whole(reader->stages.items[at].tiles.count), "supersteps",
                                     whole(stage->supersteps), "compute",
                                     whole(busy_cycles(analysis, at, false)), "busy", whole(busy),
                                     "share", ratio((double)busy, (double)reader->cycles)));
    }
    draining = max_u64(draining, filled);
    const uint64_t inferred[] = {filled, draining - filled, reader->cycles - draining};
    const uint64_t *named = analysis->phase_cycles;
    const uint64_t *phases = named[0] || named[1] || named[2] ? named : inferred;
    return json_pack("{sI sI sI ss so}", "fill", whole(phases[0]), "steady", whole(phases[1]),
                     "drain", whole(phases[2]), "slowest_stage",
                     trace_name(reader, reader->stages.items[slowest].name), "stages", stages);
}

static json_t *rates_json(const struct analysis *analysis) {
    const struct trace_reader *reader = analysis->reader;
    const uint64_t *series = analysis->whole.series;
    double per_second = ratio((double)reader->clock_hz, (double)reader->cycles);
    double tile_hz = (double)reader->clock_hz * (double)reader->tiles.count;
    json_t *peak =
        json_pack("{sf sf}", "fp32", tile_hz * PEAK_FP32_FLOP, "fp16", tile_hz * PEAK_FP16_FLOP);
    if (trace_parameter(reader, "arch", ISA_IPU2) == ISA_IPU21)
        peak = with_member(peak, "fp8", json_real(tile_hz * PEAK_FP8_FLOP));
    return json_pack("{sf so sf sf sf}", "flop_per_s", (double)series[TRACE_FLOP] * per_second,
                     "peak_flop_per_s", peak, "bytes_per_s",
                     (double)series[TRACE_BYTES_RECEIVED] * per_second, "peak_bytes_per_s",
                     tile_hz * (double)trace_parameter(reader, "exchange.bytes_per_cycle", 4),
                     "worker_slot_use",
                     ratio((double)series[TRACE_WORKER_ISSUED], (double)series[TRACE_COMPUTE]));
}

static json_t *outline_json(const struct trace_reader *reader, size_t rows) {
    json_t *assumed = json_array(), *faults = json_array();
    for (size_t at = 0; at < reader->assumed.count; at++)
        assumed = with_item(assumed, json_string(trace_name(reader, reader->assumed.items[at])));
    for (size_t at = 0; at < min_u64(reader->faults.count, rows); at++) {
        const struct trace_fault *fault = &reader->faults.items[at];
        faults = with_item(
            faults,
            json_pack("{ss sI ss ss sI}", "kind", trace_name(reader, fault->kind), "tile",
                      whole(fault->tile), "context", trace_name(reader, fault->context), "symbol",
                      trace_name(reader, fault->symbol), "cycle", whole(fault->cycle)));
    }
    return json_pack("{ss ss s{ss sI sI sI} ss so so sI sf sI sI}", "format", "ipusim-report/1",
                     "program", trace_name(reader, reader->program), "target", "name",
                     trace_name(reader, reader->target_name), "tiles", whole(reader->chip_tiles),
                     "ipus", whole(reader->chip_count), "clock_hz", whole(reader->clock_hz),
                     "status", trace_name(reader, reader->status), "assumed", assumed, "faults",
                     faults, "cycles", whole(reader->cycles), "seconds",
                     ratio((double)reader->cycles, (double)reader->clock_hz), "supersteps",
                     whole(reader->superstep_count), "tiles", whole(reader->tiles.count));
}

json_t *report_json(const struct analysis *analysis, size_t rows) {
    const struct trace_reader *reader = analysis->reader;
    const struct trace_off_chip *moved = &analysis->off_chip;
    struct listing steps = {analysis, analysis->steps.count, rows, weigh_step, describe_step};
    struct listing stragglers = {analysis, reader->tiles.count, rows, weigh_straggler,
                                 describe_straggler};
    struct listing regions = {analysis, analysis->regions.count, rows, weigh_region,
                              describe_region};
    struct listing functions = {analysis, analysis->functions.count, rows, weigh_function,
                                describe_function};
    struct listing links = {reader, reader->links.count, rows, weigh_link, describe_link};
    json_t *report = with_totals(outline_json(reader, rows), &analysis->whole);
    report = with_member(
        report, "stalls",
        with_series(json_object(), analysis->whole.series, TRACE_FIRST_STALL, TRACE_SERIES_COUNT));
    if (reader->diagnosis)
        report =
            with_member(report, "diagnosis", json_string(trace_name(reader, reader->diagnosis)));
    report = with_member(report, "rates", rates_json(analysis));
    report = with_member(report, "steps", list_heaviest(&steps));
    report = with_member(report, "nodes", list_nodes(analysis, rows));
    report = with_member(report, "stragglers", list_heaviest(&stragglers));
    report = with_member(report, "barriers", list_barriers(analysis, rows));
    report = with_member(report, "functions", list_heaviest(&functions));
    report = with_member(report, "regions", list_heaviest(&regions));
    report = with_member(report, "memory", memory_json(reader, rows));
    report =
        with_member(report, "off_chip",
                    json_pack("{sI sI sI sI}", "host_in", whole(moved->host_bytes_in), "host_out",
                              whole(moved->host_bytes_out), "link_in", whole(moved->link_bytes_in),
                              "link_out", whole(moved->link_bytes_out)));
    report = with_member(report, "links", list_heaviest(&links));
    report = with_member(report, "failures", failures_json(reader, rows));
    report = with_member(report, "pipeline", pipeline_json(analysis));
    return with_estimates(report, analysis->estimates, reader, rows);
}
