#include "tools/ipusim/options.h"

static int describe(const struct cli *cli, const ipusim_target *target) {
    ipusim_text *text = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_target_describe(target, cli_has(cli, "--json"), &text, &error);
    cli_print(text);
    return cli_finish(status, error);
}

static int run(const struct cli *cli) {
    const char *name = cli_value(cli, NULL);
    if (name && cli_has(cli, "--target"))
        return cli_refuse(cli, "the target is given twice");
    if (!name && !cli_has(cli, "--target") && !cli_has(cli, "--set"))
        return describe(cli, NULL);
    ipusim_target *target = NULL;
    int status = name ? cli_open_named_target(cli, name, &target) : cli_open_target(cli, &target);
    if (status == EXIT_OK)
        status = describe(cli, target);
    ipusim_release(target);
    return status;
}

static const struct cli_option options[] = {
    {"--json", NULL, "print JSON; that of one target is a target file", false},
    {0},
};

const struct cli_command targets_command = {
    .name = "targets",
    .operands = "[NAME|FILE]",
    .summary = "List the targets, or the parameters of one",
    .example = "ipusim targets bow --set sync.internal=150",
    .most_operands = 1,
    .options = options,
    .shared_options = cli_target_options,
    .run = run,
};
