/* The commands for breakpoints and watchpoints. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/ipusim/debug_request.h"

/* What follows a point's location. */
struct qualifiers {
    uint64_t bytes, ignored;
    const char *tiles;
    uint32_t contexts;
    char *const *condition; /* its first word, or null */
};

static bool parse_qualifiers(const struct request *request, struct qualifiers *found) {
    char *const *word = request->words + 1;
    if (request->command->variant != IPUSIM_POINT_BREAK && *word && **word <= '9' &&
        !parse_count(*word++, UINT32_MAX, &found->bytes))
        return false;
    for (; *word && !found->condition; word++) {
        uint64_t worker = 0;
        if (strcmp(*word, "supervisor") == 0) {
            found->contexts |= 1U << IPUSIM_SUPERVISOR;
        } else if (word[1] && strcmp(*word, "if") == 0) {
            found->condition = word + 1;
        } else if (word[1] && strcmp(*word, "on") == 0) {
            found->tiles = *++word;
        } else if (word[1] && strcmp(*word, "after") == 0) {
            if (!parse_count(*++word, UINT32_MAX, &found->ignored))
                return false;
        } else if (word[1] && strcmp(*word, "worker") == 0) {
            if (!parse_count(*++word, MOST_WORKERS - 1, &worker))
                return false;
            found->contexts |= 1U << IPUSIM_WORKER(worker);
        } else {
            return complain_of_usage(request->command);
        }
    }
    return true;
}

static bool set_condition(struct request *request, uint32_t number, char *const *words) {
    char *condition = *words ? join_words(request, words, NULL) : NULL;
    bool ok = (condition || !*words) &&
              succeeded(request, ipusim_debugger_set_condition(request->session->debugger, number,
                                                               condition, &request->error));
    free(condition);
    return ok;
}

static bool qualify(struct request *request, uint32_t number, const struct qualifiers *given) {
    ipusim_debugger *debugger = request->session->debugger;
    return succeeded(request, ipusim_debugger_set_ignored(debugger, number, given->ignored,
                                                          &request->error)) &&
           (!given->contexts ||
            succeeded(request, ipusim_debugger_set_contexts(debugger, number, given->contexts,
                                                            &request->error))) &&
           (!given->condition || set_condition(request, number, given->condition));
}

/* A register, a local variable or a field means something only here and now, and so becomes an
 * address. A name that needs no context stays a name, for each tile to look up. */
static bool pin_location(struct request *request, const char **location, char fixed[16],
                         uint64_t *bytes) {
    ipusim_view here = session_view(request->session, *location), anywhere = here;
    const ipusim_debugger *debugger = request->session->debugger;
    uint32_t address, extent, shared = 0;
    bool is_register = **location == '$';
    anywhere.context = IPUSIM_SUPERVISOR;
    anywhere.frame = 0;
    if (!succeeded(request, ipusim_debugger_locate(debugger, &here, &address, &extent, NULL,
                                                   &request->error)))
        return false;
    ipusim_debugger_locate(debugger, &anywhere, &shared, NULL, NULL, NULL);
    if (is_register || address != shared) {
        snprintf(fixed, 16, "0x%x", address);
        *location = fixed;
        *bytes = *bytes ? *bytes : extent;
    }
    return true;
}

bool run_point(struct request *request) {
    const struct debug_session *session = request->session;
    int32_t kind = request->command->variant;
    const char *location = request->words[0];
    char own_tile[16], fixed[16];
    snprintf(own_tile, sizeof own_tile, "%u", session->tile);
    struct qualifiers given = {.tiles = kind == IPUSIM_POINT_BREAK ? "all" : own_tile};
    uint32_t number;
    if (!parse_qualifiers(request, &given))
        return false;
    bool is_here = given.tiles == own_tile || location[0] == '$';
    if ((is_here && !pin_location(request, &location, fixed, &given.bytes)) ||
        !succeeded(request, ipusim_debugger_add_point(
                                session->debugger, kind,
                                strcmp(given.tiles, "all") == 0 ? NULL : given.tiles, location,
                                (uint32_t)given.bytes, &number, &request->error)))
        return false;
    if (!qualify(request, number, &given)) {
        ipusim_debugger_remove_point(session->debugger, number, NULL);
        return false;
    }
    printf("%s %u at %s\n", kind == IPUSIM_POINT_BREAK ? "breakpoint" : "watchpoint", number,
           location);
    return true;
}

bool run_condition(struct request *request) {
    uint64_t number = 0;
    return parse_count(request->words[0], UINT32_MAX, &number) &&
           set_condition(request, (uint32_t)number, request->words + 1);
}

bool run_ignore(struct request *request) {
    uint64_t number = 0, count = 0;
    return parse_count(request->words[0], UINT32_MAX, &number) &&
           parse_count(request->words[1], UINT32_MAX, &count) &&
           succeeded(request,
                     ipusim_debugger_set_ignored(request->session->debugger, (uint32_t)number,
                                                 count, &request->error));
}

bool run_delete(struct request *request) {
    uint64_t number = 0;
    return parse_count(request->words[0], UINT32_MAX, &number) &&
           succeeded(request, ipusim_debugger_remove_point(request->session->debugger,
                                                           (uint32_t)number, &request->error));
}
