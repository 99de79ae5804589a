/* What translated code and the C around it share while a worker runs. */
#pragma once

#include "isa/pace.h"
#include "sim/chip.h"
#include "sim/fast/timeline.h"

/* What is done before each access, besides touching its granule. */
enum watch {
    WATCH_NOTHING, /* for a worker that has the tile to itself */
    WATCH_MARKS,   /* in the footprint */
    WATCH_TIMES    /* the same, and in the timeline */
};

/* Where a branch to an address goes on in this window, so that translated code need not return to
 * find out. All is zero until the window has looked the address up. */
struct link {
    _Alignas(32) const void *code;
    const void *arrival;    /* the way into its unit from another one, with the registers saved */
    uint32_t unit;          /* its number, unless the target is a split bundle */
    uint32_t split_bundles; /* 1 if it is */
};

struct frame {
    uint64_t worker_bits; /* the worker's bit in the footprint, in every byte */
    uint8_t *memory;      /* where the tile's address 0 would be */
    int64_t turns;        /* left in the window */
    uint64_t tally;       /* see tally_of */
    uint64_t activity;    /* see activity_of */
    sim_parameter_set rules_used;
    uint32_t gets, split_bundles;
    uint32_t extra_turns; /* of multi-turn instructions, since translated code last took them */
    uint32_t multi_turn_stall; /* the same, in all */
    uint32_t scratch[4];
    uint32_t unit; /* the number of the one that ran last */

    struct sim_tile *tile;
    struct sim_worker *worker;
    unsigned worker_id;
    enum watch watch;
    bool must_undo;
    bool is_doubted;          /* a bold loop met an unusual value */
    bool expects_nans;        /* since one did: they cost each result a little more */
    unsigned careful_windows; /* that are left before loops are bold again */
    struct sim_engine_statistics *statistics;
    struct footprint footprint;
    struct timeline timeline;
    struct link links[SIM_REGION0_BYTES / 4];
};

/* Counters packed so that one addition updates them; no field overflows within a window. */
enum { TALLY_BUNDLES_SHIFT = 16, TALLY_FLOP_SHIFT = 32 };

static inline uint64_t tally_of(const struct isa_insn *main, const struct isa_insn *aux) {
    return aux ? 1 | (uint64_t)(main != NULL) << TALLY_BUNDLES_SHIFT |
                     (uint64_t)sim_aux_flop(aux) << TALLY_FLOP_SHIFT
               : 0;
}

/* The same for what only some groups do. A window has at most 2^15 turns. */
enum { ACTIVITY_STORES_SHIFT = 17, ACTIVITY_AMP_SHIFT = 33, ACTIVITY_STALL_SHIFT = 49 };

static inline uint64_t loads_of(const struct isa_insn *main) {
    struct isa_pace_access accesses[3];
    if (main->form->action == ISA_DO_PACE)
        return isa_pace_accesses(main, accesses) - ((main->form->classes & ISA_CLASS_STORE) != 0);
    return main->form->action == ISA_DO_LOAD_DELTA ? 2
                                                   : (main->form->classes & ISA_CLASS_LOAD) != 0;
}

static inline uint64_t activity_of(const struct sim_target *target, const struct isa_insn *main,
                                   const struct isa_insn *aux) {
    bool stores = main && main->form->classes & ISA_CLASS_STORE;
    return (main ? loads_of(main) : 0) | (uint64_t)stores << ACTIVITY_STORES_SHIFT |
           (uint64_t)sim_is_amp(aux) << ACTIVITY_AMP_SHIFT |
           (uint64_t)(sim_unit_turns(target, main, aux) - 1) << ACTIVITY_STALL_SHIFT;
}

/* Translated code lets raised flags pile up. This makes them sticky, or notes that one trapped. */
static inline void frame_settle_flags(struct frame *frame) {
    struct isa_fpu *fpu = &frame->worker->fpu;
    frame->must_undo |= (fpu->raised & fpu->ctl & ISA_FP_FLAGS) != 0;
    fpu->sts |= fpu->raised;
    fpu->raised = 0;
}

/* Why translated code returned. It never has to be precise about a fault: the window is undone and
 * stepped again. */
enum exit_reason {
    EXIT_OUT_OF_TURNS,
    EXIT_LEFT,     /* the next instruction is not in this translation */
    EXIT_BRANCHED, /* the same, by a branch whose target has yet to be checked */
    EXIT_DONE,     /* the worker has exited, with its status in frame.scratch[0] */
    EXIT_FAULT
};
