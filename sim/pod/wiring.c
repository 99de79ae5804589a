/* The links of a pod, whether it is a grid or its target lists them. */
#include "sim/pod/topology.h"

static unsigned node_of(const struct sim_target *target, uint16_t end) {
    return end & SIM_SWITCH_END ? sim_pod_chips(target) + (end ^ SIM_SWITCH_END) : end;
}

uint32_t sim_link_count(const struct sim_target *target) {
    return sim_is_grid(target) ? sim_pod_chips(target) * SIM_PORTS : 2 * target->wiring.cable_count;
}

struct sim_link sim_link_of(const struct sim_target *target, uint32_t link) {
    if (sim_is_grid(target))
        return (struct sim_link){link / SIM_PORTS,
                                 sim_neighbour(target, link / SIM_PORTS, link % SIM_PORTS)};
    const struct sim_cable *cable = &target->wiring.cables[link / 2];
    return (struct sim_link){node_of(target, cable->ends[link % 2]),
                             node_of(target, cable->ends[1 - link % 2])};
}

uint32_t sim_link_back(const struct sim_target *target, uint32_t link) {
    if (!sim_is_grid(target))
        return link ^ 1;
    return sim_link_of(target, link).to * SIM_PORTS + (link % SIM_PORTS ^ 1);
}

uint32_t sim_link_between(const struct sim_target *target, unsigned from, unsigned to) {
    uint32_t first = sim_is_grid(target) ? from * SIM_PORTS : 0;
    uint32_t end = sim_is_grid(target) ? first + SIM_PORTS : sim_link_count(target);
    for (uint32_t link = first; link < end; link++)
        if (sim_link_of(target, link).from == from && sim_link_of(target, link).to == to)
            return link;
    return SIM_NO_LINK;
}

static bool has_end(const struct sim_target *target, uint16_t end) {
    return end & SIM_SWITCH_END ? (end ^ SIM_SWITCH_END) < (int)target->wiring.switches
                                : end < sim_pod_chips(target);
}

static const char *check_cable(const struct sim_target *target, uint32_t number) {
    const struct sim_cable *cable = &target->wiring.cables[number];
    if (!has_end(target, cable->ends[0]) || !has_end(target, cable->ends[1]))
        return "the pod has no such chip or switch";
    if (!cable->lanes)
        return "a link needs a lane";
    if (cable->ends[0] == cable->ends[1])
        return "both ends are the same";
    for (const struct sim_cable *earlier = target->wiring.cables; earlier < cable; earlier++)
        if ((earlier->ends[0] == cable->ends[0] && earlier->ends[1] == cable->ends[1]) ||
            (earlier->ends[0] == cable->ends[1] && earlier->ends[1] == cable->ends[0]))
            return "an earlier link joins the same two; give that one more \"lanes\"";
    return NULL;
}

static unsigned root_of(uint16_t *parents, unsigned node) {
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

static unsigned find_unconnected(const struct sim_target *target) {
    uint16_t parents[2 * SIM_MAX_CABLES] = {0};
    for (unsigned node = 0; node < sim_node_count(target); node++)
        parents[node] = (uint16_t)node;
    for (uint32_t link = 0; link < sim_link_count(target); link += 2) {
        struct sim_link ends = sim_link_of(target, link);
        unsigned root = root_of(parents, ends.to);
        parents[root_of(parents, ends.from)] = (uint16_t)root;
    }
    for (unsigned node = 1; node < sim_node_count(target); node++)
        if (root_of(parents, node) != root_of(parents, 0))
            return node;
    return SIM_NO_CHIP;
}

struct sim_wiring_fault sim_wiring_check(const struct sim_target *target) {
    struct sim_wiring_fault fault = {NULL, SIM_NO_LINK, SIM_NO_CHIP};
    if (sim_is_grid(target))
        return fault;
    if (target->pod_y != 1 || target->pod_z != 1 || target->pod_cubes)
        fault.reason =
            "a list of links replaces the grid, so pod.y, pod.z and pod.cubes cannot be set";
    else if (target->pod_x > SIM_MAX_CABLES || target->wiring.switches > SIM_MAX_CABLES)
        fault.reason = "there are more chips or switches than the links could join";
    for (uint32_t cable = 0; !fault.reason && cable < target->wiring.cable_count; cable++)
        if ((fault.reason = check_cable(target, cable)))
            fault.cable = cable;
    if (!fault.reason && (fault.node = find_unconnected(target)) != SIM_NO_CHIP)
        fault.reason = "no path leads from chip 0 to";
    return fault;
}
