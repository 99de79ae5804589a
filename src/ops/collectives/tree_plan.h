/* Plans an all-reduce that keeps every link of any small network busy. The data is cut into pieces.
 * Each piece is reduced towards one chip and then spread from there, along trees of its own that
 * grow step by step from whichever links are free. */
#pragma once

#include "sim/array.h"
#include "sim/target.h"

enum { TREES_MOST_CHIPS = 32 };

struct tree_move {
    uint32_t step, piece;
    uint8_t from, to;
    bool reduces; /* or else it carries the finished piece */
};

struct tree_plan {
    ARRAY(struct tree_move) moves; /* in order of step */
    uint64_t piece_units;          /* the last piece may have fewer */
    double cycles;                 /* by estimate */
};

/* What is reduced: so many units of 8 bytes on each of so many tiles. */
struct tree_load {
    uint64_t tiles, units;
};

/* Whether the chips are few enough, and joined to each other directly. */
bool trees_suit(const struct sim_target *target);

/* The plan starts as {0}; free its moves in any case. False when memory runs out. */
bool trees_plan(const struct sim_target *target, struct tree_load load, struct tree_plan *plan);

/* The same estimate for passing the data both ways round one tour. */
double tour_cycles(const struct sim_target *target, struct tree_load load);
