#include "src/ops/collectives/tree_plan.h"

#include <stdlib.h>

#include "sim/pod/topology.h"

enum {
    UNIT = 8,
    MOST_LINKS = 8 * TREES_MOST_CHIPS,
    MOST_PIECES = 256,
    NO_PIECE = MOST_PIECES,
    /* For estimates: starting a step's vertices, and combining one unit. */
    LAUNCH_CYCLES = 300,
    CYCLES_PER_UNIT = 4,
    MOVE_WEIGHT = 16
};

typedef uint32_t chip_set;

struct piece {
    chip_set holders;   /* of partial results; or once it is reduced, of the finished piece */
    chip_set receivers; /* in this step */
    unsigned moves;
    bool is_reduced;
};

/* One way to plan. A link takes the piece with the least of its number times `eagerness` plus its
 * moves times MOVE_WEIGHT. Eager plans finish pieces one after another, so that reducing and
 * spreading overlap; the others keep pieces abreast, so that all end together. */
struct tactic {
    unsigned pieces, pieces_a_step, eagerness;
};

struct planner {
    const struct sim_target *target;
    struct tree_load load;
    unsigned chips, link_count;
    struct sim_link links[MOST_LINKS];
    chip_set neighbours[TREES_MOST_CHIPS];
    struct tactic tactic;
    struct piece pieces[MOST_PIECES];
    struct tree_plan trial;
};

bool trees_suit(const struct sim_target *target) {
    return sim_pod_chips(target) <= TREES_MOST_CHIPS && !target->wiring.switches &&
           2 * sim_cable_count(target) <= MOST_LINKS;
}

static double step_cycles(const struct sim_target *target, uint64_t bytes_on_link) {
    return (double)(target->sync_external + LAUNCH_CYCLES +
                    sim_cycles_of_ns(target, target->link_latency_ns) +
                    sim_cycles_on_link(target, 0, bytes_on_link));
}

/* Where there is no cycle, the way back passes every link a second time. */
double tour_cycles(const struct sim_target *target, struct tree_load load) {
    uint64_t chips = sim_pod_chips(target), passes = sim_cable_count(target) < chips ? 2 : 1;
    uint64_t bytes = passes * load.tiles * load.units * UNIT / (2 * chips);
    return (double)(2 * (chips - 1)) * step_cycles(target, bytes) +
           (double)(2 * CYCLES_PER_UNIT * load.units);
}

static bool is_connected(const struct planner *planner, chip_set chips) {
    chip_set reached = chips & -chips;
    for (chip_set unvisited = reached; unvisited;) {
        chip_set found = planner->neighbours[__builtin_ctz(unvisited)] & chips & ~reached;
        reached |= found;
        unvisited = (unvisited & (unvisited - 1)) | found;
    }
    return reached == chips;
}

static bool can_move(const struct planner *planner, const struct piece *piece,
                     struct sim_link link) {
    chip_set from = 1U << link.from, to = 1U << link.to;
    if (!(piece->holders & from) || piece->receivers & (from | to))
        return false;
    if (piece->is_reduced)
        return !(piece->holders & to);
    return piece->holders & to && is_connected(planner, piece->holders & ~from);
}

static unsigned choose_piece(const struct planner *planner, struct sim_link link) {
    unsigned best = NO_PIECE, least = UINT32_MAX;
    for (unsigned at = 0; at < planner->tactic.pieces && at * planner->tactic.eagerness < least;
         at++) {
        unsigned rank = at * planner->tactic.eagerness + planner->pieces[at].moves * MOVE_WEIGHT;
        if (rank < least && can_move(planner, &planner->pieces[at], link)) {
            best = at;
            least = rank;
        }
    }
    return best;
}

/* The planner has reserved room for every move. */
static void move(struct planner *planner, uint32_t step, unsigned number, struct sim_link link) {
    struct piece *piece = &planner->pieces[number];
    planner->trial.moves.items[planner->trial.moves.count++] =
        (struct tree_move){step, number, (uint8_t)link.from, (uint8_t)link.to, !piece->is_reduced};
    piece->moves++;
    piece->receivers |= 1U << link.to;
    if (!piece->is_reduced)
        piece->holders &= ~(1U << link.from);
}

