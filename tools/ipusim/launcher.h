/* `ipusim run` as one of the processes of mpirun. Only the first of them speaks. */
#pragma once

#include <stdio.h>

#include "tools/ipusim/mpi_module.h"

struct launch {
    const struct mpi_module *module; /* null for a plain run, and the rest does nothing */
    ipusim_ranks ranks;
    FILE *unsaid; /* what this rank would have printed */
    int real_stderr;
};

/* Each takes or gives an exit status. */
int launch_join(struct launch *launch);
/* Every rank calls it once, before the run. It fails on all if one has; the lowest says why. */
int launch_agree(struct launch *launch, int exit_status);
int launch_leave(struct launch *launch, int exit_status);
