/* A thread's translations of worker code. One serves every tile that has the same words at the same
 * addresses. */
#pragma once

#include "sim/fast/x86/loop.h"

/* Code that is reachable from one place, with an entry at each of its blocks. */
struct unit {
    struct unit *next;
    enum exit_reason (*enter)(struct frame *frame, const void *entry);
    uint32_t first, end; /* the addresses of `words` */
    uint32_t *words;
    uint32_t code_elements;
    uint64_t matched_in; /* the latest window whose tile held these words */
    ARRAY(struct entry) entries;
    ARRAY(struct loop *) loops;
};

struct entry {
    struct entry *next; /* at the same pc */
    struct unit *unit;
    uint32_t pc;
    uint32_t repeat_end; /* for the top of a body of rpt; otherwise 0 */
    const void *code;
};

/* Whether the group at the worker's PC, or the body that it is in, has a translation. */
bool can_translate(const struct sim_tile *tile, struct sim_stepper *stepper,
                   const struct sim_worker *worker);

/* Fills the unit with the code reachable from there. False if memory ran out. */
bool translate_unit(struct emitter *emitter, const struct sim_tile *tile,
                    struct sim_stepper *stepper, const struct sim_worker *worker,
                    struct unit *unit);

struct translations {
    struct emitter emitter;
    size_t thunks_end;
    struct unit *units;
    uint64_t window; /* counts them */
    bool is_broken;  /* the system no longer makes memory executable */
    struct entry *entries[SIM_REGION0_BYTES / 4];
};

/* The struct starts zeroed. */
bool translations_init(struct translations *translations, const struct sim_target *target,
                       enum sim_host_isa host_isa);
void translations_forget(struct translations *translations);
void translations_free(struct translations *translations);

/* The entry for the worker's PC, which must be executable; made now if `may_translate`. Null if
 * there is none. */
const struct entry *translations_find(struct translations *translations, const struct frame *frame,
                                      struct sim_stepper *stepper, bool may_translate);
