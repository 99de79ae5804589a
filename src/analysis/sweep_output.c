/* A sweep's results as a table, JSON, CSV and an SVG plot. */
#include <string.h>

#include "src/analysis/report.h"
#include "src/analysis/svg.h"
#include "src/analysis/sweep.h"
#include "src/support/document.h"
#include "src/support/file.h"
#include "src/trace/text.h"

static const unsigned phase_order[TRACE_PHASES] = {TRACE_COMPUTE, TRACE_SYNC, TRACE_EXCHANGE};

void sweep_name_point(const struct sweep *sweep, size_t first_axis, size_t point,
                      struct buffer *out) {
    for (size_t axis = first_axis; axis < sweep->axis_count; axis++)
        buffer_printf(out, "%s%s=%s", axis > first_axis ? ", " : "", sweep->axes[axis].key,
                      sweep_value(sweep, axis, point));
}

static const char *bound_of(const struct sweep_point *point) {
    unsigned largest = TRACE_COMPUTE;
    for (unsigned phase = 0; phase < TRACE_PHASES; phase++)
        largest = point->shares[phase] > point->shares[largest] ? phase : largest;
    return sweep_succeeded(point) ? trace_series_name(largest) : "";
}

static json_t *describe_point(const struct sweep *sweep, size_t index, bool for_people) {
    const struct sweep_point *point = &sweep->points[index];
    json_t *row = json_object();
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        const char *text = sweep_value(sweep, axis, index);
        uint64_t number;
        row = with_member(row, sweep->axes[axis].key,
                          !for_people && number_parse(text, &number) ? json_integer(whole(number))
                                                                     : document_text(text));
    }
    if (point->tiles && sweep->options.area_mm2 > 0)
        row = with_member(row, "tiles", json_integer(whole(point->tiles)));
    row = with_member(row, "status", json_string(point->status));
    if (!point->clock_hz)
        return row;
    row = with_member(row, "cycles", json_integer(whole(point->cycles)));
    row = with_member(row, "seconds",
                      for_people ? json_string(figure_si(sweep_seconds(point), "s").text)
                                 : json_real(sweep_seconds(point)));
    row = with_member(row, "instructions", json_integer(whole(point->instructions)));
    row = with_member(row, "compute_share", json_real(point->shares[TRACE_COMPUTE]));
    row = with_member(row, "sync_share", json_real(point->shares[TRACE_SYNC]));
    row = with_member(row, "exchange_share", json_real(point->shares[TRACE_EXCHANGE]));
    row = with_member(row, "bound", json_string(bound_of(point)));
    row = with_member(row, "joules", json_real(point->joules));
    row = with_member(row, "watts", json_real(ratio(point->joules, sweep_seconds(point))));
    row = with_member(row, "mm2", json_real(point->mm2));
    if (for_people)
        return with_member(row, "pareto", json_string(point->is_on_front ? "*" : ""));
    row = with_member(row, "pareto", json_boolean(point->is_on_front));
    if (json_object_update(row, point->details) == 0)
        return row;
    json_decref(row);
    return NULL;
}

void sweep_table(const struct sweep *sweep, struct buffer *out) {
    static const struct column results[] = {{"cycles", "cycles", COLUMN_COUNT},
                                            {"time", "seconds", COLUMN_TEXT},
                                            {"compute", "compute_share", COLUMN_PERCENT},
                                            {"sync", "sync_share", COLUMN_PERCENT},
                                            {"exchange", "exchange_share", COLUMN_PERCENT},
                                            {"bound by", "bound", COLUMN_TEXT},
                                            {"status", "status", COLUMN_TEXT},
                                            {"energy", "joules", COLUMN_JOULES},
                                            {"power", "watts", COLUMN_WATTS},
                                            {"mm2", "mm2", COLUMN_DECIMAL},
                                            {"Pareto", "pareto", COLUMN_TEXT},
                                            {0}};
    bool for_people = !(sweep->options.flags & IPUSIM_TRACE_JSON);
    struct column columns[SWEEP_MAX_AXES + 1 + COUNT_OF(results)];
    json_t *rows = json_array();
    for (size_t index = 0; index < sweep->point_count; index++)
        rows = with_item(rows, describe_point(sweep, index, for_people));
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        columns[axis] = (struct column){sweep->axes[axis].key, sweep->axes[axis].key, COLUMN_TEXT};
    size_t leading = sweep->axis_count;
    if (sweep->options.area_mm2 > 0)
        columns[leading++] = (struct column){"tiles", "tiles", COLUMN_COUNT};
    memcpy(&columns[leading], results, sizeof results);
    json_t *document = json_pack("{ss so so}", "format", "ipusim-sweep/1", "points", rows, "costs",
                                 costs_json(&sweep->costs));
    if (!document)
        out->failed = true;
    else if (for_people)
        put_table(out, NULL, rows, columns);
    else
        put_document(out, document);
    json_decref(document);
}

