/* Stands in for Poplar's engine: starts programs, and serves the tiles' reads and writes of the
 * host's memory from the simulation's streams. */
#pragma once

#include "src/frontends/poplar/poplar_exec.h"
#include "src/runtime/simulation.h"

enum { POPLAR_MAX_OUTPUT_BYTES = 1 << 30 }; /* of all streams in one run */

struct poplar_host_stream {
    struct poplar_stream stream; /* with a name from executable_intern */
    size_t tensor;               /* of an input or output: its index in the executable */
};

/* An executable's extension. */
struct poplar_host_plan {
    ARRAY(struct poplar_host_stream) streams;
    uint64_t host_bytes;
    ARRAY(uint32_t) programs; /* in the order to run them */
    bool repeats;             /* runs them again while they leave input unread */
};

void poplar_host_plan_destroy(void *plan);
bool poplar_host_attach(const void *plan, struct simulation *simulation, struct error *error);
