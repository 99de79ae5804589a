/* A thread's translations of worker code. One serves every tile that has the same words at the same
 * addresses. */
#pragma once

#include "sim/fast/back_end.h"

/* Starts as zeros, but for the back end and its frame. */
struct translations {
    const struct back_end *back_end;
    struct frame *frame;
    struct unit *units;
    uint64_t window; /* counts them */
    bool is_broken;  /* no translation may run any more */
    struct entry *entries[SIM_REGION0_BYTES / 4];
};

/* Frees every unit. */
void translations_forget(struct translations *translations);

/* The entry for the worker's PC, which must be executable; made now if `may_translate`. Null if
 * there is none. */
const struct entry *translations_find(struct translations *translations,
                                      struct sim_stepper *stepper, bool may_translate);
