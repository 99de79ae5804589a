/* The files that a command line names as outputs. */
#pragma once

#include "tools/ipusim/cli.h"

/* If an output is the file or pipe of standard output, leaves that to it alone: what the command
 * prints goes to standard error. */
void cli_yield_standard_output(const struct cli *cli);

/* ipusim_check_outputs, for a command that reads and writes in separate calls. */
ipusim_status cli_check_outputs(const struct cli *cli, const void *const *handles,
                                ipusim_error **error);
