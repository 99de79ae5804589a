/* Finds a function's caller by reading its code, so it needs no tables and serves assembly too. */
#pragma once

#include "sim/tile.h"
#include "src/executable/executable.h"

/* Registers are numbered as in DWARF: $m0 to $m15, then $a0 to $a15. */
enum { UNWIND_A = 16, UNWIND_REGISTERS = 32 };

/* A call of a function that has not returned. */
struct activation {
    uint32_t pc;      /* the next instruction, or in a caller the call */
    uint32_t resumes; /* in a caller: the instruction after the call */
    uint32_t registers[UNWIND_REGISTERS];
    uint32_t known; /* a bit for each register */
};

struct activation activation_of(const struct sim_tile *tile, unsigned context, uint32_t pc);

/* Replaces an activation by its caller's. False if it has none that can be found. */
bool unwind(const struct tile_program *program, const struct sim_tile *tile, unsigned context,
            struct activation *activation);
