/* A row runs ahead of the words that it receives: it only notes when it listened to which lane, and
 * the words are stored once something could observe them. That is allowed while no store can fault
 * or touch memory that the row uses; otherwise the tile falls back to single cycles. */
#include "sim/fast/rows.h"

#include "isa/csr.h"
#include "sim/fast/fast.h"
#include "sim/fast/hearing.h"
#include "sim/platform.h"
#include "sim/port.h"

enum {
    LONGEST_STRETCH = 4096,
    CAREFUL_CYCLES = 16,
    MOST_WINDOWS_COMPARED = 32,
    /* Bounds the copies that wait on a lane. */
    WORDS_PER_ROUND = 8192
};

/* An element of region 0, or an interleaved pair of region 1. There are fewer than 64. */
static unsigned bank_of(uint32_t address) {
    return address < SIM_REGION1_BASE
               ? sim_element(address)
               : SIM_REGION0_ELEMENTS + (address - SIM_REGION1_BASE) / (2 * SIM_ELEMENT_BYTES);
}

static uint64_t banks_between(uint32_t first, uint32_t last) {
    return (UINT64_C(2) << bank_of(last)) - (UINT64_C(1) << bank_of(first));
}

static uint64_t fetched_banks(const struct sim_tile *tile) {
    if (tile->state != SIM_TILE_RUNNING)
        return 0;
    struct sim_fetch_range fetch = sim_port_fetch_range(tile);
    return sim_is_executable(fetch.first) ? banks_between(fetch.first, fetch.last) : UINT64_MAX;
}

static void store_words(struct sim_tile *tile, uint64_t slot, const uint32_t *words, uint32_t count,
                        uint32_t item_bytes, uint32_t lane) {
    struct sim_port *port = tile->port;
    uint32_t address = port->incoming_base + port->deferred.cursor;
    platform_copy_cold(sim_at(tile, address), words, item_bytes * (size_t)count);
    port->deferred.cursor += item_bytes * count;
    sim_port_count_stores(tile, slot, count, item_bytes, address, lane);
}

/* The lane may carry one half of 64-bit items. */
static void store_among_wide_items(struct sim_tile *tile, uint32_t lane, uint64_t slot,
                                   uint64_t end) {
    while (slot < end) {
        struct heard_run run = hear_run(tile, tile->physical, lane, slot, (uint32_t)(end - slot));
        uint32_t together = run.stride == 1 ? run.slots : 1;
        for (size_t done = 0; run.words && done < run.slots; done += together)
            store_words(tile, slot + done, run.words + done * run.stride, together, 4, lane);
        slot += run.slots;
    }
}

static bool store_window(struct sim_tile *tile, const struct sim_window *window) {
    const struct sim_fabric *fabric = tile->port->fabric;
    struct sim_route route = sim_route_between(window->lane, tile->physical);
    uint64_t flight = sim_mux_to_store(tile->target, tile->physical) + (uint64_t)route.delay;
    uint64_t cycle = window->slot - min_u64(window->slot, flight);
    uint64_t end = window->slot + window->slots - min_u64(window->slot + window->slots, flight);
    if (end > sim_fabric_known_until(fabric, window->lane))
        return false;
    if (window->sets_pointer)
        tile->port->deferred.cursor = window->pointer;
    if (fabric->has_wide_items) {
        store_among_wide_items(tile, window->lane, cycle + flight, end + flight);
        return true;
    }
    const struct sim_port *sender = fabric->ports[window->lane];
    while (sender && cycle < end) {
        const uint32_t *words;
        const struct sim_burst *burst = sim_lane_find(&sender->lane, cycle, &words);
        if (!burst || burst->start >= end)
            break;
        uint64_t first = max_u64(cycle, burst->start);
        cycle = min_u64(end, burst->start + burst->cycles);
        unsigned item_words = sim_item_words(burst->sctl);
        if (burst->sctl & route.direction)
            store_words(tile, first + flight, words + item_words * (first - burst->start),
                        (uint32_t)(cycle - first), 4 * item_words, window->lane);
    }
    return true;
}

/* A window's words are several pointers away, each likely a cache miss; this takes one hop further
 * for each of the next windows, so that the misses overlap with the copying. */
static void look_ahead(const struct sim_tile *tile, const struct sim_window *windows,
                       size_t count) {
    for (size_t ahead = 1; ahead < min_u64(count, 4); ahead++) {
        const struct sim_port *sender = tile->port->fabric->ports[windows[ahead].lane];
        if (!sender)
            continue;
        if (ahead == 3)
            __builtin_prefetch(&sender->lane);
        else if (ahead == 2)
            __builtin_prefetch(sender->lane.oldest);
        else if (sender->lane.oldest)
            platform_prefetch(sender->lane.oldest->bursts.items, 4 * sizeof(struct sim_burst));
    }
    if (count > 1 && windows[1].sets_pointer)
        __builtin_prefetch(sim_at(tile, tile->port->incoming_base + windows[1].pointer), 1);
}

