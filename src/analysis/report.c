#include "src/analysis/report.h"

#include "src/analysis/page.h"
#include "src/support/json.h"

size_t report_rows(uint32_t flags, uint32_t rows) {
    return rows ? rows : flags & IPUSIM_TRACE_JSON ? REPORT_JSON_ROWS : REPORT_TEXT_ROWS;
}

void put_document(struct buffer *out, const json_t *document) {
    json_write(document, JSON_INDENT(2) | JSON_REAL_PRECISION(12), out);
    buffer_puts(out, "\n");
}

bool trace_report(struct trace_reader *reader, const ipusim_report_options *options,
                  struct buffer *out) {
    struct analysis analysis;
    struct page page = {0};
    bool ok = analysis_start(&analysis, reader) &&
              (!options->html || page_start(&page, reader, options->html));
    for (const struct trace_superstep *step; ok && (step = trace_reader_next(reader));)
        ok = analysis_add(&analysis, step) && (!options->html || page_add(&page, step));
    ok = trace_reader_ok(reader) && (!options->html || page_finish(&page, &analysis));
    if (ok) {
        json_t *report = report_json(&analysis, report_rows(options->flags, options->rows));
        if (!report)
            out->failed = true;
        else if (options->flags & IPUSIM_TRACE_JSON)
            put_document(out, report);
        else
            report_text(report, out);
        json_decref(report);
    }
    page_free(&page);
    analysis_free(&analysis);
    return ok && (!out->failed || fail_memory(reader->json.error));
}
