/* What an engine needs of a compiled graph besides its tiles: the executable's extension. */
#pragma once

#include "src/executable/executable.h"
#include "src/graph/model.h"

/* A tile enters with the program's index in $m0. At an external barrier, which is in this zone, $m0
 * holds the index of the action that the host is to take, and above that how many of those after it
 * the host takes too. */
enum { GRAPH_HOST_ZONE = 7, GRAPH_ACTION_BITS = 24 };
/* With this bit of $m0, the tile then sits out as many barriers as $m1 says. It cannot promise that
 * with sans, because it is held until its data is through. */
enum { GRAPH_SITS_OUT = 1 << 30 };

/* The next `count` elements of a transfer. */
struct host_span {
    uint32_t tile, address, count;
    int32_t stride; /* in bytes */
};

/* Saved files hold these numbers. */
enum action_kind { ACTION_SYNC = 0, ACTION_COPY_IN = 1, ACTION_COPY_OUT = 2, ACTION_PRINT = 3 };

struct action {
    enum action_kind kind;
    const char *name;
    uint32_t stream;
    ipusim_type type;
    uint32_t rank;
    uint64_t shape[TENSOR_MAX_RANK];
    ARRAY(struct host_span) spans;
    struct host_span index; /* of a remote buffer's repeat; its count is 0 or 1 */
};

/* Strings belong to the executable. */
struct manifest {
    uint32_t programs;
    uint32_t start_program; /* the one that `ipusim run` runs */
    ARRAY(struct stream) streams;
    ARRAY(struct action) actions;
    ARRAY(uint32_t) tile_bytes; /* the memory in use on each of the executable's tiles */
};

/* Gives the executable an empty manifest; null if memory runs out. */
struct manifest *manifest_create(ipusim_executable *executable);
/* Null unless the executable is a compiled graph. */
const struct manifest *manifest_of(const ipusim_executable *executable);
uint64_t action_elements(const struct action *action);

struct compile_options {
    bool no_memory_reuse;
    uint32_t stack_bytes; /* 0 for the default */
};

/* Null if the graph has failed, or fails now. */
ipusim_executable *graph_compile(struct graph *graph, const struct program *const *programs,
                                 size_t count, const struct compile_options *options);
/* Maps the large constants that have no tiles yet. Compiling does this first, which also ends
 * any group of tiles. */
void graph_map_constants(struct graph *graph);
void graph_map_constants_from(struct graph *graph, size_t first_variable);
/* Equal for graphs, programs and options that compile to the same executable. */
struct digest graph_fingerprint(struct graph *graph, const struct program *const *programs,
                                size_t count, const struct compile_options *options);

bool manifest_save(const ipusim_executable *executable, struct buffer *bytes, struct error *error);
bool manifest_recognises(const void *bytes, size_t size);
/* `name` is for messages. The caller releases the executable, also after a failure. */
bool manifest_load(const char *name, const void *bytes, size_t size, ipusim_executable **executable,
                   struct error *error);
