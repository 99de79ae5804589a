/* The library computes in the default floating-point state, whatever rounding mode, flushing or
 * traps its host has chosen, and hands the host's state back, flags included.
 *
 * No public function need think of this: tools/build/gen_entries.py puts each between
 * float_state_enter and float_state_leave. Only a call of the host's code does:
 *
 *     bool was_inside = float_state_leave();
 *     callback(user);
 *     float_state_return(was_inside);
 */
#pragma once

#include <stdbool.h>

/* Sets this thread's state aside, unless that has been done, and says whether it did so now. */
bool float_state_enter(void);
/* Puts the host's state back, if it was set aside, and says whether it was. */
bool float_state_leave(void);

static inline void float_state_return(bool was_inside) {
    if (was_inside)
        float_state_enter();
}
