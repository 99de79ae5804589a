/* Every tile's time split through a run, in bounded memory: when there are too many supersteps for
 * the page, neighbours merge. */
#pragma once

#include "src/trace/reader.h"

struct timeline_column {
    uint64_t start, end;
    uint64_t first, count; /* the supersteps that it covers; `first` counts in the file */
    uint64_t longest, name, straggler, function; /* of the longest of them */
};

/* One chip's. */
struct timeline_lane {
    ARRAY(struct timeline_column) columns;
    number_list times; /* by column and tile: exchange, then compute */
    unsigned merges;   /* a full column has 2^merges supersteps */
};

struct timeline {
    const struct trace_reader *reader;
    struct timeline_lane *lanes;
    size_t most_columns;
};

/* False means that memory ran out. */
bool timeline_start(struct timeline *timeline, const struct trace_reader *reader);
bool timeline_add(struct timeline *timeline, const struct trace_superstep *step);
void timeline_free(struct timeline *timeline);

/* Appends the members "lanes" and "times", which page/data.js reads. */
void timeline_write(const struct timeline *timeline, struct buffer *out);
