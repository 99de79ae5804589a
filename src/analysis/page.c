#include "src/analysis/page.h"

#include <stdlib.h>

#include "sim/geometry.h"
#include "src/analysis/report.h"
#include "src/support/embedded.h"
#include "src/trace/text.h"

enum { MOST_SPANS = 300000, MOST_TRAFFIC_CELLS = 150000, PAGE_ROWS = 100000, LAYOUT_ROWS = 12 };

extern const struct embedded_file trace_page_files[];

static void keep_span(void *user, const struct trace_span *span) {
    struct page *page = user;
    size_t index = trace_tile_index(page->reader, span->tile);
    if (index == SIZE_MAX || page->spans.count == MOST_SPANS)
        return;
    struct trace_span *kept = ARRAY_PUSH(page->spans);
    if (kept)
        *kept = *span;
    else
        (void)fail_memory(page->reader->json.error);
}

bool page_start(struct page *page, struct trace_reader *reader, const char *path) {
    size_t tiles = reader->tiles.count ? reader->tiles.items[reader->tiles.count - 1] + 1 : 1;
    page->reader = reader;
    page->traffic_unit = divide_up(tiles, SIM_MAX_TILES);
    page->traffic_side = divide_up(tiles, page->traffic_unit);
    page->traffic = calloc(page->traffic_side * page->traffic_side, sizeof *page->traffic);
    reader->listener = (struct trace_listener){.user = page, .span = keep_span};
    if (!page->traffic || !timeline_start(&page->timeline, reader))
        return fail_memory(reader->json.error);
    return sink_open(&page->sink, path, reader->json.error);
}

bool page_add(struct page *page, const struct trace_superstep *step) {
    for (size_t at = 0; step->traffic && at < step->traffic->flows.count; at++) {
        const struct trace_flow *flow = &step->traffic->flows.items[at];
        size_t from = flow->from / page->traffic_unit, to = flow->to / page->traffic_unit;
        if (from < page->traffic_side && to < page->traffic_side)
            page->traffic[from * page->traffic_side + to] += flow->bytes;
        page->traffic_group = max_u64(page->traffic_group, step->traffic->group);
    }
    return timeline_add(&page->timeline, step) || fail_memory(page->reader->json.error);
}

/* Divides the map's side, and gives the number of squares that carry anything. */
static size_t coarsen_traffic(struct page *page, size_t factor) {
    size_t side = page->traffic_side, used = 0;
    page->traffic_side = divide_up(side, factor);
    page->traffic_unit *= factor;
    for (size_t at = 0; at < side * side; at++) {
        uint64_t bytes = page->traffic[at];
        if (!bytes)
            continue;
        uint64_t *square =
            &page->traffic[at / side / factor * page->traffic_side + at % side / factor];
        page->traffic[at] = 0;
        used += *square == 0;
        *square += bytes;
    }
    return used;
}

static void put_traffic(struct page *page, struct buffer *out) {
    size_t factor = page->traffic_group > page->traffic_unit
                        ? divide_up(page->traffic_group, page->traffic_unit)
                        : 1;
    while (coarsen_traffic(page, factor) > MOST_TRAFFIC_CELLS)
        factor = 2;
    size_t side = page->traffic_side;
    put_labelled(out, ",\n\"traffic\":{\"unit\":", page->traffic_unit);
    put_labelled(out, ",\"side\":", side);
    buffer_puts(out, ",\"cells\":[");
    for (size_t at = 0; at < side * side; at++) {
        if (page->traffic[at]) {
            put_separator(out);
            put_numbers(out, (const uint64_t[]){at / side, at % side, page->traffic[at]}, 3);
        }
    }
    buffer_puts(out, "]}");
}

static void put_list(struct buffer *out, const char *key, const number_list *list) {
    buffer_printf(out, ",\n\"%s\":", key);
    put_numbers(out, list->items, list->count);
}

static void put_tiles(const struct analysis *analysis, struct buffer *out) {
    const struct trace_reader *reader = analysis->reader;
    put_list(out, "tiles", &reader->tiles);
    for (unsigned series = 0; series < TRACE_SERIES_COUNT; series++) {
        buffer_printf(out, series ? "],\n\"%s\":[" : ",\"totals\":{\"%s\":[",
                      trace_series_name(series));
        for (size_t at = 0; at < reader->tiles.count; at++)
            put_labelled(out, at ? "," : "", analysis->tiles[at].series[series]);
    }
    buffer_puts(out, "],\n\"barriers\":[");
    for (size_t at = 0; at < reader->tiles.count; at++)
        put_labelled(out, at ? "," : "", analysis->tiles[at].barriers_held);
    buffer_puts(out, "]}");
    put_labelled(out, ",\n\"workers\":", trace_workers(reader));
    put_list(out, "workerCycles", &reader->worker_cycles);
    put_list(out, "workerLaunches", &reader->worker_launches);
    buffer_puts(out, ",\n\"places\":[");
    for (unsigned tile = 0; tile < SIM_MAX_TILES; tile++) {
        struct sim_place place = sim_place_of(sim_physical_tile(tile));
        uint64_t values[] = {place.side, place.row, place.column, 2 * place.east + place.member};
        put_separator(out);
        put_numbers(out, values, COUNT_OF(values));
    }
    buffer_puts(out, "]");
}

