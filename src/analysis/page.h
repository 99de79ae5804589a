/* The HTML report: the files in page/, with the trace's figures as JSON between them. */
#pragma once

#include "src/analysis/analysis.h"
#include "src/analysis/timeline.h"
#include "src/trace/sink.h"

/* Starts as {0}. Failures go to the reader's error. */
struct page {
    struct trace_reader *reader;
    struct sink sink;
    struct timeline timeline;
    uint64_t *traffic; /* bytes by sender and receiver, in squares of `traffic_unit` tiles */
    size_t traffic_side, traffic_unit;
    uint64_t traffic_group; /* the coarsest that the trace used */
    ARRAY(struct trace_span) spans;
};

bool page_start(struct page *page, struct trace_reader *reader, const char *path);
bool page_add(struct page *page, const struct trace_superstep *step);
bool page_finish(struct page *page, const struct analysis *analysis);
void page_free(struct page *page);
