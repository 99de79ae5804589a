/* What the command finds in libipusim-mpi.so. MPI is kept in a module of its own, so that a plain
 * run does not spend time loading it. */
#pragma once

#include <stdbool.h>

#include "ipusim/run.h"

struct mpi_module {
    /* A wait gives up soon after `is_interrupted` turns true: mpirun signals the ranks when it has
     * lost one of them. */
    bool (*start)(ipusim_ranks *ranks, bool (*is_interrupted)(void));
    /* False if a transfer has failed; the process must then exit with a failure. */
    bool (*stop)(void);
};

#define MPI_MODULE_FILE "libipusim-mpi.so"
#define MPI_MODULE_SYMBOL "ipusim_mpi_module"
