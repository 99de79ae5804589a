/* Schedules the exchanges of steps, several at once where they are large. Each depends only on its
 * own transfers, so the rows are the same on any number of threads. */
#pragma once

#include "src/exchange/pod_exchange.h"
#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

enum { SCHEDULES_AHEAD = 16 };

/* Starts as zeros, but for the layout and the steps. */
struct schedules {
    const struct layout *layout;
    const struct lowered_programs *lowered;
    size_t next, count;
    struct schedule {
        const struct lowered_step *step;
        struct pod_exchange exchange;
        struct error error;
    } ready[SCHEDULES_AHEAD];
};

/* For each step that has transfers, in order. The caller frees the exchange. */
bool schedules_take(struct schedules *schedules, const struct lowered_step *step,
                    struct pod_exchange *exchange, struct error *error);
void schedules_free(struct schedules *schedules);
