/* Carries the messages of an external barrier from tile to tile, within and between processes. */
#include <stdlib.h>
#include <string.h>

#include "src/runtime/machine_state.h"

#include "sim/geometry.h"

static uint32_t number_named_by(const struct sim_tile *tile) {
    const uint8_t *bytes = sim_tile_peek(tile, tile->sync_pc - 4, 4);
    uint32_t word = 0;
    struct isa_insn insn;
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    bool names = isa_decode(word, &insn) && insn.form->op == ISA_OP_SETZI && insn.d == ISA_M_ZERO;
    return names ? insn.i : 0;
}

uint32_t machine_link_exchange(const struct machine *machine, unsigned ipu) {
    const struct machine_chip *chip = &machine->chips[ipu];
    unsigned zone = sim_chip_external_zone(chip->chip);
    if (zone != SIM_ZONE_LINK && zone != SIM_ZONE_SOME_LINKS)
        return 0;
    for (size_t index = 0; index < chip->program_count; index++) {
        const struct sim_tile *tile = machine_tile(machine, chip->programs[index].tile);
        uint32_t number = tile->state == SIM_TILE_AWAITS_BARRIER ? number_named_by(tile) : 0;
        if (number)
            return number <= machine->executable->link_exchanges.count ? number : 0;
    }
    return 0;
}

static unsigned chip_of(const struct machine *machine, uint32_t tile) {
    return tile / (uint32_t)machine->target.tiles;
}

/* Everything is read before anything is written. */
static void read_messages(struct machine *machine, const sim_link_messages *messages,
                          const struct sim_message_times *times) {
    for (size_t at = 0; at < messages->count; at++) {
        const struct sim_link_message *message = &messages->items[at];
        struct sim_tile *tile = machine_tile(machine, message->from_tile);
        if (!tile)
            continue;
        unsigned rank = machine_rank_of(machine, chip_of(machine, message->to_tile));
        buffer_append(&machine->ranks->outgoing[rank],
                      sim_tile_peek(tile, message->from_address, message->bytes), message->bytes);
        uint32_t sent = times[at].is_copy ? 0 : message->bytes;
        sim_tile_hold(tile, times[at].sent, sent, 0);
        machine->chips[chip_of(machine, message->from_tile)].link_bytes_out += sent;
    }
}

static bool write_messages(struct machine *machine, const sim_link_messages *messages,
                           const struct sim_message_times *times, struct error *error) {
    for (size_t at = 0; at < messages->count; at++) {
        const struct sim_link_message *message = &messages->items[at];
        struct sim_tile *tile = machine_tile(machine, message->to_tile);
        if (!tile)
            continue;
        unsigned rank = machine_rank_of(machine, chip_of(machine, message->from_tile));
        if (!ranks_read(machine->ranks, rank,
                        sim_tile_bytes(tile, message->to_address, message->bytes), message->bytes,
                        error))
            return false;
        sim_tile_hold(tile, times[at].arrived, 0, message->bytes);
        machine->chips[chip_of(machine, message->to_tile)].link_bytes_in +=
            times[at].is_copy ? 0 : message->bytes;
    }
    return true;
}

bool machine_move_messages(struct machine *machine, uint32_t number, uint64_t start,
                           struct error *error) {
    const sim_link_messages *messages = &machine->executable->link_exchanges.items[number - 1];
    struct sim_message_times *times = malloc((messages->count + 1) * sizeof *times);
    bool ok = (times && sim_network_send(&machine->network, messages, start, times)) ||
              fail_memory(error);
    if (ok)
        read_messages(machine, messages, times);
    ok = ok && ranks_exchange(machine->ranks, error) &&
         write_messages(machine, messages, times, error);
    free(times);
    return ok;
}
