#include "src/support/float_state.h"

#include <fenv.h>

/* One is enough for a thread: a callback that calls the library has left it first. */
static _Thread_local struct {
    fenv_t hosts;
    bool is_set_aside;
} state;

bool float_state_enter(void) {
    if (state.is_set_aside)
        return false;
    fegetenv(&state.hosts);
    fesetenv(FE_DFL_ENV);
    state.is_set_aside = true;
    return true;
}

bool float_state_leave(void) {
    if (!state.is_set_aside)
        return false;
    fesetenv(&state.hosts);
    state.is_set_aside = false;
    return true;
}
