/* What the machine's processes tell each other about their chips. */
#include <stdlib.h>
#include <string.h>

#include "sim/platform.h"
#include "src/runtime/machine_state.h"

enum { BUNDLE_BYTES = 8 };

bool machine_share_statuses(struct machine *machine, struct error *error) {
    struct ranks *ranks = machine->ranks;
    if (ranks->count == 1)
        return true;
    for (unsigned rank = 0; rank < ranks->count; rank++)
        buffer_append(&ranks->outgoing[rank], machine->statuses + machine->first_own,
                      (machine->end_own - machine->first_own) * sizeof *machine->statuses);
    bool ok = ranks_exchange(ranks, error);
    for (unsigned rank = 0; ok && rank < ranks->count; rank++) {
        unsigned first = machine_first_chip(machine, rank);
        size_t count = machine_first_chip(machine, rank + 1) - first;
        ok = ranks_read(ranks, rank, machine->statuses + first, count * sizeof *machine->statuses,
                        error);
    }
    return ok;
}

struct tile_note {
    uint64_t index; /* among the executable's tiles */
    uint8_t code[BUNDLE_BYTES];
    struct sim_tile tile;
};

static uint32_t code_bytes(const struct sim_tile *tile) {
    bool has_code = tile->state == SIM_TILE_FAULTED && sim_is_executable(tile->fault.pc);
    return has_code ? BUNDLE_BYTES : 0;
}

/* The cause is a static phrase, at an address that only this process knows. */
static void post_tile(struct buffer *mail, size_t index, const struct sim_tile *tile) {
    struct tile_note note = {.index = index, .tile = *tile};
    if (code_bytes(tile))
        memcpy(note.code, sim_tile_peek(tile, tile->fault.pc, BUNDLE_BYTES), BUNDLE_BYTES);
    uint64_t cause_size = tile->fault.cause ? strlen(tile->fault.cause) + 1 : 0;
    buffer_append(mail, &cause_size, sizeof cause_size);
    buffer_append(mail, &note, sizeof note);
    buffer_append(mail, tile->fault.cause ? tile->fault.cause : "", cause_size);
}

static void post_results(struct machine *machine, bool run_failed) {
    struct buffer *mail = &machine->ranks->outgoing[0];
    struct sim_counters counters = machine_counters(machine);
    sim_parameter_set rules = machine_rules_used(machine);
    buffer_append(mail, &counters, sizeof counters);
    buffer_append(mail, &rules, sizeof rules);
    for (size_t index = 0; index < machine->executable->tiles.count; index++) {
        const struct sim_tile *tile =
            machine_tile(machine, machine->executable->tiles.items[index].tile);
        if (tile && (run_failed || tile->workers_running))
            post_tile(mail, index, tile);
    }
}

/* Only a faulted tile's memory is ever looked at, so the others share an empty one. */
static bool give_memory(struct machine *machine, struct sim_tile *tile, const uint8_t *code) {
    tile->sram =
        code_bytes(tile) ? platform_map(machine->target.memory_bytes) : machine->blank_sram;
    if (tile->sram && code_bytes(tile))
        memcpy(tile->sram + (tile->fault.pc - SIM_MEMORY_BASE), code, BUNDLE_BYTES);
    return tile->sram != NULL;
}

static bool receive_tile(struct machine *machine, unsigned rank, struct error *error) {
    uint64_t cause_size;
    struct tile_note note;
    if (!ranks_read(machine->ranks, rank, &cause_size, sizeof cause_size, error) ||
        !ranks_read(machine->ranks, rank, &note, sizeof note, error))
        return false;
    if (note.index >= machine->executable->tiles.count || machine->remote_tiles[note.index])
        return fail_input(error, "rank %u runs a different program", rank);
    struct sim_tile *tile = malloc(sizeof *tile + cause_size);
    if (!tile)
        return fail_memory(error);
    *tile = note.tile;
    tile->target = &machine->target;
    tile->port = NULL;
    tile->observer = NULL;
    tile->fault.cause = cause_size ? (const char *)(tile + 1) : NULL;
    machine->remote_tiles[note.index] = tile;
    return (give_memory(machine, tile, note.code) || fail_memory(error)) &&
           ranks_read(machine->ranks, rank, tile + 1, cause_size, error);
}

static bool receive_results(struct machine *machine, unsigned rank, struct error *error) {
    struct sim_counters counters;
    sim_parameter_set rules;
    bool ok = ranks_read(machine->ranks, rank, &counters, sizeof counters, error) &&
              ranks_read(machine->ranks, rank, &rules, sizeof rules, error);
    if (ok) {
        counters_add(&machine->remote_counters, &counters);
        machine->remote_rules |= rules;
    }
    while (ok && ranks_has_mail(machine->ranks, rank))
        ok = receive_tile(machine, rank, error);
    return ok;
}

bool machine_gather(struct machine *machine, bool run_failed, struct error *error) {
    struct ranks *ranks = machine->ranks;
    for (unsigned ipu = machine->first_own; ipu < machine->end_own; ipu++)
        if (machine->chips[ipu].chip)
            machine->statuses[ipu].cycle = sim_chip_cycle(machine->chips[ipu].chip);
    if (!machine_share_statuses(machine, error))
        return false;
    if (ranks->own)
        post_results(machine, run_failed);
    bool ok = ranks_exchange(ranks, error);
    if (!ok || ranks->own)
        return ok;
    machine->remote_tiles = calloc(machine->executable->tiles.count + 1, sizeof(struct sim_tile *));
    machine->blank_sram = platform_map(machine->target.memory_bytes);
    ok = (machine->remote_tiles && machine->blank_sram) || fail_memory(error);
    for (unsigned rank = 1; ok && rank < ranks->count; rank++)
        ok = receive_results(machine, rank, error);
    return ok;
}

const struct sim_tile *machine_tile_state(const struct machine *machine, uint32_t tile) {
    const struct sim_tile *own = machine_tile(machine, tile);
    if (own || !machine->remote_tiles)
        return own;
    const struct tile_program *program = executable_tile(machine->executable, tile);
    return program ? machine->remote_tiles[program - machine->executable->tiles.items] : NULL;
}

void machine_forget_remote(struct machine *machine) {
    for (size_t at = 0; machine->remote_tiles && at < machine->executable->tiles.count; at++) {
        struct sim_tile *tile = machine->remote_tiles[at];
        if (tile && tile->sram != machine->blank_sram)
            platform_unmap(tile->sram, machine->target.memory_bytes);
        free(tile);
    }
    free((void *)machine->remote_tiles);
    platform_unmap(machine->blank_sram, machine->target.memory_bytes);
    machine->remote_tiles = NULL;
    machine->blank_sram = NULL;
    machine->remote_counters = (struct sim_counters){0};
    machine->remote_rules = 0;
}
