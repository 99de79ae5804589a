#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "tools/ipusim/cli.h"

#define COMMAND(name) extern const struct cli_command name##_command;
COMMANDS
#undef COMMAND

#define COMMAND(name) &name##_command,
const struct cli_command *const cli_commands[] = {COMMANDS NULL};
#undef COMMAND

static void print_usage(FILE *stream) {
    fputs("usage: ipusim COMMAND [ARGUMENT]...\n\n"
          "Simulates Graphcore's Mk2 IPU, cycle by cycle.\n\ncommands:\n",
          stream);
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'ipusim COMMAND --help' lists a command's options; 'ipusim --version' gives the "
          "version.\n",
          stream);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_REFUSED;
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return EXIT_OK;
    }
    if (strcmp(word, "--version") == 0) {
        printf("ipusim %s\n", ipusim_version());
        return EXIT_OK;
    }
    const char *names[sizeof cli_commands / sizeof cli_commands[0]] = {0};
    size_t count = 0;
    for (; cli_commands[count]; count++) {
        names[count] = cli_commands[count]->name;
        if (strcmp(word, names[count]) == 0)
            return cli_run(cli_commands[count], argc - 2, argv + 2);
    }
    const char *nearest = ipusim_suggest(word, names, count);
    fprintf(stderr, "ipusim: unknown command '%s'", word);
    if (nearest)
        fprintf(stderr, "; did you mean '%s'?", nearest);
    fputs("\nSee 'ipusim --help'.\n", stderr);
    return EXIT_REFUSED;
}

int main(int argc, char **argv) {
    /* A closed pipe or a file size limit must fail a write, so that temporary files are removed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("ipusim: cannot write to standard output");
        return status == EXIT_OK ? EXIT_REFUSED : status;
    }
    return status;
}
