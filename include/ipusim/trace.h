/* Reports, exports and comparisons of traces (docs/traces.md). Each function reads its traces as a
 * stream, compressed or not. Options may be null. */
#ifndef IPUSIM_TRACE_H
#define IPUSIM_TRACE_H

#include "ipusim/base.h"

enum { IPUSIM_TRACE_JSON = 1 /* give JSON rather than text for people */ };

typedef struct ipusim_report_options {
    uint32_t size;
    uint32_t flags;   /* IPUSIM_TRACE_* */
    const char *html; /* also write a self-contained page to this file; may be null */
    uint32_t rows;    /* of each table; 0 for 10 in text and 10,000 in JSON */
    uint32_t reserved;
    const char *costs; /* a file of costs in energy and area (docs/research.md); may be null */
} ipusim_report_options;

/* Says where a run's cycles and memory went. */
IPUSIM_API ipusim_status ipusim_trace_report(const char *trace,
                                             const ipusim_report_options *options,
                                             ipusim_text **report, ipusim_error **error);

/* Strings may be null for their defaults. */
typedef struct ipusim_export_options {
    uint32_t size;
    uint32_t reserved;
    const char *format; /* "perfetto" (the default) or "csv" */
    const char *table;  /* for CSV: "steps" (the default), "functions", "memory", "workers",
                           "messages" or "instructions" */
    const char *tiles;  /* such as "0-45,100"; by default all in CSV, and up to 32 in Perfetto */
    const char *cycles; /* "FIRST-LAST", "FIRST-" or "-LAST" */
    uint64_t max_bytes; /* for Perfetto, before compression; 0 for 100,000,000 */
} ipusim_export_options;

/* Converts a trace for other tools; an `output` that ends in .gz is compressed. `notes` may be
 * null; it receives a line for each thing that was left out. */
IPUSIM_API ipusim_status ipusim_trace_export(const char *trace, const char *output,
                                             const ipusim_export_options *options,
                                             ipusim_text **notes, ipusim_error **error);

typedef struct ipusim_diff_options {
    uint32_t size;
    uint32_t flags; /* IPUSIM_TRACE_* */
    /* By how much the runs' lengths may differ: cycles, such as "100", or a share of the first,
     * such as "2.5%". If it is null, any difference in any superstep counts. */
    const char *tolerance;
    uint32_t rows; /* as for a report */
    uint32_t reserved;
} ipusim_diff_options;

/* Says which steps, tiles and functions changed. *differs becomes 1 if the change is beyond the
 * tolerance and 0 otherwise; neither is a failure. */
IPUSIM_API ipusim_status ipusim_trace_diff(const char *before, const char *after,
                                           const ipusim_diff_options *options, int32_t *differs,
                                           ipusim_text **report, ipusim_error **error);

typedef struct ipusim_whatif_options {
    uint32_t size;
    uint32_t flags; /* IPUSIM_TRACE_* */
    /* Ends with null, and may be null. Each is "KEY=FACTOR", where the key is sync, exchange,
     * flight, link, host, compute, amp or function:NAME, and the factor multiplies that part's
     * time. */
    const char *const *scales;
    uint32_t rows; /* as for a report */
    uint32_t reserved;
} ipusim_whatif_options;

/* Estimates the run's length with those factors, and with perfect balance (docs/research.md). */
IPUSIM_API ipusim_status ipusim_trace_whatif(const char *trace,
                                             const ipusim_whatif_options *options,
                                             ipusim_text **estimate, ipusim_error **error);

#endif