static void put_memory(const struct trace_reader *reader, struct buffer *out) {
    put_list(out, "code", &reader->code);
    put_list(out, "data", &reader->data);
    put_list(out, "stack", &reader->stack);
    put_list(out, "gaps", &reader->gaps);
    put_list(out, "layout", &reader->layout);
    buffer_puts(out, ",\n\"layouts\":[");
    for (size_t layout = 0, first = 0; layout < reader->layout_ends.count; layout++) {
        size_t end = reader->layout_ends.items[layout];
        buffer_puts(out, layout ? ",[" : "[");
        for (size_t at = first; at < min_u64(end, first + LAYOUT_ROWS); at++) {
            const struct trace_symbol *symbol = &reader->layout_symbols.items[at];
            put_separator(out);
            put_numbers(out, (const uint64_t[]){symbol->name, symbol->address, symbol->bytes}, 3);
        }
        buffer_puts(out, "]");
        first = end;
    }
    buffer_puts(out, "]");
}

static void put_spans(const struct page *page, struct buffer *out) {
    buffer_printf(out, ",\n\"spansCut\":%s,\"spans\":[",
                  page->spans.count == MOST_SPANS ? "true" : "false");
    for (size_t at = 0; at < page->spans.count; at++) {
        const struct trace_span *span = &page->spans.items[at];
        uint64_t values[] = {span->tile, span->worker, span->start, span->end, span->function};
        put_separator(out);
        put_numbers(out, values, COUNT_OF(values));
    }
    buffer_puts(out, "]");
}

/* In JSON '<' occurs only inside strings, where escaping it keeps "</script>" from ending ours. */
static int append_for_script(const char *text, size_t size, void *out) {
    for (size_t at = 0; at < size; at++)
        buffer_append(out, text[at] == '<' ? "\\u003c" : &text[at], text[at] == '<' ? 6 : 1);
    return 0;
}

static void put_data(struct page *page, const struct analysis *analysis, struct buffer *out) {
    json_t *report = report_json(analysis, PAGE_ROWS);
    buffer_puts(out, "{\"report\":");
    if (!report || json_dump_callback(report, append_for_script, out, JSON_COMPACT))
        out->failed = true;
    json_decref(report);
    put_labelled(out, ",\n\"mostRows\":", PAGE_ROWS);
    buffer_puts(out, ",\"trace\":");
    put_json_string(out, path_basename(page->reader->json.name));
    buffer_puts(out, ",\n\"names\":[");
    for (size_t id = 0; id < page->reader->names.texts.count; id++) {
        put_separator(out);
        put_json_string(out, trace_name(page->reader, id));
    }
    buffer_puts(out, "]");
    put_tiles(analysis, out);
    put_memory(page->reader, out);
    put_traffic(page, out);
    put_spans(page, out);
    timeline_write(&page->timeline, out);
    buffer_puts(out, "}");
}

static void put_files(struct buffer *out, const char *suffix) {
    for (const struct embedded_file *file = trace_page_files; file->name; file++)
        if (path_has_suffix(file->name, suffix))
            buffer_append(out, file->data, file->size);
}

bool page_finish(struct page *page, const struct analysis *analysis) {
    struct buffer *out = &page->sink.text;
    put_files(out, "head.html");
    buffer_puts(out, "<style>\n");
    put_files(out, ".css");
    buffer_puts(out, "</style>\n");
    put_files(out, "body.html");
    buffer_puts(out, "<script type=\"application/json\" id=\"data\">");
    put_data(page, analysis, out);
    buffer_puts(out, "</script>\n<script type=\"module\">\n");
    put_files(out, ".js");
    buffer_puts(out, "</script>\n");
    return sink_commit(&page->sink, page->reader->json.error);
}

void page_free(struct page *page) {
    sink_close(&page->sink);
    timeline_free(&page->timeline);
    free(page->traffic);
    free(page->spans.items);
}