bool fast_store_deferred(struct sim_tile *tile) {
    struct sim_port *port = tile->port;
    if (!port->deferred.windows.count)
        return true;
    for (; port->deferred.next < port->deferred.windows.count; port->deferred.next++) {
        const struct sim_window *window = &port->deferred.windows.items[port->deferred.next];
        look_ahead(tile, window, port->deferred.windows.count - port->deferred.next);
        if (!store_window(tile, window))
            return false;
    }
    if (!port->deferred.pointer_is_fresh)
        port->pointer = port->deferred.cursor;
    port->deferred.windows.count = port->deferred.next = 0;
    port->deferred.banks = port->deferred.pointer_slack = 0;
    sim_port_settle(tile);
    return true;
}

static void defer_listening(struct sim_tile *tile, uint32_t slots, uint64_t banks) {
    struct sim_port *port = tile->port;
    size_t count = port->deferred.windows.count;
    bool sets_pointer = !count || port->deferred.pointer_is_fresh;
    struct sim_window *window = count ? &port->deferred.windows.items[count - 1] : NULL;
    if (sets_pointer || window->lane != port->heard_lane ||
        window->slot + window->slots != tile->now || window->slots >= LONGEST_STRETCH) {
        window = ARRAY_PUSH(port->deferred.windows);
        sim_note_allocation(tile, window);
        if (!window)
            return;
        *window =
            (struct sim_window){tile->now, 0, port->heard_lane, sets_pointer, port->pointer, 0};
    }
    window->slots += slots;
    port->deferred.pointer_is_fresh = false;
    window->reach = port->deferred.pointer_slack +=
        (uint32_t)tile->target->exchange_bytes_per_cycle * slots;
    port->deferred.banks |= banks;
}

static uint64_t recently_stored_banks(const struct sim_tile *tile) {
    const struct sim_port *port = tile->port;
    uint64_t banks = 0;
    for (size_t index = 0; tile->now < port->shadow_until && index < COUNT_OF(port->recent_stores);
         index++)
        if (tile->now < port->recent_stores[index].until)
            banks |= UINT64_C(1) << bank_of(port->recent_stores[index].address);
    return banks;
}

/* Whether a send could read a word that is yet to be stored, or come too soon after one. */
static bool may_read_deferred(const struct sim_tile *tile, uint32_t first, uint32_t bytes) {
    const struct sim_port *port = tile->port;
    const struct sim_window *window = port->deferred.windows.items + port->deferred.next;
    const struct sim_window *end = port->deferred.windows.items + port->deferred.windows.count;
    if (end - window > MOST_WINDOWS_COMPARED ||
        end[-1].slot + end[-1].slots + SIM_STORE_SHADOW > tile->now)
        return true;
    for (; window < end; window++) {
        uint32_t lowest = port->incoming_base + window->pointer;
        if (first < lowest + window->reach && lowest < first + bytes)
            return true;
    }
    return false;
}

/* False, with nothing done, unless that is sure to be free of faults. */
static bool send_for(struct sim_tile *tile, uint32_t cycles, uint64_t busy_banks) {
    const struct sim_port *port = tile->port;
    if (sim_port_is_sending(tile)) {
        uint32_t first = port->outgoing_base + port->cursor;
        uint32_t item_bytes = 4 * sim_item_words(port->sctl);
        if (!sim_in_memory(tile, first, item_bytes * cycles) ||
            first & (sim_item_alignment(port->sctl) - 1))
            return false;
        uint64_t read = banks_between(first, first + item_bytes * cycles - 1);
        if (read & (busy_banks | recently_stored_banks(tile)) ||
            (read & port->deferred.banks && may_read_deferred(tile, first, item_bytes * cycles)))
            return false;
        sim_port_send_items(tile, cycles);
    }
    return true;
}

/* Sends and listens for some cycles in which no control changes. False, with nothing done, unless
 * that is sure to be free of faults. */
static bool pass_cycles(struct sim_tile *tile, uint32_t cycles) {
    struct sim_port *port = tile->port;
    uint64_t fetched = fetched_banks(tile);
    uint64_t stored = 0;
    if (sim_mux_is_tile(port->heard_lane)) {
        uint32_t first = port->incoming_base + port->pointer;
        uint32_t bytes = port->deferred.pointer_slack +
                         (uint32_t)tile->target->exchange_bytes_per_cycle * cycles;
        if (!sim_in_memory(tile, first, bytes))
            return false;
        stored = banks_between(first, first + bytes - 1);
        if (stored & fetched)
            return false;
    }
    if (!send_for(tile, cycles, fetched | stored))
        return false;
    if (stored)
        defer_listening(tile, cycles, stored);
    tile->now += cycles;
    return true;
}

