#include "ipusim/inspect.h"

#include "tools/ipusim/options.h"

static int run(const struct cli *cli) {
    uint64_t tile = 0;
    if (!cli_number(cli, "--tile", 0, UINT32_MAX, &tile))
        return EXIT_REFUSED;
    ipusim_load_options load = {0};
    int exit_status = cli_load_options(cli, &load);
    if (exit_status == EXIT_OK) {
        ipusim_inspect_options options = {.size = sizeof options,
                                          .flags =
                                              (cli_has(cli, "--json") ? IPUSIM_INSPECT_JSON : 0) |
                                              (cli_has(cli, "--tile") ? IPUSIM_INSPECT_TILE : 0),
                                          .tile = (uint32_t)tile,
                                          .load = &load};
        ipusim_text *text = NULL;
        ipusim_error *error = NULL;
        ipusim_status status = ipusim_inspect(cli_value(cli, NULL), &options, &text, &error);
        cli_print(text);
        exit_status = cli_finish(status, error);
    }
    cli_free_load_options(&load);
    return exit_status;
}

static const struct cli_option options[] = {
    {"--tile", "N", "list this tile's symbols (default: the first tile's)", false},
    {"--json", NULL, "print JSON", false},
    {"--in", "NAME=FILE", "give a model's input, which fixes its shapes", true},
    {"--half", NULL, "say whether a model fits in half", false},
    {"-D", "NAME[=VALUE]", "define a macro for assembly", true},
    {"-I", "DIR", "look for included files here", true},
    {0},
};

const struct cli_command inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "Say what a file holds: vertices, streams, symbols, memory",
    .details = "FILE is a .gp file, an ELF object, or anything that `ipusim run` takes.",
    .example = "ipusim inspect codelets.gp",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .shared_options = cli_target_options,
    .run = run,
};
