/* A tile's code and state as text. */
#pragma once

#include <jansson.h>

#include "sim/tile.h"
#include "src/executable/executable.h"

/* The file has no folder, so that reports are the same wherever the sources are. */
bool describe_line(const struct tile_program *program, uint32_t pc, const char **file,
                   uint32_t *line);
/* " (heat.S:3, expanded from heat.S:12)", or nothing if the line is unknown. */
void describe_source(const struct tile_program *program, uint32_t pc, struct buffer *text);
/* The lines that invoked the macros around an instruction, innermost first; null for none. */
json_t *describe_expansions(const struct tile_program *program, uint32_t pc);
/* "work+4 (heat.S:12)" */
void describe_place(const struct tile_program *program, uint32_t pc, struct buffer *text);
/* "0x50010 (grid+16)" */
void describe_address(const struct tile_program *program, uint32_t address, struct buffer *text);
/* The instruction or bundle in the tile's memory at `pc`. Gives its length; 0 outside memory. */
unsigned describe_instruction(const struct tile_program *program, const struct sim_tile *tile,
                              uint32_t pc, struct buffer *text);
/* How to keep two things that a context uses in different memory elements. */
void describe_conflict_remedy(bool are_operands, struct buffer *text);
/* The registers of one context. */
void describe_context(const struct tile_program *program, const struct sim_tile *tile,
                      unsigned context, struct buffer *text);
/* Those of the supervisor and of each worker that has run. */
void describe_tile(const struct tile_program *program, const struct sim_tile *tile,
                   struct buffer *text);

static inline uint32_t context_pc(const struct sim_tile *tile, unsigned context) {
    return context < SIM_MAX_WORKERS ? tile->workers[context].pc : tile->supervisor.pc;
}
