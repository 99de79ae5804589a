#include <stdio.h>

#include "tools/ipusim/sources.h"

static int assemble(const struct cli *cli) {
    if (!cli_has(cli, "-o"))
        return cli_refuse(cli, "name the output with -o FILE.o");
    ipusim_source_options options;
    int exit_status = cli_read_source_options(cli, &options);
    if (exit_status == EXIT_OK) {
        ipusim_text *warnings = NULL;
        ipusim_error *error = NULL;
        ipusim_status status = ipusim_assemble(cli_value(cli, NULL), cli_value(cli, "-o"), &options,
                                               &warnings, &error);
        if (warnings)
            fputs(ipusim_text_data(warnings), stderr);
        ipusim_release(warnings);
        exit_status = cli_finish(status, error);
    }
    cli_free_source_options(&options);
    return exit_status;
}

const struct cli_command as_command = {
    .name = "as",
    .operands = "FILE",
    .summary = "Assemble a tile program into an ELF object",
    .details = "Every file but FILE.s goes through the C preprocessor first.",
    .example = "ipusim as kernel.S -o kernel.o -D ROWS=8",
    .least_operands = 1,
    .most_operands = 1,
    .options = (const struct cli_option[]){{"-o", "FILE.o", "the object to write", false}, {0}},
    .shared_options = cli_source_options,
    .run = assemble};
