#include "ipusim/trace.h"
#include "tools/ipusim/cli.h"

static int run(const struct cli *cli) {
    uint64_t rows = 0;
    if (!cli_number(cli, "--rows", 1, 1000000, &rows))
        return EXIT_REFUSED;
    ipusim_diff_options options = {.size = sizeof options,
                                   .flags = cli_has(cli, "--json") ? IPUSIM_TRACE_JSON : 0,
                                   .tolerance = cli_value(cli, "--tolerance"),
                                   .rows = (uint32_t)rows};
    int32_t differs = 0;
    ipusim_text *report = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_trace_diff(cli_nth(cli, NULL, 0), cli_nth(cli, NULL, 1), &options,
                                             &differs, &report, &error);
    cli_print(report);
    int exit_status = cli_finish(status, error);
    return exit_status == EXIT_OK && differs ? EXIT_PROGRAM_FAILED : exit_status;
}

const struct cli_command diff_command = {
    .name = "diff",
    .operands = "TRACE TRACE",
    .summary = "Show which steps and tiles changed between two traces",
    .details = "Exits with 1 if they differ, or with --tolerance if their status differs or their\n"
               "lengths differ by more than that.",
    .example = "ipusim diff before.json after.json --tolerance 2%",
    .least_operands = 2,
    .most_operands = 2,
    .options =
        (const struct cli_option[]){
            {"--tolerance", "N|N%", "cycles, or a share of the first trace's, to accept", false},
            {"--json", NULL, "print JSON instead of text", false},
            {"--rows", "N", "rows of each table (default: 10, or 10,000 in JSON)", false},
            {0},
        },
    .run = run,
};
