/* The code that one unit translates: what can be reached from its seeds, wherever that lies. */
#pragma once

#include "sim/fast/back_end.h"
#include "sim/fast/x86/loop.h"

enum { MOST_PLACES = 4096 };

struct place {
    struct group group;
    uint32_t pc;
    uint8_t bytes; /* 0 if no translated group starts here */
    bool starts_block;
    size_t label;
    struct group *body; /* of the rpt that starts here */
    struct loop *loop;
};

struct jump {
    size_t site;
    uint32_t target;
};

/* Starts as zeros, and serves one translation after another. */
struct region {
    struct emitter *emitter;
    const struct sim_tile *tile;
    struct sim_stepper *stepper;
    struct unit *unit;
    size_t place_count;
    size_t size;          /* in groups, with more for those that are translated several times */
    struct place resumed; /* stands for the rpt whose body the worker is already in */
    unsigned m_uses[16];
    bool calls_handlers;
    ARRAY(struct jump) jumps;
    uint16_t numbers[SIM_REGION0_BYTES / 4]; /* by word: 0, or 1 + the index of its place */
    struct place *sorted[MOST_PLACES];       /* by address */
    struct place places[MOST_PLACES];        /* in the order that they were found */
};

bool region_can_start(const struct sim_tile *tile, struct sim_stepper *stepper,
                      const struct sim_worker *worker);

/* Finds the places, translates their proven loops, and gives the unit its words. The first four
 * members have been set. */
void region_explore(struct region *region, const struct sim_worker *worker);
void region_clear(struct region *region);

/* Null unless a translated group starts there. */
static inline struct place *region_place(struct region *region, uint32_t pc) {
    unsigned number = sim_is_executable(pc) ? region->numbers[(pc - SIM_MEMORY_BASE) / 4] : 0;
    return number && region->places[number - 1].bytes ? &region->places[number - 1] : NULL;
}

static inline bool is_multi_turn(const struct isa_insn *aux) {
    return aux && sim_aux_turns_rule(aux->form->op) != SIM_PARAMETER_COUNT;
}

static inline bool is_action(const struct group *group, enum isa_action action) {
    return group->main.form && group->main.form->action == action;
}

static inline uint32_t body_bytes(const struct group *rpt) { return 8 * (rpt->main.j + 1U); }

static inline bool is_conditional(const struct isa_insn *branch) {
    enum isa_op op = branch->form->op;
    return op != ISA_OP_BR && op != ISA_OP_BRI && op != ISA_OP_CALL;
}
