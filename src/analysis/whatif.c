/* Each superstep is worked out again from its tiles' new times, since another tile may now be the
 * last. Then the supersteps of all chips are joined at the barriers that they share. */
#include "src/analysis/whatif.h"

#include <stdlib.h>
#include <string.h>

#include "src/analysis/report.h"
#include "src/analysis/scales.h"
#include "src/support/document.h"
#include "src/support/suggest.h"
#include "src/trace/text.h"

#define LONGEST_ESTIMATE 9e18

/* Two estimates are made side by side. The second also spreads compute evenly over each chip. */
enum { SCALED, BALANCED, ESTIMATES };

/* A superstep's new time up to the last arrival at its barrier. */
struct arrival {
    uint64_t name;
    double cycles[ESTIMATES];
};

struct step_change {
    uint64_t supersteps, before;
    double after;
};

struct whatif {
    struct trace_reader *reader;
    struct scales scales;
    double *exchange, *compute; /* of the present superstep's tiles */
    /* For each tile: how far it is into its chip's next superstep, having sat a barrier out. */
    double *head_starts[ESTIMATES];
    double *clocks[ESTIMATES]; /* for each chip */
    release_list releases;
    ARRAY(struct arrival) arrivals;
    ARRAY(struct step_change) by_step_name;
    ARRAY(bool) is_function; /* by name */
};

static bool allocate(struct whatif *whatif) {
    const struct trace_reader *reader = whatif->reader;
    whatif->exchange = calloc(reader->tiles.count + 1, sizeof(double));
    whatif->compute = calloc(reader->tiles.count + 1, sizeof(double));
    bool ok = whatif->exchange && whatif->compute;
    for (unsigned estimate = 0; estimate < ESTIMATES; estimate++) {
        whatif->head_starts[estimate] = calloc(reader->tiles.count + 1, sizeof(double));
        whatif->clocks[estimate] = calloc(reader->chip_count, sizeof(double));
        ok = ok && whatif->head_starts[estimate] && whatif->clocks[estimate];
    }
    return ok;
}

static void whatif_free(struct whatif *whatif) {
    scales_free(&whatif->scales);
    free(whatif->exchange);
    free(whatif->compute);
    for (unsigned estimate = 0; estimate < ESTIMATES; estimate++) {
        free(whatif->head_starts[estimate]);
        free(whatif->clocks[estimate]);
    }
    free(whatif->releases.items);
    free(whatif->arrivals.items);
    free(whatif->by_step_name.items);
    free(whatif->is_function.items);
}

/* A tile that waited less than the straggler did not take part in the barrier, and runs on. */
static double find_last_arrival(struct whatif *whatif, const struct trace_superstep *step,
                                unsigned estimate) {
    const uint64_t *waits = step->series[TRACE_SYNC].items;
    uint64_t latency = waits[step->straggler];
    double *times = whatif->head_starts[estimate] + step->chip->first, last = 0;
    for (size_t at = 0; at < step->chip->count; at++) {
        times[at] += whatif->exchange[at] + whatif->compute[at];
        if (waits[at] >= latency && times[at] > last)
            last = times[at];
    }
    double release = last + (double)latency * whatif->scales.factors[SCALE_SYNC];
    for (size_t at = 0; at < step->chip->count; at++)
        times[at] = waits[at] && times[at] < release ? 0 : times[at] - release;
    return last;
}

static void spread_evenly(double *cycles, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++)
        sum += cycles[at];
    for (size_t at = 0; at < count; at++)
        cycles[at] = sum / (double)count;
}

static void run_through(struct whatif *whatif, const struct release *release, double *ends) {
    const struct arrival *arrival = &whatif->arrivals.items[release->number];
    for (unsigned estimate = 0; estimate < ESTIMATES; estimate++) {
        double end = whatif->clocks[estimate][release->ipu] + arrival->cycles[estimate];
        ends[estimate] = end > ends[estimate] ? end : ends[estimate];
    }
}

