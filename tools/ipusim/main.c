#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "tools/ipusim/cli.h"

#define COMMAND(name) extern const struct cli_command name##_command;
COMMANDS
#undef COMMAND

#define COMMAND(name) &name##_command,
const struct cli_command *const cli_commands[] = {COMMANDS NULL};
#undef COMMAND

void cli_print_usage(FILE *stream) {
    fputs("usage: ipusim COMMAND [ARGUMENT]...\n\n"
          "Simulates Graphcore's Mk2 IPU, cycle by cycle.\n\ncommands:\n",
          stream);
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'ipusim COMMAND --help' lists a command's options; 'ipusim --version' gives the "
          "version.\n",
          stream);
}

const struct cli_command *cli_find_command(const char *name) {
    const char *names[sizeof cli_commands / sizeof cli_commands[0]] = {0};
    size_t count = 0;
    for (; cli_commands[count]; count++) {
        names[count] = cli_commands[count]->name;
        if (strcmp(name, names[count]) == 0)
            return cli_commands[count];
    }
    const char *nearest = ipusim_suggest(name, names, count);
    fprintf(stderr, "ipusim: unknown command '%s'", name);
    if (nearest)
        fprintf(stderr, "; did you mean '%s'?", nearest);
    fputs("\nSee 'ipusim --help'.\n", stderr);
    return NULL;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        cli_print_usage(stderr);
        return EXIT_REFUSED;
    }
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0) {
        printf("ipusim %s\n", ipusim_version());
        return EXIT_OK;
    }
    bool asks_help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    const struct cli_command *command = cli_find_command(asks_help ? "help" : word);
    return command ? cli_run(command, argc - 2, argv + 2) : EXIT_REFUSED;
}

/* A file that took the number of a closed standard descriptor would receive what we print. The
 * stand-in can be neither read nor written, as the closed one could not. */
static void reserve_standard_descriptors(void) {
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0)
            (void)open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv) {
    reserve_standard_descriptors();
    /* A closed pipe or a file size limit must fail a write, so that temporary files are removed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE) /* a reader such as `head` left on purpose */
            perror("ipusim: cannot write to standard output");
        return status == EXIT_OK ? EXIT_REFUSED : status;
    }
    return status;
}
