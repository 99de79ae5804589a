#include "src/ops/collectives/rings.h"

/* The rings of a torus. Two axes of two chips each make one ring of four, round their square. */
struct torus_axis {
    unsigned along, across; /* the second is SIM_AXES, unless the ring is a square */
};

/* Gives their number, which is 0 if the chips are not a torus. */
static unsigned find_torus_axes(const struct sim_target *target, struct torus_axis *axes) {
    unsigned count = 0, unpaired = SIM_AXES;
    for (unsigned axis = 0; axis < SIM_AXES && sim_is_grid(target); axis++) {
        unsigned length = sim_axis_length(target, axis);
        if (sim_axis_is_ring(target, axis)) {
            axes[count++] = (struct torus_axis){axis, SIM_AXES};
        } else if (length > 2) {
            return 0;
        } else if (length == 2 && unpaired == SIM_AXES) {
            unpaired = axis;
        } else if (length == 2) {
            axes[count++] = (struct torus_axis){unpaired, axis};
            unpaired = SIM_AXES;
        }
    }
    return unpaired == SIM_AXES ? count : 0;
}

bool rings_have_torus(const struct graph *graph) {
    struct torus_axis axes[SIM_AXES];
    const struct sim_target *target = graph_target(graph);
    return graph_replicas(graph) == sim_pod_chips(target) && find_torus_axes(target, axes);
}

static void place_on_axis(const struct sim_target *target, struct torus_axis axis, unsigned chip,
                          uint32_t *place, uint32_t *successor) {
    unsigned along = sim_coordinate(target, chip, axis.along);
    if (axis.across == SIM_AXES) {
        *place = along;
        *successor = sim_neighbour(target, chip, 2 * axis.along);
        return;
    }
    unsigned across = sim_coordinate(target, chip, axis.across);
    *place = 2 * across + (along ^ across);
    *successor = sim_neighbour(target, chip,
                               along == across ? 2 * axis.along + along : 2 * axis.across + across);
}

/* Any grid of chips, flattened to two axes: the second snakes through the last two. */
struct grid {
    const struct sim_target *target;
    unsigned first_axis;
    unsigned width, height;
    bool is_transposed; /* so that the height is even, if either is */
};

static struct grid grid_of(const struct sim_target *target) {
    struct grid grid = {.target = target};
    while (sim_axis_length(target, grid.first_axis) == 1)
        grid.first_axis++;
    unsigned along = sim_axis_length(target, grid.first_axis),
             across = sim_pod_chips(target) / along;
    grid.is_transposed = across % 2;
    grid.width = grid.is_transposed ? across : along;
    grid.height = grid.is_transposed ? along : across;
    return grid;
}

static uint32_t chip_at(const struct grid *grid, unsigned column, unsigned row) {
    unsigned along = grid->is_transposed ? row : column,
             across = grid->is_transposed ? column : row;
    unsigned fold = grid->first_axis == 0 ? sim_axis_length(grid->target, 1) : 1;
    if (across / fold % 2)
        across += fold - 1 - 2 * (across % fold);
    return along + sim_axis_length(grid->target, grid->first_axis) * across;
}

/* Snakes down through all columns but the first, and comes back up that one. */
static uint32_t chip_on_tour(const struct grid *grid, unsigned place) {
    unsigned span = grid->width - 1;
    if (place >= span * grid->height)
        return chip_at(grid, 0, grid->width * grid->height - 1 - place);
    unsigned row = place / span;
    return chip_at(grid, row % 2 ? span - place % span : 1 + place % span, row);
}

static void find_tour(const struct sim_target *target, unsigned replicas, uint32_t *places,
                      uint32_t *successors) {
    struct grid grid = grid_of(target);
    bool are_chips = replicas == sim_pod_chips(target) && sim_is_grid(target);
    for (unsigned place = 0; place < replicas; place++) {
        unsigned next = (place + 1) % replicas;
        uint32_t replica = are_chips ? chip_on_tour(&grid, place) : place;
        places[replica] = place;
        successors[replica] = are_chips ? chip_on_tour(&grid, next) : next;
    }
}

/* Without an axis it is the tour. */
static bool add_axis(struct graph *graph, struct rings *rings, const struct torus_axis *axis) {
    const struct sim_target *target = graph_target(graph);
    unsigned replicas = graph_replicas(graph);
    unsigned length = replicas;
    if (axis)
        length = axis->across == SIM_AXES ? sim_axis_length(target, axis->along) : 4;
    uint32_t *places = graph_allocate(graph, 4 * (size_t)replicas, sizeof *places);
    if (!places)
        return false;
    uint32_t *successors = places + replicas, *places_back = successors + replicas;
    uint32_t *predecessors = places_back + replicas;
    if (!axis)
        find_tour(target, replicas, places, successors);
    for (unsigned replica = 0; replica < replicas; replica++) {
        if (axis)
            place_on_axis(target, *axis, replica, &places[replica], &successors[replica]);
        places_back[replica] = (length - places[replica]) % length;
        predecessors[successors[replica]] = replica;
    }
    struct ring *both = rings->along[rings->axes++];
    both[0] = (struct ring){length, places, successors,
                            graph_pair_replicas(graph, rings->everyone, successors, replicas)};
    both[1] = (struct ring){length, places_back, predecessors,
                            graph_pair_replicas(graph, rings->everyone, predecessors, replicas)};
    return graph_ok(graph);
}

bool rings_find(struct graph *graph, bool uses_torus, struct rings *rings) {
    const struct sim_target *target = graph_target(graph);
    unsigned replicas = graph_replicas(graph);
    uint32_t *everyone = graph_allocate(graph, replicas, sizeof *everyone);
    for (unsigned replica = 0; everyone && replica < replicas; replica++)
        everyone[replica] = replica;
    *rings = (struct rings){.everyone = everyone};
    if (!uses_torus)
        return add_axis(graph, rings, NULL);
    struct torus_axis axes[SIM_AXES];
    for (unsigned axis = 0, count = find_torus_axes(target, axes); axis < count; axis++)
        if (!add_axis(graph, rings, &axes[axis]))
            return false;
    return true;
}