/* Chips leave together, the barrier's own latency after the last has come. */
static void release_together(struct whatif *whatif, const struct release *first,
                             const struct release *end, uint64_t latency) {
    double arrivals[ESTIMATES] = {0};
    double wait = (double)latency * whatif->scales.factors[SCALE_SYNC];
    for (const struct release *release = first; release < end; release++)
        run_through(whatif, release, arrivals);
    for (const struct release *release = first; release < end; release++) {
        struct step_change *change =
            &whatif->by_step_name.items[whatif->arrivals.items[release->number].name];
        change->supersteps++;
        change->before += release->end - release->start;
        change->after += arrivals[SCALED] + wait - whatif->clocks[SCALED][release->ipu];
        for (unsigned estimate = 0; estimate < ESTIMATES; estimate++)
            whatif->clocks[estimate][release->ipu] = arrivals[estimate] + wait;
    }
}

static void join_chips(struct whatif *whatif) {
    releases_sort(&whatif->releases);
    for (size_t at = 0; at < whatif->releases.count;) {
        struct meeting meeting =
            meeting_of(&whatif->releases, &whatif->releases.items[at], whatif->reader);
        if (meeting.is_shared)
            release_together(whatif, meeting.first, meeting.end, meeting.latest->wait);
        for (const struct release *own = meeting.first; !meeting.is_shared && own < meeting.end;
             own++)
            release_together(whatif, own, own + 1, own->wait);
        at = (size_t)(meeting.end - whatif->releases.items);
    }
    whatif->releases.count = whatif->arrivals.count = 0;
}

static bool add_superstep(struct whatif *whatif, const struct trace_superstep *step) {
    for (size_t at = 0; at < step->functions.count; at++) {
        bool *is_function = ARRAY_AT(whatif->is_function, step->functions.items[at].name);
        if (!is_function)
            return false;
        *is_function = true;
    }
    struct release *release = ARRAY_PUSH(whatif->releases);
    struct arrival *arrival = ARRAY_PUSH(whatif->arrivals);
    if (!release || !arrival || !ARRAY_AT(whatif->by_step_name, step->name))
        return false;
    *release = release_of(step, whatif->arrivals.count - 1);
    arrival->name = step->name;
    scale_exchange(&whatif->scales, whatif->reader, step, whatif->exchange);
    scale_compute(&whatif->scales, whatif->reader, step, whatif->compute);
    arrival->cycles[SCALED] = find_last_arrival(whatif, step, SCALED);
    spread_evenly(whatif->compute, step->chip->count);
    arrival->cycles[BALANCED] = find_last_arrival(whatif, step, BALANCED);
    if (whatif->reader->chip_count == 1) /* there is no other chip to wait for */
        join_chips(whatif);
    return true;
}

static bool check_function(const struct whatif *whatif, const char *name, struct error *error) {
    struct suggestion suggestion = {.word = name};
    for (size_t id = 0; id < whatif->is_function.count; id++) {
        if (!whatif->is_function.items[id])
            continue;
        if (strcmp(trace_name(whatif->reader, id), name) == 0)
            return true;
        suggestion_offer(&suggestion, trace_name(whatif->reader, id));
    }
    const char *hint = suggestion_hint(&suggestion);
    return fail_input(error, "the trace has no time in a function '%s'%s", name,
                      hint[0] ? hint : "; 'ipusim report' lists its functions");
}

static uint64_t rounded(double cycles) {
    return cycles < LONGEST_ESTIMATE ? (uint64_t)(cycles + 0.5) : (uint64_t)LONGEST_ESTIMATE;
}

static uint64_t length_of(const struct whatif *whatif, unsigned estimate) {
    const struct trace_reader *reader = whatif->reader;
    double longest = 0;
    for (size_t ipu = 0; ipu < reader->chip_count; ipu++)
        longest = whatif->clocks[estimate][ipu] > longest ? whatif->clocks[estimate][ipu] : longest;
    return rounded(longest + (double)(reader->cycles - reader->latest_end));
}

static uint64_t weigh_change(const void *source, size_t index) {
    const struct step_change *change = &((const struct whatif *)source)->by_step_name.items[index];
    return max_u64(change->before, rounded(change->after)) -
           min_u64(change->before, rounded(change->after));
}

