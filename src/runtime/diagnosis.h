/* Says why a run failed, and shows a tile's state. */
#pragma once

#include <jansson.h>

#include "src/runtime/machine.h"

/* Earliest first, with equal faults grouped. */
void diagnose_faults(const ipusim_executable *executable, const struct machine *machine,
                     struct buffer *text);
/* The summary's "faults"; null without memory. */
json_t *diagnose_faults_json(const ipusim_executable *executable, const struct machine *machine);
/* The program of the tile that faulted first, or null. */
const struct tile_program *diagnose_first_fault(const ipusim_executable *executable,
                                                const struct machine *machine);
/* What each group of tiles is doing or waiting for: the body of a deadlock's report. */
void diagnose_tiles(const ipusim_executable *executable, const struct machine *machine,
                    struct buffer *text);
/* A line for each kind of suspicious ending of a run that succeeded. */
void diagnose_warnings(const ipusim_executable *executable, const struct machine *machine,
                       struct buffer *text);

/* "work+4 (heat.S:12): ld32 $m0, $m1, $m15, 0" */
void describe_instruction(const struct tile_program *program, const struct sim_tile *tile,
                          uint32_t pc, struct buffer *text);
void describe_context(const struct tile_program *program, const struct sim_tile *tile,
                      unsigned context, struct buffer *text);
/* The registers of the supervisor and of each worker that has run. */
void describe_tile(const struct tile_program *program, const struct sim_tile *tile,
                   struct buffer *text);
