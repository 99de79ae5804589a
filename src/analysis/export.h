/* Conversions of a trace for other tools. */
#pragma once

#include "ipusim/trace.h"
#include "src/trace/filter.h"
#include "src/trace/reader.h"
#include "src/trace/sink.h"

struct export {
    struct trace_reader *reader;
    ipusim_export_options options;
    struct trace_filter filter;
    struct sink sink;
    struct buffer notes;
};

/* The caller frees `notes`, which says what was left out. */
bool trace_export(const char *trace, const char *output, const ipusim_export_options *options,
                  struct buffer *notes, struct error *error);

/* Each reads the rest of the trace into the sink. Failures go to the reader's error. */
bool export_csv(struct export *export);
bool export_perfetto(struct export *export);
