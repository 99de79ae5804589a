/* What activity costs in energy, and what a target's parts cost in area (docs/research.md). */
#pragma once

#include <jansson.h>

#include "src/support/error.h"

enum energy_cost {
    COST_SUPERVISOR_INSTRUCTION,
    COST_MAIN_INSTRUCTION,
    COST_AUX_INSTRUCTION,
    COST_AMP_INSTRUCTION,
    COST_FLOP,
    COST_SRAM_LOAD,
    COST_SRAM_STORE,
    COST_EXCHANGE_BYTE,
    COST_EXCHANGE_BYTE_MM,
    COST_LINK_BYTE,
    COST_HOST_BYTE,
    COST_BUSY_CYCLE,
    COST_IDLE_CYCLE,
    COST_LEAKAGE,
    ENERGY_COSTS
};

enum area_cost { AREA_SRAM, AREA_CORE, AREA_WORKER, AREA_AMP, AREA_LANE, AREA_UNCORE, AREA_COSTS };

struct cost_kind {
    const char *key;  /* in a table */
    const char *part; /* in a report */
    double standard;
};

extern const struct cost_kind energy_kinds[ENERGY_COSTS], area_kinds[AREA_COSTS];

struct costs {
    char name[64];
    bool is_default;
    double picojoules[ENERGY_COSTS];
    double square_mm[AREA_COSTS];
};

/* A null path gives the default table. A file need only list what differs from that. */
bool costs_open(const char *path, struct costs *costs, struct error *error);

/* The result is itself a table. Null without memory. */
json_t *costs_json(const struct costs *costs);

/* What a chip's area depends on. */
struct chip_design {
    uint64_t tiles, memory_bytes, workers, amp_turns, lane_bytes;
};

/* Gives one chip's square millimetres, and those of its parts. */
double costs_chip_area(const struct costs *costs, struct chip_design design,
                       double parts[AREA_COSTS]);
