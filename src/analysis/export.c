#include "src/analysis/export.h"

#include <string.h>

static bool convert(struct export *export, const char *trace, const char *output,
                    struct error *error) {
    const ipusim_export_options *options = &export->options;
    bool is_csv = options->format && strcmp(options->format, "csv") == 0;
    if (!trace || !output)
        return fail_argument(error, "the path of the trace or of the output is null");
    if (!is_csv && options->format && strcmp(options->format, "perfetto") != 0)
        return fail_input(error, "the format '%s' is not perfetto or csv", options->format);
    if (is_csv ? options->max_bytes != 0 : options->table != NULL)
        return fail_input(error, is_csv ? "a size limit is for the perfetto format only"
                                        : "a table is for the csv format only");
    return trace_reader_open(export->reader, trace, error) &&
           trace_filter_parse(&export->filter, options->tiles, options->cycles,
                              trace_tile_limit(export->reader), error) &&
           sink_open(&export->sink, output, error) &&
           (is_csv ? export_csv(export) : export_perfetto(export)) &&
           sink_commit(&export->sink, error);
}

bool trace_export(const char *trace, const char *output, const ipusim_export_options *options,
                  struct buffer *notes, struct error *error) {
    struct trace_reader reader = {0};
    struct export export = {.reader = &reader, .options = *options};
    bool ok = convert(&export, trace, output, error);
    *notes = export.notes;
    sink_close(&export.sink);
    trace_filter_free(&export.filter);
    trace_reader_close(&reader);
    return ok;
}
