/* The options of the subcommands that read assembly. */
#pragma once

#include "ipusim/toolchain.h"
#include "tools/ipusim/options.h"

extern const struct cli_option cli_source_options[]; /* --target, --set, -I, -D */

/* Gives an exit status. Call cli_free_source_options whatever it is. */
int cli_read_source_options(const struct cli *cli, ipusim_source_options *options);
void cli_free_source_options(ipusim_source_options *options);
