#include "tools/ipusim/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/ipusim/outputs.h"

enum { MOST_OPTIONS = 64 };

const struct cli_option *cli_option_at(const struct cli_command *command, size_t index) {
    const struct cli_option *lists[] = {command->options, command->shared_options};
    for (size_t list = 0; list < 2; list++)
        for (const struct cli_option *option = lists[list]; option && option->name; option++)
            if (index-- == 0)
                return option;
    return NULL;
}

void cli_print_help(const struct cli_command *command) {
    printf("usage: ipusim %s [OPTION]... %s\n\n%s.\n", command->name, command->operands,
           command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    puts("\noptions:");
    const struct cli_option *option;
    for (size_t index = 0; (option = cli_option_at(command, index)); index++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s %s", option->name, option->value ? option->value : "");
        printf("  %-26s %s%s\n", usage, option->help, option->repeats ? " (repeatable)" : "");
    }
    printf("  %-26s %s\n\nexample:\n  %s\n", "--help", "show this help", command->example);
}

int cli_refuse(const struct cli *cli, const char *format, ...) {
    fprintf(stderr, "ipusim %s: ", cli->command->name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nSee 'ipusim %s --help'.\n", cli->command->name);
    return EXIT_REFUSED;
}

static int refuse_option(const struct cli *cli, const char *word, size_t length) {
    const char *names[MOST_OPTIONS];
    size_t count = 0;
    for (const struct cli_option *option;
         count < MOST_OPTIONS && (option = cli_option_at(cli->command, count));)
        names[count++] = option->name;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    const char *nearest = length > 2 ? ipusim_suggest(name, names, count) : NULL;
    if (nearest)
        return cli_refuse(cli, "unknown option '%s'; did you mean '%s'?", name, nearest);
    return cli_refuse(cli, "unknown option '%s'", name);
}

/* Takes --name VALUE, --name=VALUE, -x VALUE and -xVALUE, and moves *argv past them. */
static int parse_option(struct cli *cli, char ***argv) {
    const char *word = *(*argv)++;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const struct cli_option *option;
    for (size_t index = 0; (option = cli_option_at(cli->command, index)); index++)
        if (strlen(option->name) == length && strncmp(option->name, word, length) == 0)
            break;
    if (!option)
        return refuse_option(cli, word, length);
    const char *value = word[length] ? word + length + is_long : NULL;
    if (value && !option->value)
        return cli_refuse(cli, "%s takes no value", option->name);
    if (!value && option->value && !(value = *(*argv)++))
        return cli_refuse(cli, "%s needs a value: %s", option->name, option->value);
    if (option->value && !option->repeats && cli_has(cli, option->name))
        return cli_refuse(cli, "%s is given twice", option->name);
    cli->arguments[cli->count++] = (struct cli_argument){option->name, value ? value : ""};
    return EXIT_OK;
}

static int parse_and_run(struct cli *cli, char **argv) {
    const struct cli_command *command = cli->command;
    bool options_ended = false;
    while (*argv) {
        const char *word = *argv;
        size_t taken;
        if (options_ended || word[0] != '-' || !word[1]) {
            cli->arguments[cli->count++] = (struct cli_argument){NULL, *argv++};
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            argv++;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            cli_print_help(command);
            return EXIT_OK;
        } else if (command->take_words && (taken = command->take_words(cli, argv))) {
            argv += taken;
        } else if (parse_option(cli, &argv) != EXIT_OK) {
            return EXIT_REFUSED;
        }
    }
    if (command->least_operands && !cli_nth(cli, NULL, command->least_operands - 1))
        return cli_refuse(cli, "expected %s", command->operands);
    const char *extra = cli_nth(cli, NULL, command->most_operands);
    if (extra)
        return cli_refuse(cli, "unexpected argument '%s'", extra);
    cli_yield_standard_output(cli);
    return command->run(cli);
}

int cli_run(const struct cli_command *command, int argc, char **argv) {
    struct cli cli = {command, calloc(2 * (size_t)argc + 1, sizeof *cli.arguments), 0};
    if (!cli.arguments)
        return cli_finish(IPUSIM_NO_MEMORY, NULL);
    int status = parse_and_run(&cli, argv);
    free(cli.arguments);
    return status;
}

bool cli_argument_is(const struct cli_argument *argument, const char *option) {
    const char *given = argument->option;
    return option && given ? strcmp(option, given) == 0 : option == given;
}

const char *cli_nth(const struct cli *cli, const char *option, size_t n) {
    for (size_t index = 0; index < cli->count; index++)
        if (cli_argument_is(&cli->arguments[index], option) && n-- == 0)
            return cli->arguments[index].value;
    return NULL;
}

bool cli_number(const struct cli *cli, const char *option, uint64_t least, uint64_t most,
                uint64_t *number) {
    const char *text = cli_value(cli, option);
    if (!text)
        return true;
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (text[0] < '0' || text[0] > '9' || *end || errno || value < least || value > most) {
        cli_refuse(cli, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                   least, most, text);
        return false;
    }
    *number = value;
    return true;
}

int cli_finish(ipusim_status status, ipusim_error *error) {
    if (status != IPUSIM_OK)
        fprintf(stderr, "ipusim: %s\n",
                error ? ipusim_error_message(error) : ipusim_status_name(status));
    ipusim_release(error);
    switch (status) {
    case IPUSIM_OK: return EXIT_OK;
    case IPUSIM_PROGRAM_FAILED:
    case IPUSIM_DEVICE_FAILED:
    case IPUSIM_CANCELLED:
    case IPUSIM_TIMED_OUT: return EXIT_PROGRAM_FAILED;
    case IPUSIM_UNIMPLEMENTED:
    case IPUSIM_INTERNAL_ERROR: return EXIT_OUR_FAULT;
    default: return EXIT_REFUSED;
    }
}

void cli_print(ipusim_text *text) {
    fwrite(ipusim_text_data(text), 1, ipusim_text_size(text), stdout);
    ipusim_release(text);
}
