/* What the subcommands of ipusim share: their description, option parsing and exit statuses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "ipusim/base.h"

enum { EXIT_OK = 0, EXIT_PROGRAM_FAILED = 1, EXIT_REFUSED = 2, EXIT_OUR_FAULT = 3 };

struct cli_option {
    const char *name;  /* "--target" or "-o"; null ends a list */
    const char *value; /* such as "FILE"; null for a switch */
    const char *help;
    bool repeats;
};

struct cli_argument {
    const char *option; /* null for an operand */
    const char *value;
};

struct cli {
    const struct cli_command *command;
    struct cli_argument *arguments; /* in the order given */
    size_t count;
};

/* Each subcommand's file defines `const struct cli_command NAME_command`. */
struct cli_command {
    const char *name;
    const char *operands; /* such as "TRACE TRACE" */
    const char *summary;
    const char *details; /* more lines for --help; may be null */
    const char *example;
    unsigned least_operands, most_operands;
    const struct cli_option *options;
    const struct cli_option
        *shared_options; /* a list that other subcommands use too; may be null */
    /* May be null. It sees each option first, adds at most two arguments for each word that it
     * takes, and gives their number. */
    size_t (*take_words)(struct cli *cli, char **words);
    int (*run)(const struct cli *cli);
};

/* Ends with null. */
extern const struct cli_command *const cli_commands[];

/* Complains and gives null if there is none of that name. */
const struct cli_command *cli_find_command(const char *name);

/* The command's own options and then its shared ones; null past the end. */
const struct cli_option *cli_option_at(const struct cli_command *command, size_t index);

void cli_print_usage(FILE *stream);
void cli_print_help(const struct cli_command *command);

int cli_run(const struct cli_command *command, int argc, char **argv);

/* Whether it is a use of the option, or an operand when `option` is null. */
bool cli_argument_is(const struct cli_argument *argument, const char *option);

/* The value of an option's nth use (of the nth operand when `option` is null), or null. */
const char *cli_nth(const struct cli *cli, const char *option, size_t n);

static inline const char *cli_value(const struct cli *cli, const char *option) {
    return cli_nth(cli, option, 0);
}
static inline bool cli_has(const struct cli *cli, const char *option) {
    return cli_nth(cli, option, 0) != NULL;
}

/* Leaves *number alone if the option is absent; complains and gives false if it is bad. */
bool cli_number(const struct cli *cli, const char *option, uint64_t least, uint64_t most,
                uint64_t *number);

/* Prints a usage error and gives EXIT_REFUSED. */
__attribute__((format(printf, 2, 3))) int cli_refuse(const struct cli *cli, const char *format,
                                                     ...);

/* Prints and releases the error, if any, and gives the exit status that goes with `status`. */
int cli_finish(ipusim_status status, ipusim_error *error);

/* Prints text to standard output and releases it. */
void cli_print(ipusim_text *text);
