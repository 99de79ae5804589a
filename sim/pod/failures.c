#include "sim/pod/failures.h"

const char *sim_failure_check(const struct sim_target *target, const struct sim_failure *failure) {
    if (failure->cycle >> 60)
        return "no run reaches that cycle";
    if (failure->kind == SIM_FAILED_CUBE && !target->pod_cubes)
        return "the pod is not built from cubes; set pod.cubes to 1";
    if (failure->kind == SIM_FAILED_CUBE)
        return failure->part < sim_cube_count(target) ? NULL : "the pod has no such cube";
    unsigned ends =
        failure->kind == SIM_FAILED_LINK ? sim_node_count(target) : sim_pod_chips(target);
    if (failure->kind > SIM_FAILED_CUBE || failure->part >= ends || failure->other >= ends)
        return "the pod has no such chip";
    if (failure->kind == SIM_FAILED_LINK &&
        sim_link_between(target, failure->part, failure->other) == SIM_NO_LINK)
        return "no link joins those chips";
    return NULL;
}

static void sort_by_time(const struct sim_target *target, struct sim_incidents *incidents) {
    for (unsigned index = 0; index < target->failure_count; index++) {
        struct sim_incident incident = {.failure = target->failures[index], .index = index};
        if (incident.failure.is_known)
            incident.failure.cycle = 0;
        size_t at = index;
        for (; at > 0 && incidents->items[at - 1].failure.cycle > incident.failure.cycle; at--)
            incidents->items[at] = incidents->items[at - 1];
        incidents->items[at] = incident;
    }
}

static enum sim_remedy route_around(struct sim_router *router, const bool *in_use,
                                    struct sim_incident *incident) {
    unsigned first_in_use = SIM_NO_CHIP;
    for (unsigned chip = sim_pod_chips(router->target); chip-- > 0;)
        first_in_use = in_use[chip] ? chip : first_in_use;
    sim_router_break(router, &incident->failure);
    for (incident->chip = 0; incident->chip < sim_pod_chips(router->target); incident->chip++)
        if (in_use[incident->chip] &&
            sim_failure_hits_chip(router->target, &incident->failure, incident->chip))
            return SIM_CHIP_LOST;
    if (first_in_use == SIM_NO_CHIP)
        return SIM_REROUTE;
    incident->chip = first_in_use;
    incident->other_chip = sim_router_find_unreachable(router, first_in_use, in_use);
    return incident->other_chip == SIM_NO_CHIP ? SIM_REROUTE : SIM_POD_CUT;
}

/* Routes can be set before a run starts, but a swap takes its time even then. */
static uint64_t pause_of(const struct sim_target *target, const struct sim_incident *incident) {
    if (incident->failure.is_known || sim_incident_is_fatal(incident))
        return 0;
    if (incident->remedy == SIM_SWAP_CUBE)
        return sim_cycles_of_ns(target, target->pod_swap_ns);
    return incident->failure.cycle ? sim_cycles_of_ns(target, target->pod_reroute_ns) : 0;
}

void sim_incidents_foresee(struct sim_router *router, const bool *in_use,
                           struct sim_incidents *incidents) {
    const struct sim_target *target = router->target;
    sort_by_time(target, incidents);
    uint64_t spares = target->pod_spare_cubes;
    for (incidents->count = 0; incidents->count < target->failure_count;) {
        struct sim_incident *incident = &incidents->items[incidents->count++];
        bool swaps = incident->failure.kind != SIM_FAILED_LINK && spares > 0;
        spares -= swaps;
        incident->remedy = swaps ? SIM_SWAP_CUBE : route_around(router, in_use, incident);
        incident->resumes = incident->failure.cycle + pause_of(target, incident);
        if (sim_incident_is_fatal(incident))
            break;
    }
    sim_router_repair_all(router);
}