/* Without the commas that group digits. */
static void put_decimal(struct buffer *out, double value, unsigned places) {
    struct figure figure = figure_decimal(value, places);
    for (const char *at = figure.text; *at; at++)
        buffer_append(out, at, *at != ',');
}

void sweep_csv(const struct sweep *sweep, struct buffer *out) {
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        put_csv_text(out, sweep->axes[axis].key);
        buffer_puts(out, ",");
    }
    buffer_puts(out, "status,cycles,instructions,nanoseconds,compute_share,sync_share,"
                     "exchange_share,bound,nanojoules,watts,mm2,pareto,chip_tiles\n");
    for (size_t index = 0; index < sweep->point_count; index++) {
        const struct sweep_point *point = &sweep->points[index];
        for (size_t axis = 0; axis < sweep->axis_count; axis++) {
            put_csv_text(out, sweep_value(sweep, axis, index));
            buffer_puts(out, ",");
        }
        buffer_puts(out, point->status);
        if (!point->clock_hz) {
            buffer_puts(out, ",,,,,,,,,,,,\n");
            continue;
        }
        put_labelled(out, ",", point->cycles);
        put_labelled(out, ",", point->instructions);
        buffer_puts(out, ",");
        put_decimal(out, 1e9 * sweep_seconds(point), 3);
        for (unsigned at = 0; at < TRACE_PHASES; at++) {
            buffer_puts(out, ",");
            put_decimal(out, point->shares[phase_order[at]], 6);
        }
        buffer_printf(out, ",%s", bound_of(point));
        const double costs[] = {1e9 * point->joules, ratio(point->joules, sweep_seconds(point)),
                                point->mm2};
        for (size_t at = 0; at < COUNT_OF(costs); at++) {
            buffer_puts(out, ",");
            put_decimal(out, costs[at], 3);
        }
        put_labelled(out, ",", point->is_on_front);
        put_labelled(out, ",", point->tiles);
        buffer_puts(out, "\n");
    }
}

/* The first axis runs along the bottom, and each combination of the others is a line. */
enum {
    PLOT_LEFT = 90,
    PLOT_WIDTH = 640,
    LEGEND_LEFT = PLOT_LEFT + PLOT_WIDTH + 20,
    TIME_TOP = 70,
    TIME_HEIGHT = 250,
    SHARE_TOP = 370,
    SHARE_HEIGHT = 140,
    GRID_LINES = 4,
    MOST_LABELS = 10,
    MOST_LEGENDS = 12
};

static const char *const phase_colours[TRACE_PHASES] = {"#e8843c", "#2f74d0", "#cfd6df"};
static const char *const line_colours[] = {"#2f74d0", "#e8843c", "#2a9d78",
                                           "#b0479b", "#7a68d8", "#8c7a2e"};

static int centre_of(const struct sweep *sweep, size_t value) {
    return PLOT_LEFT + (int)((2 * value + 1) * PLOT_WIDTH / (2 * sweep->axes->values.texts.count));
}

static double top_of_scale(const struct sweep *sweep) {
    double longest = 0;
    for (size_t at = 0; at < sweep->point_count; at++)
        if (sweep_succeeded(&sweep->points[at]) && sweep_seconds(&sweep->points[at]) > longest)
            longest = sweep_seconds(&sweep->points[at]);
    return svg_top_of_scale(longest);
}

