/* Says why a run failed. */
#pragma once

#include <jansson.h>

#include "src/runtime/machine.h"

/* These set the error to a report in which tiles with the same story are grouped, and give false.
 */
bool fail_with_faults(const ipusim_executable *executable, const struct machine *machine,
                      struct error *error);
bool fail_with_unimplemented(const ipusim_executable *executable, const struct machine *machine,
                             struct error *error);
/* `remark` is what the host has to say; it may be null. */
bool fail_with_deadlock(const ipusim_executable *executable, const struct machine *machine,
                        const char *remark, struct error *error);
bool fail_with_cycle_limit(const ipusim_executable *executable, const struct machine *machine,
                           struct error *error);

/* The summary's "faults", earliest first; null without memory. */
json_t *diagnose_faults_json(const ipusim_executable *executable, const struct machine *machine);
/* The program of the tile that faulted first, or null. */
const struct tile_program *diagnose_first_fault(const ipusim_executable *executable,
                                                const struct machine *machine);
/* Whether that tile met a feature that is not modelled, so that later faults may be our doing. */
bool diagnose_is_unimplemented(const ipusim_executable *executable, const struct machine *machine);
/* A line for each group of tiles: what it is doing, or waiting for. */
void diagnose_tiles(const ipusim_executable *executable, const struct machine *machine,
                    struct buffer *text);
/* Who waits for whom, and then those lines. */
void diagnose_deadlock(const ipusim_executable *executable, const struct machine *machine,
                       const char *remark, struct buffer *text);
/* A line for each way in which tiles halted suspiciously. */
void diagnose_warnings(const ipusim_executable *executable, const struct machine *machine,
                       struct buffer *text);
