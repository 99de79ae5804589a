#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/ipusim/launcher.h"
#include "tools/ipusim/options.h"

enum { FIRST_PROGRESS_MS = 1000, PROGRESS_INTERVAL_MS = 200 };

struct progress {
    uint64_t start, next; /* in milliseconds */
    bool shown;
};

static uint64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void show_progress(void *user, uint64_t cycles, uint64_t supersteps) {
    struct progress *progress = user;
    uint64_t elapsed = milliseconds() - progress->start;
    if (elapsed < progress->next)
        return;
    progress->next = elapsed + PROGRESS_INTERVAL_MS;
    progress->shown = true;
    fprintf(stderr,
            "\rcycle %" PRIu64 ", superstep %" PRIu64 ", %" PRIu64 " s (Ctrl-C stops)\033[K",
            cycles, supersteps, elapsed / 1000);
}

static int print_summary(const ipusim_engine *engine, int32_t form, FILE *stream) {
    ipusim_text *text = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_engine_report(engine, form, &text, &error);
    fputs(ipusim_text_data(text), stream);
    fflush(stream);
    ipusim_release(text);
    return cli_finish(status, error);
}

static int report(const struct cli *cli, const ipusim_engine *engine) {
    const char *status = ipusim_engine_status(engine);
    if (strcmp(status, "paused") == 0 || strcmp(status, "error") == 0)
        return EXIT_OK;
    int32_t form = cli_has(cli, "--json") ? IPUSIM_SUMMARY_JSON : IPUSIM_SUMMARY_TEXT;
    int exit_status = print_summary(engine, form, stdout);
    return exit_status ? exit_status : print_summary(engine, IPUSIM_SUMMARY_WARNINGS, stderr);
}

static int simulate(const struct cli *cli, ipusim_engine *engine, struct progress *progress) {
    ipusim_error *error = NULL;
    progress->start = milliseconds();
    ipusim_status status = ipusim_engine_run(engine, IPUSIM_DEFAULT_PROGRAM, &error);
    if (progress->shown)
        fputs("\r\033[K", stderr);
    int report_status = report(cli, engine);
    if (cli_has(cli, "--dump"))
        fputs(ipusim_error_dump(error), stderr);
    int exit_status = cli_finish(status, error);
    return exit_status ? exit_status : report_status;
}

static int read_options(const struct cli *cli, ipusim_run_options *options) {
    int exit_status = cli_run_options(cli, options);
    options->flags |= cli_has(cli, "--check") ? IPUSIM_RUN_CHECK : 0;
    options->flags |= cli_has(cli, "--profile") ? IPUSIM_RUN_PROFILE : 0;
    options->trace = cli_value(cli, "--trace");
    options->trace_level = cli_value(cli, "--trace-level");
    options->trace_tiles = cli_value(cli, "--trace-tiles");
    options->trace_cycles = cli_value(cli, "--trace-cycles");
    if (!options->trace && (options->trace_level || options->trace_tiles || options->trace_cycles))
        return cli_refuse(cli, "the trace's level, tiles and cycles need --trace FILE");
    return exit_status;
}

static int load_and_run(const struct cli *cli, struct launch *launch) {
    ipusim_run_options options;
    ipusim_executable *executable = NULL;
    int exit_status = read_options(cli, &options);
    if (exit_status == EXIT_OK)
        exit_status = cli_load_executable(cli, &executable);
    if (exit_status != EXIT_OK)
        return launch_agree(launch, exit_status);
    options.ranks = launch->module ? &launch->ranks : NULL;
    struct progress progress = {.next = FIRST_PROGRESS_MS};
    options.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    options.progress_user = &progress;

    /* From here on there are temporary files, which an interrupt must not leave behind. */
    cli_cancel_on_interrupt(NULL);
    ipusim_engine *engine = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_engine_create(executable, &engine, &error);
    if (status == IPUSIM_OK)
        status = ipusim_engine_load_with(engine, NULL, &options, &error);
    cli_cancel_on_interrupt(engine);
    exit_status = cli_finish(status, error);
    exit_status = launch_agree(launch, exit_status ? exit_status : cli_save_outputs(cli, engine));
    if (exit_status == EXIT_OK)
        exit_status = simulate(cli, engine, &progress);
    cli_cancel_on_interrupt(NULL);
    ipusim_release(engine);
    ipusim_release(executable);
    return exit_status;
}

static int run(const struct cli *cli) {
    struct launch launch;
    int exit_status = launch_join(&launch);
    return exit_status ? exit_status : launch_leave(&launch, load_and_run(cli, &launch));
}

static const struct cli_option options[] = {
    {"--out", "NAME=FILE.npy", "write an output tensor", true},
    {"--trace", "FILE", "write a trace; compressed if the name ends in .gz", false},
    {"--trace-level", "LEVEL", "steps (default), workers, messages or instructions", false},
    {"--trace-tiles", "LIST", "keep that level's detail for these tiles, as in 0-45,100", false},
    {"--trace-cycles", "FIRST-LAST", "and for these cycles", false},
    {"--check", NULL, "look for races, uninitialised data, stray stores and lost words", false},
    {"--profile", NULL, "show executions, cycles and stalls for each source line", false},
    {"--stop-on-nan", NULL, "fault at the first result that is a NaN or an infinity", false},
    {"--dump", NULL, "show registers after a fault, or all tiles' memory if a model does not fit",
     false},
    {"--json", NULL, "print the summary as JSON", false},
    {0},
};

const struct cli_command run_command = {
    .name = "run",
    .operands = "JOB.json|PROGRAM",
    .summary = "Run a job or a program, and count its cycles",
    .details = "PROGRAM is C, C++, assembly, ELF, a saved or Poplar executable, or an ONNX model.\n"
               "The exit status is 0 for success, 1 if the program failed, and 2 for bad input.",
    .example = "ipusim run docs/examples/heat/job.json --out y=y.npy --trace heat.json",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .shared_options = cli_program_options,
    .run = run,
};
