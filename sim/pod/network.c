#include "sim/pod/network.h"

#include <stdlib.h>
#include <string.h>

#include "sim/sort.h"

bool sim_network_init(struct sim_network *network, const struct sim_target *target,
                      const bool *in_use) {
    size_t links = sim_link_count(target);
    *network = (struct sim_network){.target = target,
                                    .link_bytes = calloc(links, sizeof(uint64_t)),
                                    .links = calloc(links, sizeof(struct sim_share))};
    if (!sim_router_init(&network->router, target) || !network->link_bytes || !network->links)
        return false;
    sim_incidents_foresee(&network->router, in_use, &network->incidents);
    return true;
}

void sim_network_free(struct sim_network *network) {
    sim_router_free(&network->router);
    free(network->link_bytes);
    free(network->links);
    free(network->send_ports);
    free(network->receive_ports);
}

void sim_network_rewind(struct sim_network *network) {
    sim_router_repair_all(&network->router);
    memset(network->link_bytes, 0, sim_link_count(network->target) * sizeof(uint64_t));
    network->incidents_applied = 0;
    network->costs = (struct sim_failure_costs){0};
    network->rules_used = 0;
}

static uint64_t after_pauses(struct sim_network *network, uint64_t cycle) {
    for (size_t at = 0; at < network->incidents.count; at++) {
        const struct sim_incident *incident = &network->incidents.items[at];
        if (incident->failure.cycle > cycle || incident->resumes <= cycle)
            continue;
        network->costs.paused_cycles += incident->resumes - cycle;
        network->rules_used |= incident->remedy == SIM_SWAP_CUBE
                                   ? SIM_PARAMETER_BIT(pod_swap_ns)
                                   : SIM_PARAMETER_BIT(pod_reroute_ns);
        cycle = incident->resumes;
    }
    return cycle;
}

uint64_t sim_network_release(struct sim_network *network, unsigned chips, uint64_t cycle) {
    if (chips == 1)
        return cycle;
    network->rules_used |= SIM_PARAMETER_BIT(sync_hop_ns);
    uint64_t hops = 2 * (uint64_t)sim_router_radius(&network->router, chips);
    return after_pauses(
        network, cycle + sim_cycles_of_ns(network->target, hops * network->target->sync_hop_ns));
}

/* The next that a run can outlast, or null. */
static const struct sim_incident *next_incident(const struct sim_network *network) {
    if (network->incidents_applied == network->incidents.count)
        return NULL;
    const struct sim_incident *incident = &network->incidents.items[network->incidents_applied];
    return sim_incident_is_fatal(incident) ? NULL : incident;
}

void sim_network_apply_failures(struct sim_network *network, uint64_t cycle) {
    for (const struct sim_incident *incident;
         (incident = next_incident(network)) && incident->failure.cycle <= cycle;) {
        if (incident->remedy == SIM_REROUTE)
            sim_router_break(&network->router, &incident->failure);
        network->incidents_applied++;
    }
}

struct route {
    uint32_t first, hops; /* among the batch's links */
    uint64_t latency;
    bool is_detour;
};

struct flight {
    struct route route;
    bool is_copy; /* of the message before it, to the same chip: the links carry the two as one */
};

/* Messages that set out together. */
struct batch {
    struct sim_network *network;
    const struct sim_link_message *messages;
    struct sim_message_times *times;
    struct flight *flights;   /* one for each message */
    struct sort_entry *order; /* of the messages that have yet to arrive */
    size_t count;
    sim_link_list links;
    bool has_detour;
};

static bool is_broken(const struct sim_router *router, const uint32_t *links, size_t count) {
    for (size_t at = 0; router->any_is_down && at < count; at++)
        if (router->link_is_down[links[at]])
            return true;
    return false;
}

