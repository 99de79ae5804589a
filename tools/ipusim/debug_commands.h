/* The commands of the debugger's prompt. */
#pragma once

#include "ipusim/debug.h"
#include "tools/ipusim/cli.h"

struct debug_session {
    ipusim_debugger *debugger;
    uint32_t tile, context, frame; /* that commands refer to */
    bool has_quit;
    int failure; /* the exit status of a run that failed, until the session goes back */
};

/* Carries out one line. Gives false after complaining about it. */
bool debug_execute(struct debug_session *session, const char *line);
/* The names of the commands, from index 0 until null. */
const char *debug_command_name(size_t index);
/* Whether an empty line at the prompt should do this line again. */
bool debug_repeats(const char *line);
