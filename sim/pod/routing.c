#include "sim/pod/routing.h"

#include <stdlib.h>
#include <string.h>

#define UNREACHED UINT32_MAX

bool sim_router_init(struct sim_router *router, const struct sim_target *target) {
    size_t chips = sim_pod_chips(target);
    *router = (struct sim_router){.target = target,
                                  .link_is_down = calloc(chips * SIM_PORTS, sizeof(bool)),
                                  .reached_by = malloc(chips * sizeof(uint32_t)),
                                  .queue = malloc(chips * sizeof(uint32_t))};
    return router->link_is_down && router->reached_by && router->queue;
}

void sim_router_free(struct sim_router *router) {
    free(router->link_is_down);
    free(router->reached_by);
    free(router->queue);
}

void sim_router_repair_all(struct sim_router *router) {
    memset(router->link_is_down, 0, (size_t)sim_pod_chips(router->target) * SIM_PORTS);
    router->any_is_down = false;
}

static void break_cable(struct sim_router *router, unsigned chip, unsigned port) {
    unsigned other = sim_neighbour(router->target, chip, port);
    if (other == SIM_NO_CHIP)
        return;
    router->link_is_down[chip * SIM_PORTS + port] = true;
    router->link_is_down[other * SIM_PORTS + (port ^ 1)] = true;
    router->any_is_down = true;
}

bool sim_failure_hits_chip(const struct sim_target *target, const struct sim_failure *failure,
                           unsigned chip) {
    if (failure->kind == SIM_FAILED_CUBE)
        return sim_cube_of(target, chip) == failure->part;
    return failure->kind == SIM_FAILED_CHIP && chip == failure->part;
}

void sim_router_break(struct sim_router *router, const struct sim_failure *failure) {
    const struct sim_target *target = router->target;
    if (failure->kind == SIM_FAILED_LINK)
        break_cable(router, failure->part, sim_port_between(target, failure->part, failure->other));
    for (unsigned chip = 0; chip < sim_pod_chips(target); chip++)
        if (sim_failure_hits_chip(target, failure, chip))
            for (unsigned port = 0; port < SIM_PORTS; port++)
                break_cable(router, chip, port);
}

static bool append_link(sim_link_list *route, uint32_t link) {
    if (!ARRAY_RESERVE(*route, route->count + 1))
        return false;
    route->items[route->count++] = link;
    return true;
}

/* Halfway round a ring, even and odd chips go opposite ways, which spreads the load. */
static bool goes_down(const struct sim_target *target, unsigned axis, unsigned from, unsigned to) {
    if (!sim_axis_is_ring(target, axis))
        return to < from;
    unsigned length = sim_axis_length(target, axis);
    unsigned up = (to + length - from) % length;
    return 2 * up > length || (2 * up == length && from % 2);
}

bool sim_route_direct(const struct sim_router *router, unsigned from, unsigned to,
                      sim_link_list *route) {
    const struct sim_target *target = router->target;
    for (unsigned axis = 0; axis < SIM_AXES; axis++) {
        unsigned goal = sim_coordinate(target, to, axis);
        unsigned port =
            2 * axis + goes_down(target, axis, sim_coordinate(target, from, axis), goal);
        for (; sim_coordinate(target, from, axis) != goal; from = sim_neighbour(target, from, port))
            if (!append_link(route, from * SIM_PORTS + port))
                return false;
    }
    return true;
}

static void search(struct sim_router *router, unsigned from, unsigned goal) {
    memset(router->reached_by, 0xff, sim_pod_chips(router->target) * sizeof(uint32_t));
    router->reached_by[from] = 0;
    router->queue[0] = from;
    for (size_t head = 0, tail = 1; head < tail && router->queue[head] != goal; head++) {
        for (unsigned port = 0; port < SIM_PORTS; port++) {
            uint32_t link = router->queue[head] * SIM_PORTS + port;
            unsigned next = sim_neighbour(router->target, router->queue[head], port);
            if (next == SIM_NO_CHIP || router->link_is_down[link] ||
                router->reached_by[next] != UNREACHED)
                continue;
            router->reached_by[next] = link;
            router->queue[tail++] = next;
        }
    }
}

/* The links come out last first, which changes neither their load nor the latency. */
bool sim_route_detour(struct sim_router *router, unsigned from, unsigned to, sim_link_list *route) {
    search(router, from, to);
    for (; to != from; to = router->reached_by[to] / SIM_PORTS)
        if (!append_link(route, router->reached_by[to]))
            return false;
    return true;
}

unsigned sim_router_find_unreachable(struct sim_router *router, unsigned from, const bool *marked) {
    search(router, from, SIM_NO_CHIP);
    for (unsigned chip = 0; chip < sim_pod_chips(router->target); chip++)
        if (marked[chip] && router->reached_by[chip] == UNREACHED)
            return chip;
    return SIM_NO_CHIP;
}