static bool find_route(struct batch *batch, unsigned from, unsigned to, bool as_if_intact,
                       struct route *route) {
    struct sim_network *network = batch->network;
    const struct sim_target *target = network->target;
    *route = (struct route){.first = (uint32_t)batch->links.count};
    if (!sim_route_direct(&network->router, from, to, &batch->links))
        return false;
    route->is_detour =
        !as_if_intact && is_broken(&network->router, batch->links.items + route->first,
                                   batch->links.count - route->first);
    if (route->is_detour) {
        batch->links.count = route->first;
        batch->has_detour = true;
        if (!sim_route_detour(&network->router, from, to, &batch->links))
            return false;
    }
    route->hops = (uint32_t)batch->links.count - route->first;
    uint64_t switches = 0, listed_ns = 0;
    for (size_t at = route->first; at < batch->links.count; at++) {
        switches += sim_link_is_optical(target, batch->links.items[at]);
        if (!sim_is_grid(target))
            listed_ns += target->wiring.cables[batch->links.items[at] / 2].latency_ns;
    }
    route->latency =
        sim_cycles_of_ns(target, target->link_latency_ns + (route->hops - 1) * target->link_hop_ns +
                                     switches * target->link_optical_ns + listed_ns);
    network->rules_used |= (route->hops > 1 ? SIM_PARAMETER_BIT(link_hop_ns) : 0) |
                           (switches ? SIM_PARAMETER_BIT(link_optical_ns) : 0);
    return true;
}

/* Sorts by receiving chip and source, so that equal routes and copies are neighbours. */
static bool route_all(struct batch *batch, bool as_if_intact) {
    enum { ADDRESS_BITS = 19, TILE_BITS = 27 };
    uint32_t tiles = (uint32_t)batch->network->target->tiles;
    for (size_t at = 0; at < batch->count; at++) {
        const struct sim_link_message *message = &batch->messages[batch->order[at].index];
        uint64_t ends = (uint64_t)(message->to_tile / tiles) << TILE_BITS | message->from_tile;
        batch->order[at].key = ends << ADDRESS_BITS | message->from_address / 4;
    }
    if (!sort_entries(batch->order, batch->count))
        return false;
    batch->links.count = 0;
    batch->has_detour = false;
    const struct sim_link_message *before = NULL;
    struct route route = {0};
    for (size_t at = 0; at < batch->count; at++) {
        const struct sim_link_message *message = &batch->messages[batch->order[at].index];
        unsigned from = message->from_tile / tiles, to = message->to_tile / tiles;
        if ((!before || before->from_tile / tiles != from || before->to_tile / tiles != to) &&
            !find_route(batch, from, to, as_if_intact, &route))
            return false;
        bool is_copy = before && before->bytes == message->bytes &&
                       batch->order[at - 1].key == batch->order[at].key;
        batch->flights[batch->order[at].index] = (struct flight){route, is_copy};
        before = message;
    }
    return true;
}

static void join_queues(struct batch *batch) {
    struct sim_network *network = batch->network;
    for (size_t at = 0; at < batch->count; at++) {
        const struct sim_link_message *message = &batch->messages[batch->order[at].index];
        const struct flight *flight = &batch->flights[batch->order[at].index];
        network->receive_ports[message->to_tile].waiting++;
        if (flight->is_copy)
            continue;
        network->send_ports[message->from_tile].waiting++;
        for (uint32_t hop = 0; hop < flight->route.hops; hop++)
            network->links[batch->links.items[flight->route.first + hop]].waiting++;
    }
}

/* By the time that the shortest waiting message ends, the others have had as many bytes each. */
static uint64_t bytes_until_done(struct sim_share *share, uint64_t bytes) {
    uint64_t carried = share->bytes_done + bytes * share->waiting;
    share->bytes_done = --share->waiting ? share->bytes_done + bytes : 0;
    return carried;
}

static uint64_t cycles_to_send(struct batch *batch, const struct sim_link_message *message,
                               struct route route) {
    struct sim_network *network = batch->network;
    uint64_t busiest = 0, slowest = 0;
    bool are_alike = sim_is_grid(network->target);
    for (uint32_t hop = 0; hop < route.hops; hop++) {
        uint32_t link = batch->links.items[route.first + hop];
        uint64_t bytes = bytes_until_done(&network->links[link], message->bytes);
        if (bytes > busiest || !are_alike)
            slowest = max_u64(slowest, sim_cycles_on_link(network->target, link, bytes));
        busiest = max_u64(busiest, bytes);
    }
    uint64_t at_port = bytes_until_done(&network->send_ports[message->from_tile], message->bytes);
    return max_u64(slowest, divide_up(at_port, network->target->link_tile_bytes));
}

