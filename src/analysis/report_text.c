#include <string.h>

#include "src/analysis/report.h"
#include "src/trace/text.h"

enum { BAR_WIDTH = 40 };

static const struct column step_columns[] = {{"step", "name", COLUMN_TEXT},
                                             {"runs", "chip_supersteps", COLUMN_COUNT},
                                             {"cycles", "chip_cycles", COLUMN_COUNT},
                                             {"of run", "chip_share", COLUMN_PERCENT},
                                             {"compute", "compute_share", COLUMN_PERCENT},
                                             {"sync", "sync_share", COLUMN_PERCENT},
                                             {"exchange", "exchange_share", COLUMN_PERCENT},
                                             {"balance", "balance", COLUMN_PERCENT},
                                             {"straggler", "straggler", COLUMN_ID},
                                             {"in", "function", COLUMN_TEXT},
                                             {0}};
static const struct column node_columns[] = {{"node", "name", COLUMN_TEXT},
                                             {"supersteps", "chip_supersteps", COLUMN_COUNT},
                                             {"cycles", "chip_cycles", COLUMN_COUNT},
                                             {"of run", "chip_share", COLUMN_PERCENT},
                                             {"FLOP", "flop", COLUMN_COUNT},
                                             {"memory", "bytes", COLUMN_BYTES},
                                             {0}};
static const struct column straggler_columns[] = {{"tile", "tile", COLUMN_ID},
                                                  {"barriers", "barriers", COLUMN_COUNT},
                                                  {"cycles late", "excess", COLUMN_COUNT},
                                                  {"of run", "share", COLUMN_PERCENT},
                                                  {"function", "function", COLUMN_TEXT},
                                                  {0}};
static const struct column region_columns[] = {{"region", "name", COLUMN_TEXT},
                                               {"tile cycles", "cycles", COLUMN_COUNT},
                                               {"of run", "share", COLUMN_PERCENT},
                                               {"entries", "entries", COLUMN_COUNT},
                                               {0}};
static const struct column function_columns[] = {
    {"function", "name", COLUMN_TEXT},
    {"tile cycles", "cycles", COLUMN_COUNT},
    {"of compute", "share", COLUMN_PERCENT},
    {"launches", "launches", COLUMN_COUNT},
    {"of critical path", "critical_share", COLUMN_PERCENT},
    {0}};
static const struct column memory_columns[] = {{"tile", "tile", COLUMN_ID},
                                               {"used", "bytes", COLUMN_BYTES},
                                               {"of SRAM", "share", COLUMN_PERCENT},
                                               {"code", "code", COLUMN_BYTES},
                                               {"data", "data", COLUMN_BYTES},
                                               {"stacks", "stack", COLUMN_BYTES},
                                               {"gaps", "gaps", COLUMN_BYTES},
                                               {"largest symbol", "largest_symbol", COLUMN_TEXT},
                                               {0}};
static const struct column symbol_columns[] = {{"symbol", "name", COLUMN_TEXT},
                                               {"kind", "kind", COLUMN_TEXT},
                                               {"size", "bytes", COLUMN_BYTES},
                                               {"tiles", "tiles", COLUMN_COUNT},
                                               {0}};
static const struct column fault_columns[] = {
    {"kind", "kind", COLUMN_TEXT},       {"tile", "tile", COLUMN_ID},
    {"context", "context", COLUMN_TEXT}, {"cycle", "cycle", COLUMN_COUNT},
    {"at", "symbol", COLUMN_TEXT},       {0}};
static const struct column link_columns[] = {
    {"from chip", "from", COLUMN_ID},   {"to chip", "to", COLUMN_ID},
    {"carried", "bytes", COLUMN_BYTES}, {"load", "load", COLUMN_PERCENT},
    {"state", "state", COLUMN_TEXT},    {0}};
static const struct column stage_columns[] = {{"stage", "name", COLUMN_TEXT},
                                              {"tiles", "tiles", COLUMN_COUNT},
                                              {"supersteps", "supersteps", COLUMN_COUNT},
                                              {"compute cycles", "compute", COLUMN_COUNT},
                                              {"with exchange", "busy", COLUMN_COUNT},
                                              {"of run", "share", COLUMN_PERCENT},
                                              {0}};