static json_t *describe_change(const void *source, size_t index) {
    const struct whatif *whatif = source;
    const struct step_change *change = &whatif->by_step_name.items[index];
    uint64_t after = rounded(change->after);
    return json_pack("{ss sI sI sI sI}", "name", trace_step_name(whatif->reader, index),
                     "supersteps", whole(change->supersteps), "traced_cycles",
                     whole(change->before), "cycles", whole(after), "change",
                     whole(after - change->before));
}

static json_t *scales_json(const struct scales *scales) {
    json_t *object = json_object();
    for (unsigned part = 0; part < SCALE_KEYS; part++)
        if (scales->is_given[part])
            object = with_member(object, scale_names[part], json_real(scales->factors[part]));
    for (size_t at = 0; at < scales->functions.count; at++)
        object = with_member(object, scales->functions.items[at].key,
                             json_real(scales->functions.items[at].factor));
    return object;
}

static json_t *estimate_json(const struct whatif *whatif, size_t rows) {
    const struct trace_reader *reader = whatif->reader;
    uint64_t cycles = length_of(whatif, SCALED);
    struct listing steps = {whatif, whatif->by_step_name.count, rows, weigh_change,
                            describe_change};
    return json_pack("{ss sb ss so sI sI sf sf sI so}", "format", "ipusim-whatif/1", "estimate",
                     true, "status", trace_name(reader, reader->status), "scales",
                     scales_json(&whatif->scales), "traced_cycles", whole(reader->cycles), "cycles",
                     whole(cycles), "seconds", ratio((double)cycles, (double)reader->clock_hz),
                     "speedup", ratio((double)reader->cycles, (double)cycles), "balanced_cycles",
                     whole(length_of(whatif, BALANCED)), "steps", list_heaviest(&steps));
}

static void put_length(const char *label, uint64_t cycles, uint64_t traced, struct buffer *out) {
    buffer_printf(out, "  %-22s %s cycles, %s times as fast\n", label, figure_count(cycles).text,
                  figure_decimal(ratio((double)traced, (double)cycles), 3).text);
}

static void estimate_text(const json_t *estimate, struct buffer *out) {
    static const struct column columns[] = {{"step", "name", COLUMN_TEXT},
                                            {"runs", "supersteps", COLUMN_COUNT},
                                            {"traced", "traced_cycles", COLUMN_COUNT},
                                            {"estimated", "cycles", COLUMN_COUNT},
                                            {"change", "change", COLUMN_CHANGE},
                                            {0}};
    uint64_t traced = count_in(estimate, "traced_cycles");
    buffer_puts(out, "An estimate from the trace, not a simulation\n");
    buffer_printf(out, "  %-22s %s cycles", "as traced", figure_count(traced).text);
    if (strcmp(text_in(estimate, "status"), "ok") != 0) {
        buffer_puts(out, ", ending in ");
        put_printable(out, text_in(estimate, "status"));
    }
    buffer_puts(out, "\n");
    if (json_object_size(json_object_get(estimate, "scales")))
        put_length("as scaled", count_in(estimate, "cycles"), traced, out);
    put_length("with perfect balance", count_in(estimate, "balanced_cycles"), traced, out);
    put_table(out, "Steps that change", json_object_get(estimate, "steps"), columns);
}

bool trace_whatif(struct trace_reader *reader, const ipusim_whatif_options *options,
                  struct buffer *out) {
    struct error *error = reader->json.error;
    struct whatif whatif = {.reader = reader};
    bool ok = scales_parse(options->scales, &whatif.scales, error) &&
              (allocate(&whatif) || fail_memory(error));
    for (const struct trace_superstep *step; ok && (step = trace_reader_next(reader));)
        ok = add_superstep(&whatif, step) || fail_memory(error);
    ok = ok && trace_reader_ok(reader);
    for (size_t at = 0; ok && at < whatif.scales.functions.count; at++)
        ok = check_function(&whatif, whatif.scales.functions.items[at].name, error);
    if (ok) {
        join_chips(&whatif);
        json_t *estimate = estimate_json(&whatif, report_rows(options->flags, options->rows));
        if (!estimate)
            out->failed = true;
        else if (options->flags & IPUSIM_TRACE_JSON)
            put_document(out, estimate);
        else
            estimate_text(estimate, out);
        json_decref(estimate);
    }
    whatif_free(&whatif);
    return ok && (!out->failed || fail_memory(error));
}