/* The cycles until the next issue, control, or end of a send. */
static uint32_t uniform_cycles(const struct sim_tile *tile) {
    const struct sim_port *port = tile->port;
    uint64_t end = min_u64(tile->limit, tile->now + LONGEST_STRETCH);
    if (tile->state == SIM_TILE_RUNNING)
        end = min_u64(end, tile->supervisor.ready);
    if (port->delayed.pending)
        end = min_u64(end, tile->exchange_until - 1);
    if (sim_port_is_sending(tile))
        end = min_u64(end, port->send_end);
    if (port->changes.count)
        end = min_u64(end, port->changes.items[port->next_change].slot);
    return (uint32_t)(end - tile->now);
}

static bool is_plain_row(const struct sim_tile *tile) {
    const struct sim_port *port = tile->port;
    return port->format == port->past_formats[0] && port->format == port->past_formats[1] &&
           !tile->workers_running && tile->now >= tile->slots_free &&
           tile->state != SIM_TILE_AWAITS_RECEIVE;
}

/* Whether the next instruction cannot tell that received words have yet to be stored. */
static bool next_ignores_stores(const struct sim_tile *tile, struct sim_stepper *stepper) {
    if (fetched_banks(tile) & tile->port->deferred.banks)
        return false;
    const struct isa_insn *insn = sim_decode(stepper, 0, sim_word_at(tile, tile->supervisor.pc));
    enum isa_action action = insn->form ? insn->form->action : ISA_DO_TRAP;
    return action == ISA_DO_DELAY || action == ISA_DO_SEND || action == ISA_DO_INTEGER ||
           action == ISA_DO_BRANCH ||
           (action == ISA_DO_PUT && (insn->i == CSR_OUTGOING_BASE || insn->i == CSR_INCOMING_MUX));
}

static bool step_carefully(struct sim_tile *tile, struct sim_stepper *stepper) {
    /* A new format is steady after two cycles. */
    uint64_t cycles = tile->port->format != tile->port->past_formats[1] ? 2 : CAREFUL_CYCLES;
    return fast_store_deferred(tile) && sim_step_until(tile, stepper, tile->now + cycles);
}

/* As pass_cycles, for 64-bit items. Whether those fault depends on what arrives, so they are not
 * put off. False if the tile must wait. */
static bool pass_paired_cycles(struct sim_tile *tile, struct sim_stepper *stepper) {
    struct sim_port *port = tile->port;
    if (!fast_store_deferred(tile))
        return false;
    struct paired_run run = hear_paired_run(tile, uniform_cycles(tile));
    if (!run.slots)
        return false;
    uint32_t first = port->incoming_base + port->pointer;
    uint32_t bytes = run.low.words ? 8 * run.slots : 0;
    if (paired_run_faults(&run) || (bytes && (first % 8 || !sim_in_memory(tile, first, bytes))))
        return step_carefully(tile, stepper);
    uint64_t fetched = fetched_banks(tile);
    uint64_t stored = bytes ? banks_between(first, first + bytes - 1) : 0;
    if (stored & fetched || !send_for(tile, run.slots, fetched | stored))
        return step_carefully(tile, stepper);
    tile->now += run.slots;
    if (bytes) {
        paired_run_copy(&run, sim_at(tile, first));
        port->pointer += bytes;
        sim_port_count_stores(tile, tile->now - run.slots, run.slots, 8, first, run.lane);
    }
    return true;
}

/* Does the next thing in the row. False if that needs what another tile has yet to publish. */
static bool take_row_step(struct sim_tile *tile, struct sim_stepper *stepper) {
    struct sim_port *port = tile->port;
    if (!is_plain_row(tile))
        return step_carefully(tile, stepper);
    if (tile->state == SIM_TILE_RUNNING && tile->now >= tile->supervisor.ready) {
        if (port->deferred.windows.count && !next_ignores_stores(tile, stepper) &&
            !fast_store_deferred(tile))
            return false;
        sim_supervisor_issue(tile, stepper);
        tile->now += !tile->port_busy;
    } else if (port->delayed.pending && tile->now + 1 == tile->exchange_until) {
        sim_port_finish_delay(tile);
    } else {
        sim_port_follow_mux(tile);
        if (port->format)
            return pass_paired_cycles(tile, stepper);
        if (!pass_cycles(tile, uniform_cycles(tile)))
            return port->deferred.windows.count ? fast_store_deferred(tile)
                                                : step_carefully(tile, stepper);
        sim_port_settle(tile);
    }
    return true;
}

bool fast_advance_row(struct sim_tile *tile, struct sim_stepper *stepper) {
    fast_store_deferred(tile);
    while (tile->port_busy) {
        if (tile->now >= tile->limit || tile->state == SIM_TILE_FAULTED) {
            fast_store_deferred(tile);
            return false;
        }
        const struct sim_batch *draft = tile->port->lane.draft;
        if ((draft && draft->words.count >= WORDS_PER_ROUND) || !take_row_step(tile, stepper))
            return false;
    }
    return true;
}
