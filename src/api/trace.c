/* Reports on traces, their exports and their differences. */
#include "src/analysis/export.h"
#include "src/analysis/report.h"
#include "src/analysis/whatif.h"
#include "src/support/handle.h"

ipusim_status ipusim_trace_report(const char *trace, const ipusim_report_options *options,
                                  ipusim_text **report, ipusim_error **out) {
    struct ledger files = {0};
    struct error error = {.ledger = &files};
    struct trace_reader reader = {0};
    struct buffer text = {0};
    ipusim_report_options chosen;
    if (!trace)
        error_set(&error, IPUSIM_INVALID_ARGUMENT, "the trace's path is null");
    else if (options_copy(&chosen, sizeof chosen, options, &error) &&
             trace_reader_open(&reader, trace, &error) && trace_report(&reader, &chosen, &text))
        text_publish(&text, report, &error);
    buffer_free(&text);
    trace_reader_close(&reader);
    ledger_free(&files);
    return error_publish(&error, out);
}

ipusim_status ipusim_trace_export(const char *trace, const char *output,
                                  const ipusim_export_options *options, ipusim_text **notes,
                                  ipusim_error **out) {
    struct ledger files = {0};
    struct error error = {.ledger = &files};
    struct buffer text = {0};
    ipusim_export_options chosen;
    if (options_copy(&chosen, sizeof chosen, options, &error) &&
        trace_export(trace, output, &chosen, &text, &error) && notes)
        text_publish(&text, notes, &error);
    buffer_free(&text);
    ledger_free(&files);
    return error_publish(&error, out);
}

ipusim_status ipusim_trace_diff(const char *before, const char *after,
                                const ipusim_diff_options *options, int32_t *differs,
                                ipusim_text **report, ipusim_error **out) {
    struct error error = {0};
    struct buffer text = {0};
    ipusim_diff_options chosen;
    if (options_copy(&chosen, sizeof chosen, options, &error) &&
        trace_diff(before, after, &chosen, differs, &text, &error))
        text_publish(&text, report, &error);
    buffer_free(&text);
    return error_publish(&error, out);
}

ipusim_status ipusim_trace_whatif(const char *trace, const ipusim_whatif_options *options,
                                  ipusim_text **estimate, ipusim_error **out) {
    struct error error = {0};
    struct trace_reader reader = {0};
    struct buffer text = {0};
    ipusim_whatif_options chosen;
    if (!trace)
        error_set(&error, IPUSIM_INVALID_ARGUMENT, "the trace's path is null");
    else if (options_copy(&chosen, sizeof chosen, options, &error) &&
             trace_reader_open(&reader, trace, &error) && trace_whatif(&reader, &chosen, &text))
        text_publish(&text, estimate, &error);
    buffer_free(&text);
    trace_reader_close(&reader);
    return error_publish(&error, out);
}
