#include "sim/fast/hearing.h"

#include "sim/platform.h"

/* The item that a tile sent in a cycle, or null. *until falls to where that changes. */
static const uint32_t *items_from(const struct sim_port *sender, uint64_t cycle, uint64_t *until,
                                  unsigned *sctl) {
    const uint32_t *words;
    const struct sim_burst *burst = sender ? sim_lane_find(&sender->lane, cycle, &words) : NULL;
    if (!burst)
        return NULL;
    *until = min_u64(*until, burst->start > cycle ? burst->start : burst->start + burst->cycles);
    if (burst->start > cycle)
        return NULL;
    *sctl = burst->sctl;
    return words + (cycle - burst->start) * sim_item_words(burst->sctl);
}

struct heard_run hear_run(const struct sim_tile *tile, uint32_t listener, uint32_t lane,
                          uint64_t slot, uint32_t most) {
    if (!sim_mux_is_tile(lane))
        return (struct heard_run){.slots = most};
    const struct sim_fabric *fabric = tile->port->fabric;
    struct sim_route route = sim_route_between(lane, listener);
    uint64_t flight = sim_mux_to_store(tile->target, listener) + (uint64_t)route.delay;
    if (slot < flight)
        return (struct heard_run){.slots = (uint32_t)min_u64(most, flight - slot)};
    uint64_t cycle = slot - flight;
    uint64_t until = min_u64(cycle + most, sim_fabric_known_until(fabric, lane));
    if (until <= cycle)
        return (struct heard_run){0};
    unsigned sctl = 0, partner_sctl = 0;
    const uint32_t *own = items_from(fabric->ports[lane], cycle, &until, &sctl);
    const uint32_t *partners = items_from(fabric->ports[lane ^ 2], cycle, &until, &partner_sctl);
    bool is_borrowed = partner_sctl & SIM_SEND_64;
    struct heard_run run = {.slots = (uint32_t)(until - cycle)};
    if (own && sctl & route.direction)
        run = (struct heard_run){run.slots, own, sim_item_words(sctl), is_borrowed};
    else if (!own && is_borrowed && partner_sctl & route.direction)
        run = (struct heard_run){run.slots, partners + 1, 2, false};
    return run;
}

/* Follows the selections up to `cycle`; *until falls to the next one. */
static void follow_selections(const struct sim_pair_selection *selections, size_t count,
                              uint64_t cycle, uint32_t *lane, uint64_t *until) {
    for (size_t index = 0; index < count; index++) {
        if (selections[index].cycle > cycle) {
            *until = min_u64(*until, selections[index].cycle);
            return;
        }
        *lane = selections[index].lane;
    }
}

/* Gives the slots for which the pair hears *lane. */
static uint32_t find_selection(const struct sim_tile *tile, uint32_t early, uint32_t most,
                               uint32_t *lane) {
    const struct sim_fabric *fabric = tile->port->fabric;
    uint64_t lead = sim_mux_to_store(tile->target, early) + 1;
    *lane = SIM_MUX_NEUTRAL;
    if (!fabric->ports[early])
        return most;
    if (tile->now < lead)
        return (uint32_t)min_u64(most, lead - tile->now);
    const struct sim_lane *own = &fabric->ports[early]->lane;
    uint64_t cycle = tile->now - lead, until = cycle + most;
    follow_selections(own->selections.items, own->selections.count, cycle, lane, &until);
    /* A tile need not wait for its own selections to be published. */
    if (early == tile->physical)
        follow_selections(own->draft_selections.items, own->draft_selections.count, cycle, lane,
                          &until);
    else
        until = min_u64(until, sim_port_known_until(fabric, early));
    return (uint32_t)(until - min_u64(until, cycle));
}

struct paired_run hear_paired_run(const struct sim_tile *tile, uint32_t most) {
    uint32_t early = sim_early_tile(tile, tile->port->past_formats[1]);
    uint32_t lane;
    uint32_t slots = find_selection(tile, early, most, &lane);
    if (!slots)
        return (struct paired_run){0};
    struct heard_run first = hear_run(tile, early, lane, tile->now - 1, slots);
    struct heard_run second = hear_run(tile, early ^ 2, lane ^ 2, tile->now, slots);
    slots = (uint32_t)min_u64(first.slots, second.slots);
    /* Member 0 of the pair hears the low word. */
    return early & 2 ? (struct paired_run){slots, lane ^ 2, second, first}
                     : (struct paired_run){slots, lane, first, second};
}

void paired_run_copy(const struct paired_run *run, uint8_t *to) {
    if (run->low.stride == 2 && run->high.words == run->low.words + 1) {
        platform_copy_cold(to, run->low.words, 8 * (size_t)run->slots);
        return;
    }
    for (size_t slot = 0; slot < run->slots; slot++, to += 8) {
        memcpy(to, run->low.words + slot * run->low.stride, 4);
        memcpy(to + 4, run->high.words + slot * run->high.stride, 4);
    }
}
