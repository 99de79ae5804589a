#include "src/runtime/machine.h"

#include <stdlib.h>

struct machine {
    const ipusim_executable *executable;
    struct sim_engine *engine;
    struct sim_chip *chip;
};

struct machine *machine_create(const ipusim_executable *executable,
                               const struct sim_engine_options *engine,
                               const struct sim_chip_options *chip, struct error *error) {
    struct machine *machine = calloc(1, sizeof *machine);
    if (machine) {
        machine->executable = executable;
        machine->engine = sim_engine_create(&executable->target, engine);
        machine->chip = machine->engine ? sim_chip_create(machine->engine, chip) : NULL;
    }
    bool ok = machine && machine->chip;
    for (size_t index = 0; ok && index < executable->tiles.count; index++)
        ok = sim_chip_add_tile(machine->chip, executable->tiles.items[index].tile) != NULL;
    if (ok)
        return machine;
    machine_destroy(machine);
    fail_memory(error);
    return NULL;
}

void machine_destroy(struct machine *machine) {
    if (machine && machine->chip)
        sim_chip_destroy(machine->chip);
    if (machine && machine->engine)
        sim_engine_destroy(machine->engine);
    free(machine);
}

void machine_rewind(struct machine *machine) { sim_chip_rewind(machine->chip); }

unsigned machine_chip_count(const struct machine *machine) {
    (void)machine;
    return 1;
}

struct sim_chip *machine_chip(const struct machine *machine, unsigned ipu) {
    return ipu == 0 ? machine->chip : NULL;
}

struct sim_tile *machine_tile(const struct machine *machine, uint32_t tile) {
    return tile < machine->executable->target.tiles ? sim_chip_tile(machine->chip, tile) : NULL;
}

enum sim_stop machine_run(struct machine *machine, uint64_t limit, unsigned *ipu) {
    *ipu = 0;
    return sim_chip_run(machine->chip, limit);
}

uint64_t machine_cycle(const struct machine *machine) { return sim_chip_cycle(machine->chip); }

sim_parameter_set machine_rules_used(const struct machine *machine) {
    return sim_chip_rules_used(machine->chip);
}

static void add_counters(struct sim_counters *sum, const struct sim_counters *more) {
    sum->supervisor_instructions += more->supervisor_instructions;
    sum->exchange_cycles += more->exchange_cycles;
    sum->sync_cycles += more->sync_cycles;
    for (unsigned stall = 0; stall < SIM_STALL_COUNT; stall++)
        sum->stalls[stall] += more->stalls[stall];
    sum->worker_instructions += more->worker_instructions;
    sum->aux_instructions += more->aux_instructions;
    sum->bundles += more->bundles;
    sum->flop += more->flop;
    sum->bytes_sent += more->bytes_sent;
    sum->bytes_received += more->bytes_received;
}

struct sim_counters machine_counters(const struct machine *machine) {
    struct sim_counters sum = {0};
    for (size_t index = 0; index < machine->executable->tiles.count; index++) {
        const struct sim_tile *tile =
            machine_tile(machine, machine->executable->tiles.items[index].tile);
        struct sim_counters counters = sim_chip_counters(machine->chip, tile);
        add_counters(&sum, &counters);
    }
    return sum;
}