static void put_outline(const json_t *report, struct buffer *out) {
    const json_t *target = json_object_get(report, "target");
    uint64_t supersteps = count_in(report, "supersteps");
    put_printable(out, text_in(report, "program")[0] ? text_in(report, "program") : "Run");
    buffer_puts(out, " on ");
    put_printable(out, text_in(target, "name"));
    buffer_printf(out, " (%s of %s tiles, %s): ", figure_count(count_in(report, "tiles")).text,
                  figure_count(count_in(target, "tiles") * count_in(target, "ipus")).text,
                  figure_si(real_in(target, "clock_hz"), "Hz").text);
    put_printable(out, text_in(report, "status"));
    buffer_printf(out, "\n%s cycles (%s), %s superstep%s, %s instructions\n",
                  figure_count(count_in(report, "cycles")).text,
                  figure_si(real_in(report, "seconds"), "s").text, figure_count(supersteps).text,
                  supersteps == 1 ? "" : "s", figure_count(count_in(report, "instructions")).text);
    const json_t *assumed = json_object_get(report, "assumed");
    for (size_t at = 0; at < json_array_size(assumed); at++) {
        buffer_puts(out, at ? ", " : "The count rests on assumed rules: ");
        put_printable(out, json_string_value(json_array_get(assumed, at)));
    }
    buffer_puts(out, json_array_size(assumed) ? "\n" : "");
}

static void put_phase(const char *name, double share, struct buffer *out) {
    buffer_printf(out, "  %-9s %6s", name, figure_percent(share).text);
    for (unsigned at = 0; at < BAR_WIDTH && at + 0.5 < share * BAR_WIDTH; at++)
        buffer_puts(out, at ? "#" : "  #");
    buffer_puts(out, "\n");
}

static void put_rates(const json_t *report, struct buffer *out) {
    const json_t *rates = json_object_get(report, "rates");
    double flop = real_in(rates, "flop_per_s"), bytes = real_in(rates, "bytes_per_s");
    const char *format;
    const char *separator = NULL;
    json_t *peak;
    buffer_printf(out, "\nAgainst the peak of the tiles in use\n  arithmetic  %s:",
                  figure_si(flop, "FLOP/s").text);
    json_object_foreach(json_object_get(rates, "peak_flop_per_s"), format, peak) {
        if (!separator && strcmp(format, text_in(report, "widest_format")) != 0)
            continue;
        separator = separator ? "," : "";
        buffer_printf(out, "%s %s of %s for %s", separator,
                      figure_percent(ratio(flop, json_number_value(peak))).text,
                      figure_si(json_number_value(peak), "FLOP/s").text, format);
    }
    buffer_printf(out, "\n  exchange    %s: %s of %s\n", figure_si(bytes, "B/s").text,
                  figure_percent(ratio(bytes, real_in(rates, "peak_bytes_per_s"))).text,
                  figure_si(real_in(rates, "peak_bytes_per_s"), "B/s").text);
    buffer_printf(
        out, "  slots       workers issue in %s of compute cycles; %s of those are bundles\n",
        figure_percent(real_in(rates, "worker_slot_use")).text,
        figure_percent(ratio(real_in(report, "bundles"), real_in(report, "worker_instructions")))
            .text);
    buffer_printf(out, "  balance     the average tile computes for %s as long as the busiest\n",
                  figure_percent(real_in(report, "balance")).text);
}

static void put_stalls(const json_t *report, struct buffer *out) {
    bool is_first = true;
    for (unsigned stall = 0; stall < SIM_STALL_COUNT; stall++) {
        uint64_t count = count_in(json_object_get(report, "stalls"), sim_stall_name(stall));
        if (!count)
            continue;
        buffer_printf(out, "%s%s %s %s", is_first ? "  stalls      " : ", ", sim_stall_name(stall),
                      figure_count(count).text, stall < SIM_STALL_WORKER_GET ? "cycles" : "turns");
        is_first = false;
    }
    buffer_puts(out, is_first ? "" : "\n");
}

