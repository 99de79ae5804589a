#include "sim/pod/routing.h"

#include <stdlib.h>
#include <string.h>

#define UNREACHED UINT32_MAX

static void list_exits(struct sim_router *router) {
    const struct sim_target *target = router->target;
    uint32_t *starts = router->first_exits;
    for (uint32_t link = 0; link < sim_link_count(target); link++) {
        struct sim_link ends = sim_link_of(target, link);
        starts[ends.from] += ends.to != SIM_NO_CHIP;
    }
    for (unsigned node = 1; node <= sim_node_count(target); node++)
        starts[node] += starts[node - 1];
    for (uint32_t link = sim_link_count(target); link-- > 0;) {
        struct sim_link ends = sim_link_of(target, link);
        if (ends.to != SIM_NO_CHIP)
            router->exits[--starts[ends.from]] = link;
    }
}

bool sim_router_init(struct sim_router *router, const struct sim_target *target) {
    size_t nodes = sim_node_count(target), links = sim_link_count(target);
    *router = (struct sim_router){.target = target,
                                  .link_is_down = calloc(links, sizeof(bool)),
                                  .exits = calloc(links, sizeof(uint32_t)),
                                  .first_exits = calloc(nodes + 1, sizeof(uint32_t)),
                                  .reached_by = malloc(nodes * sizeof(uint32_t)),
                                  .queue = malloc(nodes * sizeof(uint32_t)),
                                  .distances = malloc(nodes * sizeof(uint32_t)),
                                  .measured = SIM_NO_CHIP};
    if (!router->link_is_down || !router->exits || !router->first_exits || !router->reached_by ||
        !router->queue || !router->distances)
        return false;
    list_exits(router);
    return true;
}

void sim_router_free(struct sim_router *router) {
    free(router->link_is_down);
    free(router->exits);
    free(router->first_exits);
    free(router->reached_by);
    free(router->queue);
    free(router->distances);
}

void sim_router_repair_all(struct sim_router *router) {
    memset(router->link_is_down, 0, sim_link_count(router->target));
    router->any_is_down = false;
}

static void break_cable(struct sim_router *router, uint32_t link) {
    router->link_is_down[link] = true;
    router->link_is_down[sim_link_back(router->target, link)] = true;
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
        break_cable(router, sim_link_between(target, failure->part, failure->other));
    for (unsigned chip = 0; chip < sim_pod_chips(target); chip++)
        if (sim_failure_hits_chip(target, failure, chip))
            for (uint32_t at = router->first_exits[chip]; at < router->first_exits[chip + 1]; at++)
                break_cable(router, router->exits[at]);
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

static void measure_distances(struct sim_router *router, unsigned goal) {
    if (router->measured == goal)
        return;
    memset(router->distances, 0xff, sim_node_count(router->target) * sizeof(uint32_t));
    router->measured = router->queue[0] = goal;
    router->distances[goal] = 0;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        unsigned node = router->queue[head];
        for (uint32_t at = router->first_exits[node]; at < router->first_exits[node + 1]; at++) {
            unsigned next = sim_link_of(router->target, router->exits[at]).to;
            if (router->distances[next] == UNREACHED) {
                router->distances[next] = router->distances[node] + 1;
                router->queue[tail++] = next;
            }
        }
    }
}

/* Where several links lead nearer, the next digit of the destination's number chooses, as is usual
 * in fat trees: consecutive destinations then take different ways. */
static bool route_over_list(struct sim_router *router, unsigned from, unsigned to,
                            sim_link_list *route) {
    measure_distances(router, to);
    uint32_t *nearer = router->queue;
    for (unsigned digits = to; from != to;) {
        unsigned count = 0;
        for (uint32_t at = router->first_exits[from]; at < router->first_exits[from + 1]; at++)
            if (router->distances[sim_link_of(router->target, router->exits[at]).to] <
                router->distances[from])
                nearer[count++] = router->exits[at];
        if (!count || !append_link(route, nearer[digits % count]))
            return false;
        from = sim_link_of(router->target, nearer[digits % count]).to;
        digits /= count;
    }
    return true;
}

unsigned sim_router_radius(struct sim_router *router, unsigned chips) {
    if (sim_is_grid(router->target))
        return sim_grid_radius(router->target, chips);
    measure_distances(router, 0);
    uint64_t farthest = 0;
    for (unsigned chip = 0; chip < chips; chip++)
        farthest = max_u64(farthest, router->distances[chip]);
    return (unsigned)divide_up(farthest, 2);
}

bool sim_route_direct(struct sim_router *router, unsigned from, unsigned to, sim_link_list *route) {
    const struct sim_target *target = router->target;
    if (!sim_is_grid(target))
        return route_over_list(router, from, to, route);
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
    memset(router->reached_by, 0xff, sim_node_count(router->target) * sizeof(uint32_t));
    router->reached_by[from] = 0;
    router->queue[0] = from;
    for (size_t head = 0, tail = 1; head < tail && router->queue[head] != goal; head++) {
        unsigned node = router->queue[head];
        for (uint32_t at = router->first_exits[node]; at < router->first_exits[node + 1]; at++) {
            uint32_t link = router->exits[at];
            unsigned next = sim_link_of(router->target, link).to;
            if (router->link_is_down[link] || router->reached_by[next] != UNREACHED)
                continue;
            router->reached_by[next] = link;
            router->queue[tail++] = next;
        }
    }
}

/* The links come out last first, which changes neither their load nor the latency. */
bool sim_route_detour(struct sim_router *router, unsigned from, unsigned to, sim_link_list *route) {
    search(router, from, to);
    for (; to != from; to = sim_link_of(router->target, router->reached_by[to]).from)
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
