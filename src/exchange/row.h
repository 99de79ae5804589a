/* Turns placed deliveries into instructions. */
#pragma once

#include "src/exchange/plan.h"

/* Fills the schedule's rows. Addresses are taken modulo WINDOW_BYTES. Free the schedule even after
 * a failure. */
bool rows_encode(const struct sim_target *target, const struct plan *plan,
                 const delivery_list *list, struct exchange_schedule *schedule,
                 struct error *error);

/* Takes `code`, which holds the rows one after another, and points the rows at their words. */
bool rows_adopt(struct exchange_schedule *schedule, struct code *code, struct error *error);