static void put_off_chip(const json_t *report, struct buffer *out) {
    const json_t *moved = json_object_get(report, "off_chip");
    if (count_in(moved, "host_in") || count_in(moved, "host_out") || count_in(moved, "link_out"))
        buffer_printf(out, "\nOff chip: %s from the host, %s to the host, %s between chips\n",
                      figure_bytes(count_in(moved, "host_in")).text,
                      figure_bytes(count_in(moved, "host_out")).text,
                      figure_bytes(count_in(moved, "link_out")).text);
    put_table(out, "Busiest links", json_object_get(report, "links"), link_columns);
}

static void put_failures(const json_t *failures, struct buffer *out) {
    static const struct column columns[] = {{"failure", "text", COLUMN_TEXT},
                                            {"action", "action", COLUMN_TEXT},
                                            {"pause", "pause", COLUMN_COUNT},
                                            {0}};
    if (json_array_size(json_object_get(failures, "events")) == 0)
        return;
    put_table(out, "Failures", json_object_get(failures, "events"), columns);
    buffer_printf(out, "  they cost %s cycles in pauses, and %s in the detours of %s messages\n",
                  figure_count(count_in(failures, "paused_cycles")).text,
                  figure_count(count_in(failures, "detour_cycles")).text,
                  figure_count(count_in(failures, "rerouted_messages")).text);
}

static void put_pipeline(const json_t *pipeline, struct buffer *out) {
    if (!json_is_object(pipeline))
        return;
    put_table(out, "Pipeline", json_object_get(pipeline, "stages"), stage_columns);
    buffer_printf(out, "  fill %s, steady state %s, drain %s cycles; the slowest stage is ",
                  figure_count(count_in(pipeline, "fill")).text,
                  figure_count(count_in(pipeline, "steady")).text,
                  figure_count(count_in(pipeline, "drain")).text);
    put_printable(out, text_in(pipeline, "slowest_stage"));
    buffer_puts(out, "\n");
}

static void put_diagnosis(const char *text, struct buffer *out) {
    struct buffer line = {0};
    buffer_puts(out, *text ? "\n" : "");
    while (*text) {
        size_t length = strcspn(text, "\n");
        line.size = 0;
        buffer_append(&line, text, length);
        put_printable(out, buffer_text(&line));
        buffer_puts(out, "\n");
        text += length + (text[length] == '\n');
    }
    out->failed |= line.failed;
    buffer_free(&line);
}

void report_text(const json_t *report, struct buffer *out) {
    const json_t *memory = json_object_get(report, "memory");
    put_outline(report, out);
    put_machine_changes(report, out);
    bool is_pod = count_in(json_object_get(report, "target"), "ipus") > 1;
    put_diagnosis(text_in(report, "diagnosis"), out);
    put_table(out, "Faults", json_object_get(report, "faults"), fault_columns);
    buffer_puts(out, "\nTime of the average tile\n");
    put_phase("compute", real_in(report, "compute_share"), out);
    put_phase("sync", real_in(report, "sync_share"), out);
    put_phase("exchange", real_in(report, "exchange_share"), out);
    put_rates(report, out);
    put_stalls(report, out);
    put_table(out, is_pod ? "Steps, each on the chip where it took longest" : "Steps",
              json_object_get(report, "steps"), step_columns);
    put_table(out, "Nodes", json_object_get(report, "nodes"), node_columns);
    put_table(out, "Stragglers: the last at a barrier, and how long after the average tile",
              json_object_get(report, "stragglers"), straggler_columns);
    put_critical_path(report, out);
    put_table(out, "Regions", json_object_get(report, "regions"), region_columns);
    put_table(out, "Hot functions", json_object_get(report, "functions"), function_columns);
    put_table(out, "Fullest tiles", json_object_get(memory, "fullest_tiles"), memory_columns);
    put_table(out, "Largest symbols, over all tiles", json_object_get(memory, "symbols"),
              symbol_columns);
    put_energy_and_area(report, out);
    put_off_chip(report, out);
    put_failures(json_object_get(report, "failures"), out);
    put_pipeline(json_object_get(report, "pipeline"), out);
}
