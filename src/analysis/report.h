/* The report on one trace: as JSON, from which its text and its page are made. */
#pragma once

#include "ipusim/trace.h"
#include "src/analysis/analysis.h"
#include "src/analysis/table.h"

enum { REPORT_TEXT_ROWS = 10, REPORT_JSON_ROWS = 10000 };

/* Reads the rest of an open trace. Failures go to the reader's error. */
bool trace_report(struct trace_reader *reader, const ipusim_report_options *options,
                  struct buffer *out);

/* The same as a document, or null. The path of the page may be null. */
json_t *trace_report_json(struct trace_reader *reader, const struct costs *costs, const char *html,
                          size_t rows);

/* Reports on how two traces differ. */
bool trace_diff(const char *before, const char *after, const ipusim_diff_options *options,
                int32_t *differs, struct buffer *out, struct error *error);

/* Null without memory. */
json_t *report_json(const struct analysis *analysis, size_t rows);
void report_text(const json_t *report, struct buffer *out);

/* The number of rows that a caller's options ask for. */
size_t report_rows(uint32_t flags, uint32_t rows);

/* Appends the document, indented, and a newline. */
void put_document(struct buffer *out, const json_t *document);
