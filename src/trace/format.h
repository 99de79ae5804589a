/* What the writer and the reader of traces agree on. traces/trace.schema.json has the details. */
#pragma once

#include "sim/events.h"

#define TRACE_FORMAT "ipusim-trace/1"

/* The arrays of a superstep, each with a value for every tile. */
enum trace_series {
    TRACE_EXCHANGE,
    TRACE_COMPUTE,
    TRACE_SYNC,
    TRACE_ISSUED,
    TRACE_FLOP,
    TRACE_BYTES_SENT,
    TRACE_BYTES_RECEIVED,
    TRACE_WORKER_ISSUED, /* from here on, an array of zeros is left out */
    TRACE_AUX_ISSUED,
    TRACE_BUNDLES,
    TRACE_AMP_ISSUED,
    TRACE_LOADS,
    TRACE_STORES,
    TRACE_FIRST_STALL, /* these are in the object "stalls" */
    TRACE_SERIES_COUNT = TRACE_FIRST_STALL + SIM_STALL_COUNT
};

enum { TRACE_PHASES = TRACE_SYNC + 1 };

/* Series that traces of release 1 lack, although their values were not 0. */
static inline bool trace_is_activity(unsigned series) {
    return series >= TRACE_AMP_ISSUED && series < TRACE_FIRST_STALL;
}

static inline const char *trace_series_name(unsigned series) {
    static const char *const names[TRACE_FIRST_STALL] = {"exchange",
                                                         "compute",
                                                         "sync",
                                                         "instructions",
                                                         "flop",
                                                         "bytes_sent",
                                                         "bytes_received",
                                                         "worker_instructions",
                                                         "aux_instructions",
                                                         "bundles",
                                                         "amp_instructions",
                                                         "loads",
                                                         "stores"};
    return series < TRACE_FIRST_STALL ? names[series] : sim_stall_name(series - TRACE_FIRST_STALL);
}

enum {
    TRACE_TRAFFIC_SLOTS = 16,    /* patterns of a chip that a later superstep can repeat */
    TRACE_TRAFFIC_FLOWS = 16384, /* beyond this many pairs, tiles are taken in groups */
    TRACE_TRAFFIC_GROUP = 16
};

struct trace_flow {
    uint32_t from, to;
    uint64_t bytes;
};
