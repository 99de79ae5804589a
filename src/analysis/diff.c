/* Compares two traces: superstep by superstep, and in their totals by name, tile and function. */
#include <stdlib.h>
#include <string.h>

#include "src/analysis/report.h"
#include "src/trace/text.h"

enum { BEFORE, AFTER, SIDES };

/* One thing's figures in both traces. */
struct change {
    const char *name; /* null for a tile or a superstep, which has a number */
    uint64_t number;
    uint64_t cycles[SIDES];
    uint64_t phases[SIDES][TRACE_PHASES];
};

struct changes {
    const char *number_key;
    bool has_phases;
    ARRAY(struct change) list;
};

struct comparison {
    struct trace_reader readers[SIDES];
    struct analysis analyses[SIDES];
    struct error *error;
    size_t rows;
    bool same_tiles;
    uint64_t changed_supersteps;
    struct changes supersteps, steps, tiles, functions;
};

struct tolerance {
    double amount;
    bool is_given, is_percent;
};

static bool parse_tolerance(const char *text, struct tolerance *tolerance, struct error *error) {
    *tolerance = (struct tolerance){.is_given = text != NULL};
    if (!text)
        return true;
    const char *at = text;
    double scale = 1;
    for (; *at >= '0' && *at <= '9'; at++)
        tolerance->amount = 10 * tolerance->amount + (*at - '0');
    bool has_point = *at == '.';
    for (at += has_point; *at >= '0' && *at <= '9'; at++) {
        tolerance->amount = 10 * tolerance->amount + (*at - '0');
        scale *= 10;
    }
    tolerance->amount /= scale;
    tolerance->is_percent = *at == '%';
    if (at == text + has_point || at - text > 18 || at[tolerance->is_percent] ||
        (has_point && !tolerance->is_percent))
        return fail_input(error,
                          "the tolerance '%s' is not whole cycles such as 100, or a share "
                          "such as 2.5%%",
                          text);
    return true;
}

static uint64_t distance(uint64_t a, uint64_t b) { return max_u64(a, b) - min_u64(a, b); }

static uint64_t weigh(const struct change *change) {
    uint64_t phases = 0;
    for (unsigned phase = 0; phase < TRACE_PHASES; phase++)
        phases |= change->phases[BEFORE][phase] ^ change->phases[AFTER][phase];
    uint64_t cycles = distance(change->cycles[BEFORE], change->cycles[AFTER]);
    return cycles ? cycles + 1 : phases != 0;
}

static bool add_change(struct comparison *comparison, struct changes *changes,
                       const struct change *change) {
    if (!weigh(change))
        return true;
    struct change *added = ARRAY_PUSH(changes->list);
    if (added)
        *added = *change;
    return added || fail_memory(comparison->error);
}

static int by_weight(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    if (weigh(a) != weigh(b))
        return weigh(a) > weigh(b) ? -1 : 1;
    return a->number < b->number ? -1 : a->number > b->number;
}

static bool same_superstep(const struct comparison *comparison, const struct trace_superstep *a,
                           const struct trace_superstep *b) {
    if (!a || !b || !comparison->same_tiles || a->ipu != b->ipu || a->chip->count != b->chip->count)
        return false;
    for (unsigned series = 0; series < TRACE_SERIES_COUNT; series++)
        if (!trace_is_activity(series) && memcmp(a->series[series].items, b->series[series].items,
                                                 a->chip->count * sizeof(uint64_t)) != 0)
            return false;
    return true;
}

/* Keeps only the largest changes, so that memory stays bounded. */
static bool compare_supersteps(struct comparison *comparison,
                               const struct trace_superstep *const steps[SIDES]) {
    struct changes *kept = &comparison->supersteps;
    struct change change = {0};
    if (same_superstep(comparison, steps[BEFORE], steps[AFTER]))
        return true;
    comparison->changed_supersteps++;
    for (unsigned side = 0; side < SIDES; side++) {
        if (steps[side]) {
            change.number = steps[side]->index;
            change.cycles[side] = steps[side]->end - steps[side]->start;
        }
    }
    if (kept->list.count > 2 * comparison->rows) {
        qsort(kept->list.items, kept->list.count, sizeof change, by_weight);
        kept->list.count = comparison->rows;
    }
    return add_change(comparison, kept, &change);
}

