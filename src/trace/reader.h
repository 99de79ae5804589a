/* Reads a trace one superstep at a time, and checks it on the way. */
#pragma once

#include "src/trace/format.h"
#include "src/trace/json_stream.h"
#include "src/trace/lexicon.h"
#include "src/trace/writer.h"

enum {
    TRACE_MAX_TILES = 1 << 19,
    TRACE_MAX_CHIPS = SIM_MAX_CHIPS,
    TRACE_MAX_ITEMS = 1 << 22,
    TRACE_MAX_PARAMETERS = 1024
};

#define TRACE_UNKNOWN UINT64_MAX

/* Every name is an id in the reader's `names`. Id 0 is the empty name. */
typedef ARRAY(uint64_t) number_list;

struct trace_symbol {
    uint64_t name, kind, bytes, address, tiles;
};

struct trace_parameter {
    uint64_t name, value;
};

struct trace_fault {
    uint64_t kind, tile, context, symbol, cycle;
};

struct trace_link_load {
    uint64_t from, to, bytes, busy_cycles, failed;
};

struct trace_failure {
    uint64_t cycle, action, pause, text;
};

struct trace_stage {
    uint64_t name;
    number_list tiles;
};

struct trace_function {
    uint64_t name, cycles, launches;
    size_t first_tile_cycles, tile_count; /* its part of the superstep's function_cycles */
};

struct trace_region {
    uint64_t name, cycles, entries;
};

struct trace_span {
    uint64_t tile, worker, start, end, vertex, function;
};

struct trace_message {
    uint64_t from, to, start, end, bytes, address;
    uint64_t sent; /* TRACE_UNKNOWN if the trace does not say */
};

struct trace_issue {
    uint64_t tile, cycle, pc;
    struct buffer context, symbol, text, effects;
};

struct trace_pattern {
    ARRAY(struct trace_flow) flows;
    uint64_t group;
};

struct trace_chip {
    size_t first, count; /* its part of `tiles` */
    uint64_t end;        /* of its latest superstep */
    struct trace_pattern patterns[TRACE_TRAFFIC_SLOTS];
};

struct trace_superstep {
    uint64_t index; /* in the file */
    uint64_t start, end, ipu, name;
    const struct trace_chip *chip;
    number_list series[TRACE_SERIES_COUNT]; /* each has chip->count values */
    uint64_t straggler, straggler_function; /* the tile's index within the chip */
    ARRAY(struct trace_function) functions;
    ARRAY(struct trace_region) regions;
    number_list function_cycles;
    struct trace_off_chip off_chip;
    const struct trace_pattern *traffic; /* may be null */
};

/* Receives the records of the higher levels while their superstep is read. Functions may be null,
 * and report failure in the reader's error. */
struct trace_listener {
    void *user;
    void (*span)(void *user, const struct trace_span *span);
    void (*message)(void *user, const struct trace_message *message);
    void (*issue)(void *user, const struct trace_issue *issue);
};

struct trace_reader {
    struct json_stream json;
    struct lexicon names;
    struct trace_listener listener;

    /* Known once the trace is open. */
    bool has_format, has_tiles;
    uint64_t program, level, target_name, chip_tiles, clock_hz, chip_count;
    ARRAY(struct trace_parameter) parameters;
    number_list tiles;
    struct trace_chip *chips;
    ARRAY(struct trace_stage) stages;

    struct trace_superstep step;
    struct trace_issue issue;
    uint64_t superstep_count, latest_end;

    /* Known at the end. A list is empty or has an item for each tile; those of workers have one for
     * each worker. */
    bool has_cycles, read_ahead;
    uint64_t cycles, status, diagnosis;
    number_list gaps; /* empty if the trace has no account of them */
    number_list code, data, stack, layout, worker_cycles, worker_launches;
    number_list layout_ends; /* in layout_symbols */
    ARRAY(struct trace_symbol) symbols;
    ARRAY(struct trace_symbol) layout_symbols;
    number_list assumed;
    ARRAY(struct trace_fault) faults;
    ARRAY(struct trace_link_load) links;
    ARRAY(struct trace_failure) failures;
    uint64_t paused_cycles, detour_cycles, rerouted_messages;
};

/* The reader keeps `error` for all later failures. Close it whatever the result. */
bool trace_reader_open(struct trace_reader *reader, const char *path, struct error *error);
bool trace_reader_open_bytes(struct trace_reader *reader, const char *name, const void *data,
                             size_t size, struct error *error);
void trace_reader_close(struct trace_reader *reader);

/* The next superstep. Null means a failure or the end; do not call again after it. */
const struct trace_superstep *trace_reader_next(struct trace_reader *reader);

static inline bool trace_reader_ok(const struct trace_reader *reader) {
    return stream_ok(&reader->json);
}

static inline const char *trace_name(const struct trace_reader *reader, uint64_t id) {
    return lexicon_text(&reader->names, id);
}

static inline const char *trace_step_name(const struct trace_reader *reader, uint64_t id) {
    return id ? trace_name(reader, id) : "(unnamed)";
}

static inline uint32_t trace_tile_limit(const struct trace_reader *reader) {
    return (uint32_t)(reader->chip_tiles * reader->chip_count);
}

uint64_t trace_parameter(const struct trace_reader *reader, const char *name, uint64_t otherwise);

/* One that the trace does not list has its default. */
static inline uint64_t trace_known_parameter(const struct trace_reader *reader,
                                             enum sim_parameter_id id) {
    return trace_parameter(reader, sim_parameters[id].name, sim_parameters[id].standard);
}

/* Whether it has the series of trace_is_activity, which came with the parameter worker.amp. */
static inline bool trace_has_activity(const struct trace_reader *reader) {
    return trace_parameter(reader, sim_parameters[SIM_PARAMETER_worker_amp].name, 0) != 0;
}

/* 0 also where the trace does not say. `at` counts the tiles of the superstep's chip. */
static inline uint64_t trace_function_on_tile(const struct trace_superstep *step,
                                              const struct trace_function *function, size_t at) {
    return at < function->tile_count ? step->function_cycles.items[function->first_tile_cycles + at]
                                     : 0;
}

/* Traces from before the parameter existed are of the real chip. */
static inline unsigned trace_workers(const struct trace_reader *reader) {
    return (unsigned)max_u64(
        1, min_u64(trace_parameter(reader, "workers", SIM_REAL_WORKERS), SIM_MAX_WORKERS));
}

/* The tile's place in `tiles`, or SIZE_MAX. */
size_t trace_tile_index(const struct trace_reader *reader, uint64_t tile);
