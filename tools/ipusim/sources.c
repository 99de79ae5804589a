#include "tools/ipusim/sources.h"

#include <stdlib.h>

const struct cli_option cli_source_options[] = {
    {"--target", "NAME|FILE", "the target, which decides the instruction set (default: gc200)",
     false},
    {"--set", "KEY=VALUE", "change a parameter of the target", true},
    {"-I", "DIR", "search this folder for included files", true},
    {"-D", "NAME[=VALUE]", "define a preprocessor macro, or in a .s file a symbol", true},
    {0}};

int cli_read_source_options(const struct cli *cli, ipusim_source_options *options) {
    *options = (ipusim_source_options){.size = sizeof *options,
                                       .defines = cli_values(cli, "-D"),
                                       .include_folders = cli_values(cli, "-I")};
    if (!options->defines || !options->include_folders)
        return cli_finish(IPUSIM_NO_MEMORY, NULL);
    ipusim_target *target = NULL;
    int status = cli_open_target(cli, &target);
    options->target = target;
    return status;
}

void cli_free_source_options(ipusim_source_options *options) {
    free((void *)options->defines);
    free((void *)options->include_folders);
    free((void *)options->compiler_flags);
    ipusim_release((void *)options->target);
}
