/* Straight-line worker code, packed into bundles as it is written. Starts as zeros. */
#pragma once

#include "sim/array.h"
#include "src/support/buffer.h"

enum pipe { PIPE_MAIN, PIPE_AUX, PIPE_COUNT };

/* Bits 0 to 15 stand for the $m registers, and bits 16 to 31 for the $a registers. */
typedef uint32_t register_set;

struct bundle {
    char halves[PIPE_COUNT][64];
};

struct bundles {
    ARRAY(struct bundle) list;
    size_t next[PIPE_COUNT];
    size_t readable[32], writable[32]; /* the first bundle in which each register is so */
    bool failed;
};

/* Puts an instruction in the earliest bundle that keeps the order of its pipe and its registers. */
__attribute__((format(printf, 5, 6))) void bundles_add(struct bundles *bundles, enum pipe pipe,
                                                       register_set reads, register_set writes,
                                                       const char *format, ...);
/* Appends the code once, or as a loop that runs as often as the $m register `counter` says. */
void bundles_write(const struct bundles *bundles, struct buffer *text);
void bundles_write_loop(const struct bundles *bundles, int counter, struct buffer *text);
void bundles_free(struct bundles *bundles);