static bool time_all(struct batch *batch, uint64_t start, bool as_if_intact, uint64_t *end) {
    struct sim_network *network = batch->network;
    if (!route_all(batch, as_if_intact))
        return false;
    for (size_t at = 0; at < batch->count; at++)
        batch->order[at].key = batch->messages[batch->order[at].index].bytes;
    if (!sort_entries(batch->order, batch->count))
        return false;
    join_queues(batch);
    uint64_t sending = 0;
    *end = start;
    for (size_t at = 0; at < batch->count; at++) {
        uint32_t index = batch->order[at].index;
        const struct sim_link_message *message = &batch->messages[index];
        if (!batch->flights[index].is_copy)
            sending = cycles_to_send(batch, message, batch->flights[index].route);
        uint64_t at_port =
            bytes_until_done(&network->receive_ports[message->to_tile], message->bytes);
        uint64_t cycles = max_u64(sending, divide_up(at_port, network->target->link_tile_bytes));
        batch->times[index] = (struct sim_message_times){
            start + sending, start + cycles + batch->flights[index].route.latency,
            batch->flights[index].is_copy};
        *end = max_u64(*end, batch->times[index].arrived);
    }
    return true;
}

static bool time_with_detours(struct batch *batch, uint64_t start) {
    uint64_t end, intact_end;
    if (!time_all(batch, start, false, &end))
        return false;
    if (!batch->has_detour)
        return true;
    if (!time_all(batch, start, true, &intact_end) || !time_all(batch, start, false, &end))
        return false;
    batch->network->costs.detour_cycles += end - min_u64(end, intact_end);
    return true;
}

/* Counts the messages that arrive by `deadline`, and keeps the others. */
static void retire(struct batch *batch, uint64_t deadline) {
    size_t kept = 0;
    for (size_t at = 0; at < batch->count; at++) {
        uint32_t index = batch->order[at].index;
        const struct flight *flight = &batch->flights[index];
        if (batch->times[index].arrived > deadline) {
            batch->order[kept++] = batch->order[at];
            continue;
        }
        batch->network->costs.rerouted_messages += flight->route.is_detour;
        for (uint32_t hop = 0; !flight->is_copy && hop < flight->route.hops; hop++)
            batch->network->link_bytes[batch->links.items[flight->route.first + hop]] +=
                batch->messages[index].bytes;
    }
    batch->count = kept;
}

static bool send_batch(struct batch *batch, uint64_t start) {
    struct sim_network *network = batch->network;
    while (batch->count) {
        sim_network_apply_failures(network, start);
        if (!time_with_detours(batch, start))
            return false;
        const struct sim_incident *incident = next_incident(network);
        retire(batch, incident ? incident->failure.cycle : UINT64_MAX);
        if (incident && batch->count) {
            network->costs.paused_cycles += incident->failure.cycle - start;
            start = after_pauses(network, incident->failure.cycle);
        }
    }
    return true;
}

bool sim_network_send(struct sim_network *network, const sim_link_messages *messages,
                      uint64_t start, struct sim_message_times *times) {
    if (!network->send_ports)
        network->send_ports = calloc(sim_pod_tiles(network->target), sizeof(struct sim_share));
    if (!network->receive_ports)
        network->receive_ports = calloc(sim_pod_tiles(network->target), sizeof(struct sim_share));
    network->rules_used |= SIM_PARAMETER_BIT(link_bytes_per_s) |
                           SIM_PARAMETER_BIT(link_tile_bytes) | SIM_PARAMETER_BIT(link_latency_ns);
    struct batch batch = {.network = network,
                          .messages = messages->items,
                          .times = times,
                          .flights = calloc(messages->count + 1, sizeof *batch.flights),
                          .order = calloc(messages->count + 1, sizeof *batch.order)};
    bool ok = network->send_ports && network->receive_ports && batch.flights && batch.order;
    for (; ok && batch.count < messages->count; batch.count++)
        batch.order[batch.count].index = (uint32_t)batch.count;
    ok = ok && send_batch(&batch, start);
    free(batch.flights);
    free(batch.order);
    free(batch.links.items);
    return ok;
}
