/* The reference engine: one tile, one cycle after another. */
#include "sim/port.h"

void sim_fill_decoded(struct sim_decoded *entry, uint32_t word) {
    *entry = (struct sim_decoded){.word = word, .filled = true};
    isa_decode(word, &entry->insn);
    const struct isa_form *form = entry->insn.form;
    entry->suits_supervisor = form && !entry->insn.coissue && form->contexts & ISA_SUPERVISOR;
    entry->action = form ? form->action : 0;
}

static void issue(struct sim_tile *tile, struct sim_stepper *stepper) {
    unsigned slot = sim_slot_of(tile->target, tile->now);
    const struct sim_worker *worker = &tile->workers[slot];
    if (worker->running) {
        if (worker->ready == tile->now)
            sim_worker_issue(tile, stepper, slot);
    } else if (tile->state == SIM_TILE_RUNNING && tile->now >= tile->supervisor.ready &&
               tile->now >= worker->slot_free) {
        sim_supervisor_issue(tile, stepper);
    }
}

void sim_step_port(struct sim_tile *tile) {
    if (tile->state != SIM_TILE_FAULTED)
        sim_port_finish_delay(tile);
    if (tile->state != SIM_TILE_FAULTED && sim_port_is_sending(tile))
        sim_port_send_one(tile);
    if (tile->state != SIM_TILE_FAULTED)
        sim_port_receive_one(tile);
    tile->now++;
    sim_port_settle(tile);
}

bool sim_step_until(struct sim_tile *tile, struct sim_stepper *stepper, uint64_t end) {
    while (tile->now < min_u64(end, tile->limit)) {
        bool is_live = sim_tile_is_live(tile);
        if (!tile->port_busy && !is_live)
            break;
        if (!tile->port_busy && !tile->workers_running && tile->now < tile->supervisor.ready) {
            tile->now = min_u64(tile->supervisor.ready, min_u64(end, tile->limit));
            continue;
        }
        if (tile->port_busy && !sim_port_slot_is_known(tile))
            return false;
        if (is_live)
            issue(tile, stepper);
        if (tile->port_busy)
            sim_step_port(tile);
        else
            tile->now++;
    }
    return true;
}
