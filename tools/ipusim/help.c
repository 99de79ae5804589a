#include <string.h>

#include "tools/ipusim/cli.h"
#include "tools/ipusim/manual/manual.h"

static int print_format(const struct cli *cli, const char *format) {
    if (strcmp(format, "man") == 0)
        manual_print_man_page();
    else if (strcmp(format, "bash") == 0)
        manual_print_bash_completion();
    else if (strcmp(format, "zsh") == 0)
        manual_print_zsh_completion();
    else
        return cli_refuse(cli, "--format is 'man', 'bash' or 'zsh', not '%s'", format);
    return EXIT_OK;
}

static int help(const struct cli *cli) {
    const char *name = cli_value(cli, NULL), *format = cli_value(cli, "--format");
    if (name && format)
        return cli_refuse(cli, "--format covers every command, so it takes no COMMAND");
    if (format)
        return print_format(cli, format);
    if (!name) {
        cli_print_usage(stdout);
        return EXIT_OK;
    }
    const struct cli_command *command = cli_find_command(name);
    if (command)
        cli_print_help(command);
    return command ? EXIT_OK : EXIT_REFUSED;
}

static const struct cli_option options[] = {
    {"--format", "man|bash|zsh", "print the man page, or a shell's completions", false},
    {0},
};

const struct cli_command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "List the commands, or the options of one",
    .example = "ipusim help run",
    .most_operands = 1,
    .options = options,
    .run = help,
};
