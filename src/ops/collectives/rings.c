#include "src/ops/collectives/rings.h"

static bool is_torus(const struct sim_target *target) {
    for (unsigned axis = 0; axis < SIM_AXES; axis++)
        if (sim_axis_length(target, axis) > 1 && !sim_axis_is_ring(target, axis))
            return false;
    return true;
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
    bool are_chips = replicas == sim_pod_chips(target);
    for (unsigned place = 0; place < replicas; place++) {
        unsigned next = (place + 1) % replicas;
        uint32_t replica = are_chips ? chip_on_tour(&grid, place) : place;
        places[replica] = place;
        successors[replica] = are_chips ? chip_on_tour(&grid, next) : next;
    }
}

/* The axis SIM_AXES is the tour. */
static bool add_axis(struct graph *graph, struct rings *rings, unsigned axis) {
    const struct sim_target *target = graph_target(graph);
    unsigned replicas = graph_replicas(graph);
    unsigned length = axis < SIM_AXES ? sim_axis_length(target, axis) : replicas;
    uint32_t *places = graph_allocate(graph, 4 * (size_t)replicas, sizeof *places);
    if (!places)
        return false;
    uint32_t *successors = places + replicas, *places_back = successors + replicas;
    uint32_t *predecessors = places_back + replicas;
    if (axis == SIM_AXES)
        find_tour(target, replicas, places, successors);
    for (unsigned replica = 0; replica < replicas; replica++) {
        if (axis < SIM_AXES) {
            places[replica] = sim_coordinate(target, replica, axis);
            successors[replica] = sim_neighbour(target, replica, 2 * axis);
        }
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

bool rings_find(struct graph *graph, struct rings *rings) {
    const struct sim_target *target = graph_target(graph);
    unsigned replicas = graph_replicas(graph);
    uint32_t *everyone = graph_allocate(graph, replicas, sizeof *everyone);
    for (unsigned replica = 0; everyone && replica < replicas; replica++)
        everyone[replica] = replica;
    *rings = (struct rings){.everyone = everyone};
    if (replicas != sim_pod_chips(target) || !is_torus(target))
        return add_axis(graph, rings, SIM_AXES);
    for (unsigned axis = 0; axis < SIM_AXES; axis++)
        if (sim_axis_length(target, axis) > 1 && !add_axis(graph, rings, axis))
            return false;
    return true;
}
