#include "sim/geometry.h"

#include <stdlib.h>

enum { ROWS = 23, BLOCK_TILES = 2 * ROWS, STAGES_PER_COLUMN = 6 };

/* Logical numbers run up one face of a column, pair by pair, and down the other. */
unsigned sim_physical_tile(unsigned logical) {
    unsigned block = logical / BLOCK_TILES;
    unsigned pair = logical % BLOCK_TILES / 2;
    unsigned row = block % 2 ? ROWS - 1 - pair : pair;
    return 64 * row + 4 * (block / 2) + 2 * (logical % 2) + block % 2;
}

unsigned sim_logical_tile(unsigned physical) {
    unsigned block = 2 * ((physical >> 2) & 15) + (physical & 1);
    unsigned row = physical >> 6;
    unsigned pair = block % 2 ? ROWS - 1 - row : row;
    return block * BLOCK_TILES + 2 * pair + ((physical >> 1) & 1);
}

struct sim_place sim_place_of(unsigned physical) {
    unsigned column = (physical >> 2) & 15;
    unsigned side = column >> 3;
    return (struct sim_place){.row = physical >> 6,
                              .side = side,
                              .column = side ? 15 - column : column,
                              .east = (physical & 1) ^ side,
                              .member = (physical >> 1) & 1};
}

struct sim_route sim_route_between(unsigned sender, unsigned receiver) {
    struct sim_place from = sim_place_of(sender);
    struct sim_place to = sim_place_of(receiver);
    int entry = (int)(STAGES_PER_COLUMN * (from.column + from.east));
    int tap = (int)(STAGES_PER_COLUMN * to.column + (to.east ? 5 - to.member : 1 + to.member));
    int rows = (int)from.row - (int)to.row;
    int columns = (int)from.column - (int)to.column;
    int offset = from.side && !to.side ? -14 : -30;
    return (struct sim_route){.delay = abs(tap - entry) + 2 * rows + (to.side ? 3 : 5) * columns +
                                       offset,
                              .direction = tap > entry ? SIM_SEND_EAST : SIM_SEND_WEST};
}
