#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_LIBEDIT
#include <editline/readline.h>
#endif

#include "tools/ipusim/debug_commands.h"
#include "tools/ipusim/options.h"

static const char prompt[] = "(ipusim) ";
static ipusim_debugger *_Atomic interruptible;

static void interrupt(int signal_number) {
    (void)signal_number;
    ipusim_debugger_interrupt(interruptible);
}

/* The caller frees the line; null at the end. */
static char *read_line(FILE *stream) {
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stream) >= 0)
        return line;
    free(line);
    return NULL;
}

#ifdef HAVE_LIBEDIT
static char *complete_command(const char *start, int earlier_matches) {
    for (size_t index = 0; debug_command_name(index); index++)
        if (strncmp(debug_command_name(index), start, strlen(start)) == 0 && earlier_matches-- == 0)
            return strdup(debug_command_name(index));
    return NULL;
}

static char *ask(void) {
    rl_completion_entry_function = complete_command;
    char *line = readline(prompt);
    if (line && line[0])
        add_history(line);
    return line;
}
#else
static char *ask(void) {
    fputs(prompt, stdout);
    fflush(stdout);
    return read_line(stdin);
}
#endif

static bool execute(struct debug_session *session, const char *line) {
    bool ok = debug_execute(session, line);
    fflush(stdout);
    return ok;
}

static void converse(struct debug_session *session) {
    interruptible = session->debugger;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    puts("'help' lists the commands. Ctrl-C stops a run, and Ctrl-D leaves.");
    execute(session, "where");
    char *previous = NULL;
    for (char *line; !session->has_quit && (line = ask());) {
        if (previous && !line[strspn(line, " \n")] && debug_repeats(previous)) {
            free(line);
        } else {
            free(previous);
            previous = line;
        }
        execute(session, previous);
    }
    free(previous);
    signal(SIGINT, SIG_DFL);
}

static int follow_script(struct debug_session *session, FILE *stream, const char *name) {
    size_t number = 1;
    for (char *line; !session->has_quit && (line = read_line(stream)); number++) {
        bool has_mark = number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0;
        bool ok = execute(session, line + (has_mark ? 3 : 0));
        free(line);
        if (!ok) {
            fprintf(stderr, "ipusim debug: stopped at line %zu of %s\n", number, name);
            return EXIT_REFUSED;
        }
    }
    return EXIT_OK;
}

static int follow_file(struct debug_session *session, const char *path) {
    FILE *stream = fopen(path, "r");
    int status = stream ? follow_script(session, stream, path) : EXIT_REFUSED;
    if (!stream || ferror(stream)) {
        fprintf(stderr, "ipusim debug: cannot read %s: %s\n", path, strerror(errno));
        status = EXIT_REFUSED;
    }
    if (stream)
        fclose(stream);
    return status;
}

static int follow_orders(const struct cli *cli, struct debug_session *session) {
    int status = EXIT_OK;
    for (size_t index = 0; status == EXIT_OK && !session->has_quit && index < cli->count; index++) {
        const struct cli_argument *argument = &cli->arguments[index];
        if (argument->option && strcmp(argument->option, "-x") == 0)
            status = follow_file(session, argument->value);
        else if (argument->option && strcmp(argument->option, "-e") == 0)
            status = execute(session, argument->value) ? EXIT_OK : EXIT_REFUSED;
    }
    bool reads_input = cli_has(cli, "--prompt") || !(cli_has(cli, "-x") || cli_has(cli, "-e"));
    if (status != EXIT_OK || session->has_quit || !reads_input)
        return status;
    if (!isatty(STDIN_FILENO))
        return follow_script(session, stdin, "the standard input");
    converse(session);
    return EXIT_OK;
}

static int debug(const struct cli *cli, const ipusim_executable *executable,
                 const ipusim_run_options *options) {
    struct debug_session session = {.context = IPUSIM_SUPERVISOR};
    ipusim_engine *engine = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_engine_create(executable, &engine, &error);
    if (status == IPUSIM_OK)
        status = ipusim_engine_load_with(engine, NULL, options, &error);
    if (status == IPUSIM_OK)
        status = ipusim_engine_debug(engine, IPUSIM_DEFAULT_PROGRAM, &session.debugger, &error);
    ipusim_release(engine);
    if (status != IPUSIM_OK)
        return cli_finish(status, error);
    ipusim_stop start = {.size = sizeof start};
    ipusim_debugger_stop(session.debugger, &start, NULL);
    session.tile = start.tile;
    int exit_status = follow_orders(cli, &session);
    ipusim_release(session.debugger);
    return exit_status == EXIT_OK ? session.failure : exit_status;
}

static int run(const struct cli *cli) {
    ipusim_run_options options;
    ipusim_executable *executable = NULL;
    int exit_status = cli_run_options(cli, &options);
    if (exit_status == EXIT_OK)
        exit_status = cli_load_executable(cli, &executable);
    if (exit_status == EXIT_OK)
        exit_status = debug(cli, executable, &options);
    ipusim_release(executable);
    return exit_status;
}

static const struct cli_option options[] = {
    {"-e", "COMMAND", "carry out a command, and leave after the last", true},
    {"-x", "FILE", "the same for each line of a file", true},
    {"--prompt", NULL, "go on to the prompt after -e and -x", false},
    {"--stop-on-nan", NULL, "fault at the first result that is a NaN or an infinity", false},
    {0},
};

const struct cli_command debug_command = {
    .name = "debug",
    .operands = "JOB.json|PROGRAM",
    .summary = "Step a program forwards and back, and look at its tiles",
    .details = "Commands come from a prompt or the standard input; 'help' lists them.",
    .example = "ipusim debug docs/examples/hello/job.json -e 'break work' -e continue -e registers",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .shared_options = cli_program_options,
    .run = run,
};
