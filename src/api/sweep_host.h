/* A point of a sweep whose program runs on the host and is built with our Poplar-compatible SDK. It
 * builds and compiles its graph for the target that its environment names. */
#pragma once

#include "src/analysis/sweep.h"

/* Whether the file is an executable or a script of the host's, rather than code for tiles. */
bool sweep_is_host_program(const char *path);

/* Has the program write its trace to that path. If it fails, sets the point's status. */
bool sweep_run_on_host(const struct sweep *sweep, const struct sweep_variant *variant,
                       const char *trace, struct sweep_point *point, struct error *error);
