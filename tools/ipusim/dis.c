#include "tools/ipusim/sources.h"

static int disassemble(const struct cli *cli) {
    ipusim_source_options options;
    int exit_status = cli_read_source_options(cli, &options);
    if (exit_status == EXIT_OK) {
        ipusim_text *listing = NULL;
        ipusim_error *error = NULL;
        options.flags = cli_has(cli, "--source") ? IPUSIM_SHOW_SOURCE : 0;
        ipusim_status status = ipusim_disassemble(cli_value(cli, NULL), &options, &listing, &error);
        if (status == IPUSIM_OK)
            cli_print(listing);
        exit_status = cli_finish(status, error);
    }
    cli_free_source_options(&options);
    return exit_status;
}

const struct cli_command dis_command = {
    .name = "dis",
    .operands = "FILE",
    .summary = "Disassemble an object, an ELF executable or a source",
    .details =
        "The output assembles to the same bytes. Each line's comment gives its address, its\n"
        "words and the source line that it came from.",
    .example = "ipusim dis kernel.o --source",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const struct cli_option[]){
            {"--source", NULL, "show the text of the source lines too", false}, {0}},
    .shared_options = cli_source_options,
    .run = disassemble};
