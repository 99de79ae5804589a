/* Options that several subcommands share: the target, and how a program is loaded and run. */
#pragma once

#include "ipusim/engine.h"
#include "ipusim/target.h"
#include "tools/ipusim/cli.h"

/* For cli_command.shared_options. Each list includes the one before it. */
extern const struct cli_option cli_target_options[];  /* --target, --set */
extern const struct cli_option cli_program_options[]; /* --in, -D, -I, --half, --jobs, --engine,
                                                         --max-cycles */

/* Every value of an option, ending with null. The caller frees the list; null without memory. */
const char **cli_values(const struct cli *cli, const char *option);

/* These give an exit status, and have complained unless it is EXIT_OK. */
int cli_open_target(const struct cli *cli, ipusim_target **target);
int cli_open_named_target(const struct cli *cli, const char *name, ipusim_target **target);
/* Loads the first operand. */
int cli_load_executable(const struct cli *cli, ipusim_executable **executable);
int cli_run_options(const struct cli *cli, ipusim_run_options *options);

/* Opens the file of each --out. */
int cli_save_outputs(const struct cli *cli, ipusim_engine *engine);

/* Fills the options from the command line; cli_free_load_options frees their lists. */
int cli_load_options(const struct cli *cli, ipusim_load_options *options);
void cli_free_load_options(ipusim_load_options *options);

/* Makes SIGINT and SIGTERM cancel the engine's run. With null they wait for the next one. */
void cli_cancel_on_interrupt(ipusim_engine *engine);
bool cli_is_interrupted(void);
