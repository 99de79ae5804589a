#include <stdlib.h>

#include "isa/csr.h"
#include "sim/chip.h"
#include "sim/port.h"

uint8_t *sim_tile_bytes(struct sim_tile *tile, uint32_t address, size_t size) {
    if (!sim_in_memory(tile, address, size))
        return NULL;
    if (tile->observer && tile->observer->imported)
        tile->observer->imported(tile->observer->user, tile, address, (uint32_t)size);
    return sim_at(tile, address);
}

const uint8_t *sim_tile_export(const struct sim_tile *tile, uint32_t address, size_t size) {
    const uint8_t *bytes = sim_tile_peek(tile, address, size);
    if (bytes && tile->observer && tile->observer->exported)
        tile->observer->exported(tile->observer->user, tile, address, (uint32_t)size);
    return bytes;
}

const uint8_t *sim_tile_peek(const struct sim_tile *tile, uint32_t address, size_t size) {
    return sim_in_memory(tile, address, size) ? sim_at(tile, address) : NULL;
}

void sim_tile_start(struct sim_tile *tile, uint32_t entry, uint32_t stack_pointer,
                    const uint32_t worker_base[SIM_MAX_WORKERS]) {
    tile->state = SIM_TILE_RUNNING;
    tile->has_news = true;
    tile->supervisor = (struct sim_supervisor){.pc = entry};
    tile->supervisor.m[ISA_M_SP] = stack_pointer;
    tile->supervisor.m[ISA_M_LR] = SIM_HALT_ADDRESS;
    for (unsigned id = 0; id < tile->target->workers; id++) {
        tile->workers[id].pc = SIM_MEMORY_BASE; /* its reset value */
        tile->workers[id].m[ISA_M_WORKER_BASE] = tile->worker_base[id] = worker_base[id];
    }
}

void sim_tile_hold(struct sim_tile *tile, uint64_t cycle, uint64_t bytes_sent,
                   uint64_t bytes_received) {
    tile->hold.until = max_u64(tile->hold.until, cycle);
    tile->hold.bytes_sent += bytes_sent;
    tile->hold.bytes_received += bytes_received;
    tile->is_held = true;
}

/* The cycles of a wait or a delay that is cut short count only as far as it got. */
static void close_accounts(struct sim_tile *tile, uint64_t end) {
    tile->counters = sim_tile_counters(tile, end);
    tile->exchange_until = min_u64(tile->exchange_until, end);
}

void sim_raise(struct sim_tile *tile, unsigned context, enum sim_fault_kind kind,
               const char *cause) {
    uint32_t pc = tile->supervisor.pc;
    if (context != SIM_SUPERVISOR)
        pc = tile->workers[context].pc;
    else if (tile->now < tile->exchange_until && tile->port->row_pc)
        pc = tile->port->row_pc;
    else if (tile->state == SIM_TILE_HALTED)
        pc = tile->sync_pc;
    tile->fault = (struct sim_fault){
        .kind = kind, .context = context, .cycle = tile->now, .pc = pc, .cause = cause};
    close_accounts(tile, tile->now + 1);
    tile->state = SIM_TILE_FAULTED;
    tile->wait_start = tile->now + 1;
    tile->has_news = true;
    sim_port_settle(tile);
}

void sim_raise_at(struct sim_tile *tile, unsigned context, enum sim_fault_kind kind,
                  uint32_t address, const char *cause) {
    sim_raise(tile, context, kind, cause);
    tile->fault.has_address = true;
    tile->fault.address = address;
}

void sim_tile_inject_fault(struct sim_tile *tile, enum sim_fault_kind kind, const char *cause) {
    tile->now = max_u64(tile->now, tile->port->fabric->cycle);
    sim_raise(tile, SIM_SUPERVISOR, kind, cause);
}

struct sim_counters sim_tile_counters(const struct sim_tile *tile, uint64_t cycle) {
    struct sim_counters counters = tile->counters;
    uint64_t waited = cycle - min_u64(cycle, tile->wait_start);
    counters.exchange_cycles -= min_u64(
        counters.exchange_cycles, tile->exchange_until - min_u64(tile->exchange_until, cycle));
    if (tile->state == SIM_TILE_AWAITS_RECEIVE)
        counters.exchange_cycles += waited;
    else if (tile->state != SIM_TILE_RUNNING && tile->state != SIM_TILE_AWAITS_WORKERS)
        counters.sync_cycles += waited;
    return counters;
}

const struct sim_span *sim_tile_take_spans(struct sim_tile *tile, size_t *count) {
    struct sim_span *spans = tile->spans.items;
    *count = tile->spans.count;
    tile->spans.count = 0;
    /* The fast engine finishes workers out of order, but each is only a few places off. */
    for (size_t next = 1; next < *count; next++) {
        struct sim_span span = spans[next];
        size_t place = next;
        for (; place && spans[place - 1].end > span.end; place--)
            spans[place] = spans[place - 1];
        spans[place] = span;
    }
    return spans;
}

const struct sim_message *sim_tile_take_messages(struct sim_tile *tile, size_t *count) {
    *count = tile->messages.count;
    tile->messages.count = 0;
    return tile->messages.items;
}

const struct sim_note *sim_tile_take_notes(struct sim_tile *tile, enum sim_note_kind kind,
                                           size_t *count) {
    *count = tile->notes[kind].count;
    tile->notes[kind].count = 0;
    return tile->notes[kind].items;
}
