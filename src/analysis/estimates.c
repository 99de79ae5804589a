#include "src/analysis/estimates.h"

#include <string.h>

#include "src/analysis/table.h"
#include "src/target/target.h"
#include "src/trace/text.h"

bool estimates_add(struct estimates *estimates, struct trace_reader *reader,
                   const struct trace_superstep *step) {
    return (energy_add(&estimates->energy, reader, step) &&
            critical_path_add(&estimates->path, reader, step)) ||
           fail_memory(reader->json.error);
}

bool estimates_finish(struct estimates *estimates, struct trace_reader *reader) {
    return critical_path_finish(&estimates->path, reader) || fail_memory(reader->json.error);
}

void estimates_free(struct estimates *estimates) {
    energy_free(&estimates->energy);
    critical_path_free(&estimates->path);
}

/* A step without a name has a label of ours, which the trace does not know. */
static uint32_t name_of_row(const json_t *row, const struct trace_reader *reader) {
    uint32_t name = 0;
    return lexicon_find(&reader->names, text_in(row, "name"), &name) ? name : 0;
}

static bool add_to_steps(json_t *steps, const struct estimates *estimates,
                         const struct trace_reader *reader) {
    bool ok = true;
    for (size_t at = 0; at < json_array_size(steps); at++) {
        json_t *row = json_array_get(steps, at);
        double joules =
            energy_of_step(&estimates->energy, reader, &estimates->costs, name_of_row(row, reader));
        double seconds = ratio(real_in(row, "chip_cycles"), (double)reader->clock_hz);
        ok &= json_object_set_new(row, "joules", json_real(joules)) == 0;
        ok &= json_object_set_new(row, "watts", json_real(ratio(joules, seconds))) == 0;
    }
    return ok;
}

static bool add_to_functions(json_t *functions, const struct estimates *estimates,
                             const struct trace_reader *reader) {
    bool ok = true;
    for (size_t at = 0; at < json_array_size(functions); at++) {
        json_t *row = json_array_get(functions, at);
        uint64_t cycles = critical_cycles_of_function(&estimates->path, name_of_row(row, reader));
        ok &= json_object_set_new(row, "critical_cycles", json_integer(whole(cycles))) == 0;
        ok &= json_object_set_new(row, "critical_share",
                                  json_real(ratio((double)cycles, (double)reader->cycles))) == 0;
    }
    return ok;
}

static json_t *changes_json(const struct trace_reader *reader) {
    struct sim_target target;
    sim_target_init(&target);
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++)
        target.values[id] = trace_known_parameter(reader, id);
    return target_changes_json(&target);
}

json_t *with_estimates(json_t *report, const struct estimates *estimates,
                       const struct trace_reader *reader, size_t rows) {
    if (!add_to_steps(json_object_get(report, "steps"), estimates, reader) ||
        !add_to_functions(json_object_get(report, "functions"), estimates, reader)) {
        json_decref(report);
        return NULL;
    }
    const struct critical_path *path = &estimates->path;
    report = with_member(report, "changed", changes_json(reader));
    report = with_member(report, "critical_path", critical_path_json(path, reader, rows));
    report = with_member(report, "critical_tiles", critical_tiles_json(path, reader, rows));
    report =
        with_member(report, "energy", energy_json(&estimates->energy, reader, &estimates->costs));
    return with_member(report, "area", area_json(reader, &estimates->costs));
}

void put_machine_changes(const json_t *report, struct buffer *out) {
    json_t *changes = json_object_get(report, "changed"), *value;
    const char *separator = "The machine is not a real one: ", *name;
    json_object_foreach(changes, name, value) {
        buffer_printf(out, "%s%s = %s", separator, name,
                      figure_count((uint64_t)json_integer_value(value)).text);
        separator = ", ";
    }
    buffer_puts(out, json_object_size(changes) ? "\n" : "");
}

void put_critical_path(const json_t *report, struct buffer *out) {
    static const struct column columns[] = {
        {"held by", "name", COLUMN_TEXT},       {"kind", "kind", COLUMN_TEXT},
        {"cycles", "cycles", COLUMN_COUNT},     {"of run", "share", COLUMN_PERCENT},
        {"longest on tile", "tile", COLUMN_ID}, {0}};
    put_table(out, "Critical path", json_object_get(report, "critical_path"), columns);
}

static void put_table_in_use(const json_t *energy, struct buffer *out) {
    const char *name = text_in(json_object_get(energy, "table"), "name");
    if (strcmp(text_in(energy, "provenance"), "assumed") == 0) {
        buffer_puts(out, ", by assumed costs\n");
        return;
    }
    buffer_puts(out, ", by the costs in ");
    put_printable(out, name);
    buffer_puts(out, "\n");
}

void put_energy_and_area(const json_t *report, struct buffer *out) {
    static const struct column energy_columns[] = {{"part", "name", COLUMN_TEXT},
                                                   {"energy", "joules", COLUMN_JOULES},
                                                   {"power", "watts", COLUMN_WATTS},
                                                   {"share", "share", COLUMN_PERCENT},
                                                   {0}};
    static const struct column step_columns[] = {{"step", "name", COLUMN_TEXT},
                                                 {"energy", "joules", COLUMN_JOULES},
                                                 {"power", "watts", COLUMN_WATTS},
                                                 {0}};
    static const struct column area_columns[] = {{"part", "name", COLUMN_TEXT},
                                                 {"mm2", "mm2", COLUMN_DECIMAL},
                                                 {"share", "share", COLUMN_PERCENT},
                                                 {0}};
    const json_t *energy = json_object_get(report, "energy"),
                 *area = json_object_get(report, "area");
    buffer_printf(out, "\nEnergy: %s, %s on average",
                  figure_si(real_in(energy, "joules"), "J").text,
                  figure_si(real_in(energy, "watts"), "W").text);
    put_table_in_use(energy, out);
    if (!json_is_true(json_object_get(energy, "complete")))
        buffer_puts(out, "  This trace does not count SRAM accesses or AMP instructions.\n");
    put_table(out, NULL, json_object_get(energy, "parts"), energy_columns);
    put_table(out, "Energy of the steps", json_object_get(report, "steps"), step_columns);
    buffer_printf(out, "\nArea: %s mm2", figure_decimal(real_in(area, "mm2"), 1).text);
    put_table_in_use(energy, out);
    put_table(out, NULL, json_object_get(area, "parts"), area_columns);
}