static void end_step(struct planner *planner) {
    for (struct piece *piece = planner->pieces; piece < planner->pieces + planner->tactic.pieces;
         piece++) {
        piece->holders |= piece->receivers;
        piece->receivers = 0;
        piece->is_reduced |= !(piece->holders & (piece->holders - 1));
    }
}

static void plan_step(struct planner *planner, uint32_t step) {
    struct tree_plan *trial = &planner->trial;
    unsigned busiest = 0;
    for (unsigned round = 0; round < planner->tactic.pieces_a_step; round++) {
        unsigned busy_links = 0;
        for (unsigned nth = 0; nth < planner->link_count; nth++) {
            struct sim_link link = planner->links[(nth + 7 * (step + round)) % planner->link_count];
            unsigned piece = choose_piece(planner, link);
            if (piece != NO_PIECE) {
                move(planner, step, piece, link);
                busy_links++;
            }
        }
        busiest += busy_links != 0;
        if (busy_links < planner->link_count) /* a longer step would leave links idle */
            break;
    }
    uint64_t piece_bytes = trial->piece_units * UNIT * planner->load.tiles;
    trial->cycles +=
        step_cycles(planner->target, busiest * piece_bytes) +
        (double)(max_u64(planner->target->workers, busiest) * trial->piece_units * CYCLES_PER_UNIT);
    end_step(planner);
}

static bool try_tactic(struct planner *planner, struct tactic tactic, struct tree_plan *best) {
    struct tree_plan *trial = &planner->trial;
    trial->piece_units = divide_up(planner->load.units, tactic.pieces);
    tactic.pieces = (unsigned)divide_up(planner->load.units, trial->piece_units);
    size_t moves = 2 * (size_t)(planner->chips - 1) * tactic.pieces;
    if (!ARRAY_RESERVE(trial->moves, moves))
        return false;
    planner->tactic = tactic;
    trial->moves.count = 0;
    trial->cycles = (double)(CYCLES_PER_UNIT * planner->load.units);
    for (unsigned at = 0; at < tactic.pieces; at++)
        planner->pieces[at] = (struct piece){.holders = UINT32_MAX >> (32 - planner->chips)};
    for (uint32_t step = 0; trial->moves.count < moves; step++)
        plan_step(planner, step);
    if (!best->moves.count || trial->cycles < best->cycles) {
        struct tree_plan worse = *best;
        *best = *trial;
        *trial = worse;
    }
    return true;
}

static void list_links(struct planner *planner) {
    for (uint32_t number = 0; number < sim_link_count(planner->target); number++) {
        struct sim_link link = sim_link_of(planner->target, number);
        if (link.to != SIM_NO_CHIP) {
            planner->links[planner->link_count++] = link;
            planner->neighbours[link.from] |= 1U << link.to;
        }
    }
}

bool trees_plan(const struct sim_target *target, struct tree_load load, struct tree_plan *plan) {
    static const unsigned piece_counts[] = {64, 128, MOST_PIECES};
    static const unsigned step_sizes[] = {2, 4, 8, 16}, eagernesses[] = {1, 2, 3, 4, 6, 8, 16};
    struct planner *planner = calloc(1, sizeof *planner);
    if (!planner)
        return false;
    planner->target = target;
    planner->load = load;
    planner->chips = sim_pod_chips(target);
    list_links(planner);
    bool ok = true;
    for (size_t count = 0; count < COUNT_OF(piece_counts); count++)
        for (size_t size = 0; size < COUNT_OF(step_sizes); size++)
            for (size_t eager = 0; ok && eager < COUNT_OF(eagernesses); eager++)
                ok = try_tactic(
                    planner,
                    (struct tactic){piece_counts[count], step_sizes[size], eagernesses[eager]},
                    plan);
    free(planner->trial.moves.items);
    free(planner);
    return ok;
}
