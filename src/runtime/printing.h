/* What tiles print. Each context's characters gather into lines, and the lines come out in the
 * order of the cycles in which they ended, and then of their tiles. */
#pragma once

#include "src/runtime/machine.h"

struct printed_line {
    uint64_t cycle;
    uint32_t tile, context;
    uint64_t text; /* its offset in the printer's `texts` */
};

struct open_line {
    struct buffer text;
    uint64_t cycle; /* of its last character */
};

/* Starts as {0}. */
struct printer {
    struct open_line **open; /* for each of the executable's tiles: null, or one for each context */
    size_t tile_count;
    ARRAY(struct printed_line) lines; /* ended, and not yet given out */
    struct buffer texts;
};

/* Whether any of the code has the instruction that prints. */
bool executable_may_print(const ipusim_executable *executable);

/* Takes what this process's tiles have printed. At the end of a run, open lines end too. */
bool printer_collect(struct printer *printer, const ipusim_executable *executable,
                     const struct machine *machine, bool run_has_ended, struct error *error);
/* Every rank calls it, and the first gains the others' lines. */
bool printer_gather(struct printer *printer, struct ranks *ranks, struct error *error);
/* Gives out the lines that ended before `cycle`. */
void printer_release(struct printer *printer, uint64_t cycle,
                     void (*print)(void *user, const char *text), void *user);
/* Leaves it as it started. */
void printer_clear(struct printer *printer);