static bool read_both(struct comparison *comparison) {
    const number_list *a = &comparison->readers[BEFORE].tiles,
                      *b = &comparison->readers[AFTER].tiles;
    const struct trace_superstep *steps[SIDES] = {NULL, NULL};
    comparison->same_tiles =
        a->count == b->count &&
        (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
    for (bool is_first = true;; is_first = false) {
        for (unsigned side = 0; side < SIDES; side++) {
            if (is_first || steps[side])
                steps[side] = trace_reader_next(&comparison->readers[side]);
            if (steps[side] && !analysis_add(&comparison->analyses[side], steps[side]))
                return false;
        }
        if (comparison->error->status != IPUSIM_OK || (!steps[BEFORE] && !steps[AFTER]))
            return comparison->error->status == IPUSIM_OK;
        if (!compare_supersteps(comparison, steps))
            return false;
    }
}

/* Each of these three takes a side's things; the second side adds only what the first lacks. */
static bool compare_steps(struct comparison *comparison, unsigned side) {
    const struct analysis *own = &comparison->analyses[side];
    for (size_t at = 0; at < own->steps.count; at++) {
        uint64_t name = own->step_names.items[at];
        struct change change = {.name = trace_step_name(own->reader, name)};
        if (side == AFTER &&
            analysis_step(&comparison->analyses[BEFORE], trace_name(own->reader, name)))
            continue;
        for (unsigned each = 0; each < SIDES; each++) {
            const struct step_totals *step =
                analysis_step(&comparison->analyses[each], trace_name(own->reader, name));
            if (step) {
                change.cycles[each] = step->cycles;
                memcpy(change.phases[each], step->series, sizeof change.phases[each]);
            }
        }
        if (!add_change(comparison, &comparison->steps, &change))
            return false;
    }
    return true;
}

static bool compare_tiles(struct comparison *comparison, unsigned side) {
    const number_list *tiles = &comparison->readers[side].tiles;
    for (size_t at = 0; at < tiles->count; at++) {
        struct change change = {.number = tiles->items[at]};
        if (side == AFTER &&
            trace_tile_index(&comparison->readers[BEFORE], change.number) != SIZE_MAX)
            continue;
        for (unsigned each = 0; each < SIDES; each++) {
            size_t index = trace_tile_index(&comparison->readers[each], change.number);
            if (index != SIZE_MAX) {
                const uint64_t *series = comparison->analyses[each].tiles[index].series;
                change.cycles[each] = series[TRACE_COMPUTE] + series[TRACE_EXCHANGE];
                memcpy(change.phases[each], series, sizeof change.phases[each]);
            }
        }
        if (!add_change(comparison, &comparison->tiles, &change))
            return false;
    }
    return true;
}

static bool compare_functions(struct comparison *comparison, unsigned side) {
    const struct analysis *own = &comparison->analyses[side];
    for (size_t at = 0; at < own->functions.count; at++) {
        struct change change = {.name = trace_name(own->reader, own->functions.items[at].name)};
        if (side == AFTER && analysis_function(&comparison->analyses[BEFORE], change.name))
            continue;
        for (unsigned each = 0; each < SIDES; each++) {
            const struct trace_function *function =
                analysis_function(&comparison->analyses[each], change.name);
            change.cycles[each] = function ? function->cycles : 0;
        }
        if (!add_change(comparison, &comparison->functions, &change))
            return false;
    }
    return true;
}

static uint64_t weigh_listed(const void *source, size_t index) {
    return weigh(&((const struct changes *)source)->list.items[index]);
}

static json_t *describe(const struct change *change, const struct changes *kind) {
    json_t *row = change->name ? json_pack("{ss}", "name", change->name)
                               : json_pack("{sI}", kind->number_key, whole(change->number));
    row = with_member(row, "before", json_integer(whole(change->cycles[BEFORE])));
    row = with_member(row, "after", json_integer(whole(change->cycles[AFTER])));
    row = with_member(row, "change",
                      json_integer(whole(change->cycles[AFTER] - change->cycles[BEFORE])));
    double before = (double)change->cycles[BEFORE], after = (double)change->cycles[AFTER];
    row = with_member(row, "relative",
                      before > 0 ? json_real((after - before) / before) : json_null());
    for (unsigned phase = 0; kind->has_phases && phase < TRACE_PHASES; phase++)
        row = with_member(
            row, trace_series_name(phase),
            json_integer(whole(change->phases[AFTER][phase] - change->phases[BEFORE][phase])));
    return row;
}

static json_t *describe_listed(const void *source, size_t index) {
    const struct changes *changes = source;
    return describe(&changes->list.items[index], changes);
}

static json_t *list_changes(const struct changes *changes, size_t rows) {
    return list_heaviest(
        &(struct listing){changes, changes->list.count, rows, weigh_listed, describe_listed});
}

static json_t *list_totals(const struct comparison *comparison) {
    const struct trace_reader *readers = comparison->readers;
    const struct changes kind = {0};
    struct change cycles = {"cycles", .cycles = {readers[BEFORE].cycles, readers[AFTER].cycles}};
    struct change supersteps = {
        "supersteps", .cycles = {readers[BEFORE].superstep_count, readers[AFTER].superstep_count}};
    struct change tiles = {"tiles",
                           .cycles = {readers[BEFORE].tiles.count, readers[AFTER].tiles.count}};
    json_t *list = json_pack("[ooo]", describe(&cycles, &kind), describe(&supersteps, &kind),
                             describe(&tiles, &kind));
    for (unsigned series = 0; series < TRACE_SERIES_COUNT; series++) {
        struct change change = {trace_series_name(series),
                                .cycles = {comparison->analyses[BEFORE].whole.series[series],
                                           comparison->analyses[AFTER].whole.series[series]}};
        if (series < TRACE_WORKER_ISSUED ||
            (weigh(&change) &&
             (!trace_is_activity(series) || (change.cycles[BEFORE] && change.cycles[AFTER]))))
            list = with_item(list, describe(&change, &kind));
    }
    return list;
}

static json_t *list_parameters(const struct trace_reader readers[SIDES]) {
    json_t *list = json_array();
    for (size_t at = 0; at < readers[BEFORE].parameters.count; at++) {
        const struct trace_parameter *old = &readers[BEFORE].parameters.items[at];
        const char *name = trace_name(&readers[BEFORE], old->name);
        struct change change = {
            name, .cycles = {old->value, trace_parameter(&readers[AFTER], name, old->value)}};
        if (weigh(&change))
            list = with_item(list, describe(&change, &(struct changes){0}));
    }
    return list;
}

static const char *status_of(const struct trace_reader *reader) {
    return trace_name(reader, reader->status);
}

static json_t *verdict_json(const struct comparison *comparison, struct tolerance tolerance) {
    const struct trace_reader *before = &comparison->readers[BEFORE];
    const struct trace_reader *after = &comparison->readers[AFTER];
    bool same_status = strcmp(status_of(before), status_of(after)) == 0;
    bool is_same = same_status && comparison->same_tiles && before->cycles == after->cycles &&
                   comparison->changed_supersteps == 0;
    double gap = (double)distance(before->cycles, after->cycles);
    bool is_near = tolerance.is_percent ? 100 * gap <= tolerance.amount * (double)before->cycles
                                        : gap <= tolerance.amount;
    size_t rows = comparison->rows;
    return json_pack(
        "{ss sb sb s{ss sI} s{ss sI} sI sI so so so so so so}", "format", "ipusim-diff/1", "same",
        is_same, "within_tolerance", is_same || (tolerance.is_given && same_status && is_near),
        "before", "status", status_of(before), "cycles", whole(before->cycles), "after", "status",
        status_of(after), "cycles", whole(after->cycles), "changed_supersteps",
        whole(comparison->changed_supersteps), "changed_tiles", whole(comparison->tiles.list.count),
        "parameters", list_parameters(comparison->readers), "totals", list_totals(comparison),
        "steps", list_changes(&comparison->steps, rows), "supersteps",
        list_changes(&comparison->supersteps, rows), "tiles",
        list_changes(&comparison->tiles, rows), "functions",
        list_changes(&comparison->functions, rows));
}

static void put_changes(struct buffer *out, const char *title, const json_t *rows,
                        struct column first, bool shows_phases) {
    struct column columns[] = {first,
                               {"before", "before", COLUMN_COUNT},
                               {"after", "after", COLUMN_COUNT},
                               {"change", "change", COLUMN_CHANGE},
                               {"by", "relative", COLUMN_PERCENT},
                               {shows_phases ? "compute" : NULL, "compute", COLUMN_CHANGE},
                               {"exchange", "exchange", COLUMN_CHANGE},
                               {"sync", "sync", COLUMN_CHANGE},
                               {0}};
    put_table(out, title, rows, columns);
}

static void put_verdict(const json_t *verdict, const char *tolerance, struct buffer *out) {
    const json_t *before = json_object_get(verdict, "before"),
                 *after = json_object_get(verdict, "after");
    double old = real_in(before, "cycles"), new = real_in(after, "cycles");
    if (json_is_true(json_object_get(verdict, "same"))) {
        buffer_printf(out, "No difference: %s cycles\n", figure_decimal(old, 0).text);
        return;
    }
    buffer_printf(out, "%s -> %s cycles", figure_decimal(old, 0).text, figure_decimal(new, 0).text);
    if (old != new &&old > 0 && new > 0)
        buffer_printf(out, ": %s times as %s",
                      figure_decimal(old > new ? old / new : new / old, 3).text,
                      old > new ? "fast" : "slow");
    if (tolerance)
        buffer_printf(out, ", %s the tolerance of %s",
                      json_is_true(json_object_get(verdict, "within_tolerance")) ? "within"
                                                                                 : "beyond",
                      tolerance);
    if (strcmp(text_in(before, "status"), text_in(after, "status")) != 0) {
        buffer_puts(out, "\nThe status changed from ");
        put_printable(out, text_in(before, "status"));
        buffer_puts(out, " to ");
        put_printable(out, text_in(after, "status"));
    }
    buffer_printf(out, "\nSupersteps that differ: %s; tiles that differ: %s\n",
                  figure_count(count_in(verdict, "changed_supersteps")).text,
                  figure_count(count_in(verdict, "changed_tiles")).text);
    put_changes(out, "Target", json_object_get(verdict, "parameters"),
                (struct column){"parameter", "name", COLUMN_TEXT}, false);
    put_changes(out, "Totals over all tiles", json_object_get(verdict, "totals"),
                (struct column){"total", "name", COLUMN_TEXT}, false);
    put_changes(out, "Steps, in cycles", json_object_get(verdict, "steps"),
                (struct column){"step", "name", COLUMN_TEXT}, false);
    put_changes(out, "Supersteps, in cycles", json_object_get(verdict, "supersteps"),
                (struct column){"superstep", "superstep", COLUMN_ID}, false);
    put_changes(out, "Tiles, in cycles of compute and exchange", json_object_get(verdict, "tiles"),
                (struct column){"tile", "tile", COLUMN_ID}, true);
    put_changes(out, "Functions, in tile cycles", json_object_get(verdict, "functions"),
                (struct column){"function", "name", COLUMN_TEXT}, false);
}

static bool compare(struct comparison *comparison, const char *const paths[SIDES],
                    const ipusim_diff_options *options, int32_t *differs, struct buffer *out) {
    struct tolerance tolerance;
    if (!paths[BEFORE] || !paths[AFTER] || !differs)
        return fail_argument(comparison->error, "a trace's path or the result's pointer is null");
    comparison->rows = report_rows(options->flags, options->rows);
    bool ok = parse_tolerance(options->tolerance, &tolerance, comparison->error);
    for (unsigned side = 0; ok && side < SIDES; side++)
        ok = trace_reader_open(&comparison->readers[side], paths[side], comparison->error) &&
             analysis_start(&comparison->analyses[side], &comparison->readers[side]);
    ok = ok && read_both(comparison);
    for (unsigned side = 0; ok && side < SIDES; side++)
        ok = compare_steps(comparison, side) && compare_tiles(comparison, side) &&
             compare_functions(comparison, side);
    if (!ok)
        return false;
    json_t *verdict = verdict_json(comparison, tolerance);
    if (!verdict)
        return fail_memory(comparison->error);
    *differs = !json_is_true(json_object_get(verdict, "within_tolerance"));
    if (options->flags & IPUSIM_TRACE_JSON)
        put_document(out, verdict);
    else
        put_verdict(verdict, options->tolerance, out);
    json_decref(verdict);
    return true;
}

bool trace_diff(const char *before, const char *after, const ipusim_diff_options *options,
                int32_t *differs, struct buffer *out, struct error *error) {
    struct comparison comparison = {.error = error,
                                    .supersteps = {.number_key = "superstep"},
                                    .steps = {.has_phases = true},
                                    .tiles = {.number_key = "tile", .has_phases = true}};
    bool ok = compare(&comparison, (const char *const[]){before, after}, options, differs, out);
    for (unsigned side = 0; side < SIDES; side++) {
        analysis_free(&comparison.analyses[side]);
        trace_reader_close(&comparison.readers[side]);
    }
    free(comparison.supersteps.list.items);
    free(comparison.steps.list.items);
    free(comparison.tiles.list.items);
    free(comparison.functions.list.items);
    return ok;
}
