/* The chips that a simulation drives: the one place that knows how many there are, how they are
 * linked and which process holds them. `ipu` numbers a chip. */
#pragma once

#include "sim/chip.h"
#include "src/runtime/executable.h"

struct machine;

/* Makes every tile that has a program, with zeroed memory. */
struct machine *machine_create(const ipusim_executable *executable,
                               const struct sim_engine_options *engine,
                               const struct sim_chip_options *chip, struct error *error);
void machine_destroy(struct machine *machine);
void machine_rewind(struct machine *machine);

unsigned machine_chip_count(const struct machine *machine);
/* Null if it has no program, or another process holds it. */
struct sim_chip *machine_chip(const struct machine *machine, unsigned ipu);
struct sim_tile *machine_tile(const struct machine *machine, uint32_t tile);

/* As sim_chip_run. SIM_STOP_SUPERSTEP, SIM_STOP_EXTERNAL and SIM_STOP_RECEIVE concern the chip
 * *ipu, and the last two are left to the host; the other stops concern the whole machine. */
enum sim_stop machine_run(struct machine *machine, uint64_t limit, unsigned *ipu);

/* Over all chips. */
uint64_t machine_cycle(const struct machine *machine);
sim_parameter_set machine_rules_used(const struct machine *machine);
struct sim_counters machine_counters(const struct machine *machine);
