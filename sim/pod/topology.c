#include "sim/pod/topology.h"

#include "sim/array.h"

unsigned sim_axis_length(const struct sim_target *target, unsigned axis) {
    return (unsigned)(axis == 0 ? target->pod_x : axis == 1 ? target->pod_y : target->pod_z);
}

unsigned sim_axis_stride(const struct sim_target *target, unsigned axis) {
    return (unsigned)(axis == 0 ? 1 : axis == 1 ? target->pod_x : target->pod_x * target->pod_y);
}

unsigned sim_coordinate(const struct sim_target *target, unsigned chip, unsigned axis) {
    return chip / sim_axis_stride(target, axis) % sim_axis_length(target, axis);
}

bool sim_axis_is_ring(const struct sim_target *target, unsigned axis) {
    return target->pod_wrap && sim_axis_length(target, axis) > 2;
}

unsigned sim_neighbour(const struct sim_target *target, unsigned chip, unsigned port) {
    unsigned axis = port / 2, stride = sim_axis_stride(target, axis);
    unsigned last = sim_axis_length(target, axis) - 1;
    bool down = port % 2;
    if (sim_coordinate(target, chip, axis) != (down ? 0 : last))
        return down ? chip - stride : chip + stride;
    if (!sim_axis_is_ring(target, axis))
        return SIM_NO_CHIP;
    return down ? chip + last * stride : chip - last * stride;
}

unsigned sim_cable_count(const struct sim_target *target) {
    if (!sim_is_grid(target))
        return target->wiring.cable_count;
    unsigned cables = 0;
    for (unsigned axis = 0; axis < SIM_AXES; axis++) {
        unsigned length = sim_axis_length(target, axis);
        cables += sim_pod_chips(target) / length * (length - !sim_axis_is_ring(target, axis));
    }
    return cables;
}

unsigned sim_cube_of(const struct sim_target *target, unsigned chip) {
    unsigned cube = 0;
    for (unsigned axis = SIM_AXES; axis-- > 0;)
        cube = cube * (sim_axis_length(target, axis) / SIM_CUBE_SIDE) +
               sim_coordinate(target, chip, axis) / SIM_CUBE_SIDE;
    return cube;
}

unsigned sim_cube_count(const struct sim_target *target) {
    return target->pod_cubes
               ? sim_pod_chips(target) / (SIM_CUBE_SIDE * SIM_CUBE_SIDE * SIM_CUBE_SIDE)
               : 0;
}

bool sim_link_is_optical(const struct sim_target *target, uint32_t link) {
    unsigned port = link % SIM_PORTS;
    return target->pod_cubes &&
           sim_coordinate(target, link / SIM_PORTS, port / 2) % SIM_CUBE_SIDE ==
               (port % 2 ? 0 : SIM_CUBE_SIDE - 1);
}

const char *sim_topology_name(const struct sim_target *target) {
    static const char *const names[][2] = {
        {"single chip", "single chip"},
        {"line", "ring"},
        {"2-D mesh", "2-D torus"},
        {"3-D mesh", "3-D torus"},
    };
    if (!sim_is_grid(target))
        return "listed network";
    unsigned axes = 0, pairs = 0, rings = 0;
    for (unsigned axis = 0; axis < SIM_AXES; axis++) {
        axes += sim_axis_length(target, axis) > 1;
        pairs += sim_axis_length(target, axis) == 2;
        rings += sim_axis_is_ring(target, axis);
    }
    return axes == 2 && pairs && !rings ? "ladder" : names[axes][rings > 0];
}

static uint64_t scale_up(uint64_t value, uint64_t numerator, uint64_t denominator) {
    const uint64_t longest = UINT64_C(1) << 50; /* so that sums of times cannot overflow */
    __uint128_t scaled = ((__uint128_t)value * numerator + denominator - 1) / denominator;
    return scaled < longest ? (uint64_t)scaled : longest;
}

uint64_t sim_cycles_of_ns(const struct sim_target *target, uint64_t ns) {
    return scale_up(ns, target->clock_hz, 1000000000);
}

uint64_t sim_cycles_on_link(const struct sim_target *target, uint32_t link, uint64_t bytes) {
    uint64_t lanes = sim_is_grid(target) ? 1 : target->wiring.cables[link / 2].lanes;
    return scale_up(divide_up(bytes, lanes), target->clock_hz, target->link_bytes_per_s);
}

unsigned sim_grid_radius(const struct sim_target *target, unsigned chips) {
    uint64_t radius = 0;
    for (unsigned axis = 0; axis < SIM_AXES; axis++)
        radius += min_u64(divide_up(chips, sim_axis_stride(target, axis)),
                          sim_axis_length(target, axis)) /
                  2;
    return (unsigned)radius;
}
