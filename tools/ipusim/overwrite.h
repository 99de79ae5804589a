/* Keeps a slip on the command line from costing the user a file. */
#pragma once

#include "tools/ipusim/cli.h"

/* Refuses an output that is also an input, or another output. */
int cli_check_overwrites(const struct cli *cli);