static void plot_line(const struct sweep *sweep, size_t line, double top, struct buffer *out) {
    const char *colour = line_colours[line % COUNT_OF(line_colours)];
    buffer_printf(out, "<g stroke=\"%s\" fill=\"%s\" stroke-width=\"2\">\n", colour, colour);
    int previous_y = 0;
    for (size_t value = 0; value < sweep->axes->values.texts.count; value++) {
        const struct sweep_point *point = &sweep->points[value * sweep->axes->stride + line];
        int x = centre_of(sweep, value), y = 0;
        if (sweep_succeeded(point)) {
            y = TIME_TOP + TIME_HEIGHT - (int)(TIME_HEIGHT * sweep_seconds(point) / top);
            buffer_printf(out,
                          "<circle cx=\"%d\" cy=\"%d\" r=\"3\"><title>%s cycles</title></circle>\n",
                          x, y, figure_count(point->cycles).text);
        }
        if (y && previous_y)
            buffer_printf(out, "<path d=\"M%d %dL%d %d\"/>\n", centre_of(sweep, value - 1),
                          previous_y, x, y);
        previous_y = y;
    }
    buffer_puts(out, "</g>\n");
    if (sweep->axis_count > 1 && line < MOST_LEGENDS) {
        struct buffer name = {0};
        sweep_name_point(sweep, 1, line, &name);
        put_box(out, LEGEND_LEFT, TIME_TOP + 20 * (int)line, 12, 12, colour);
        put_caption(out, LEGEND_LEFT + 18, TIME_TOP + 20 * (int)line + 11, "", buffer_text(&name));
        buffer_free(&name);
    }
}

static void plot_shares(const struct sweep *sweep, struct buffer *out) {
    int lines = (int)sweep->axes->stride;
    int pitch = (int)min_u64(48, max_u64(1, PLOT_WIDTH * 4 / 5 / sweep->point_count));
    for (size_t index = 0; index < sweep->point_count; index++) {
        const struct sweep_point *point = &sweep->points[index];
        int x = centre_of(sweep, index / lines) - lines * pitch / 2 + (int)index % lines * pitch;
        int bottom = SHARE_TOP + SHARE_HEIGHT;
        double stacked = 0;
        for (unsigned at = 0; sweep_succeeded(point) && at < TRACE_PHASES; at++) {
            stacked += point->shares[phase_order[at]];
            int top = SHARE_TOP + (int)(SHARE_HEIGHT * (1 - stacked) + 0.5);
            put_box(out, x, top, pitch > 4 ? pitch - 2 : pitch, bottom - top,
                    phase_colours[phase_order[at]]);
            bottom = top;
        }
    }
    for (int at = 0; at < TRACE_PHASES; at++) {
        put_box(out, LEGEND_LEFT, SHARE_TOP + 40 - 20 * at, 12, 12, phase_colours[phase_order[at]]);
        put_caption(out, LEGEND_LEFT + 18, SHARE_TOP + 51 - 20 * at, "",
                    trace_series_name(phase_order[at]));
    }
}

void sweep_plot(const struct sweep *sweep, struct buffer *out) {
    size_t values = sweep->axes->values.texts.count;
    double top = top_of_scale(sweep);
    svg_begin(out, PLOT_LEFT, path_basename(sweep->program));
    put_caption(out, PLOT_LEFT, TIME_TOP - 12, "", "Time on the target");
    put_caption(out, PLOT_LEFT, SHARE_TOP - 12, "", "Time of the average tile");
    for (int line = 0; line <= GRID_LINES; line++) {
        int y = TIME_TOP + TIME_HEIGHT - TIME_HEIGHT * line / GRID_LINES;
        put_box(out, PLOT_LEFT, y, PLOT_WIDTH, 1, "#e3e7ed");
        put_caption(out, PLOT_LEFT - 8, y + 4, "end", figure_si(top * line / GRID_LINES, "s").text);
    }
    put_caption(out, PLOT_LEFT - 8, SHARE_TOP + 4, "end", "100%");
    put_caption(out, PLOT_LEFT - 8, SHARE_TOP + SHARE_HEIGHT + 4, "end", "0%");
    for (size_t line = 0; line < sweep->axes->stride; line++)
        plot_line(sweep, line, top, out);
    plot_shares(sweep, out);
    for (size_t value = 0; value < values; value += divide_up(values, MOST_LABELS))
        put_caption(out, centre_of(sweep, value), SHARE_TOP + SHARE_HEIGHT + 20, "middle",
                    lexicon_text(&sweep->axes->values, value));
    put_caption(out, PLOT_LEFT + PLOT_WIDTH / 2, SHARE_TOP + SHARE_HEIGHT + 44, "middle",
                sweep->axes->key);
    svg_end(out);
}
