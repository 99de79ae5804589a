/* The part of a tile, besides its memory, that running ahead can change. */
#pragma once

#include <string.h>

#include "isa/csr.h"
#include "sim/tile.h"

/* The only CSRs that the supervisor may write while it runs ahead. */
static inline bool checkpoint_holds_csr(unsigned csr) {
    return csr == CSR_CCCSLOAD || csr == CSR_FP_ICTL;
}

static inline void checkpoint_copy(struct sim_tile *to, const struct sim_tile *from) {
    memcpy(to, from, offsetof(struct sim_tile, weights));
    memcpy(to->workers, from->workers, from->target->workers * sizeof *to->workers);
    to->plain_csrs[CSR_CCCSLOAD] = from->plain_csrs[CSR_CCCSLOAD];
    to->plain_csrs[CSR_FP_ICTL] = from->plain_csrs[CSR_FP_ICTL];
    to->plain_csrs[CSR_DBG_DATA] = from->plain_csrs[CSR_DBG_DATA];
    to->spans.count = from->spans.count;
    for (unsigned kind = 0; kind < SIM_NOTE_KINDS; kind++)
        to->notes[kind].count = from->notes[kind].count;
}

/* A checkpoint is of a tile that has not faulted. */
static inline void checkpoint_restore(struct sim_tile *tile, const struct sim_tile *checkpoint) {
    checkpoint_copy(tile, checkpoint);
    tile->fault = (struct sim_fault){0};
}
