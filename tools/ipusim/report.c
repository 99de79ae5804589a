#include "ipusim/trace.h"
#include "tools/ipusim/cli.h"

static int run(const struct cli *cli) {
    uint64_t rows = 0;
    if (!cli_number(cli, "--rows", 1, 1000000, &rows))
        return EXIT_REFUSED;
    ipusim_report_options options = {.size = sizeof options,
                                     .flags = cli_has(cli, "--json") ? IPUSIM_TRACE_JSON : 0,
                                     .html = cli_value(cli, "--html"),
                                     .rows = (uint32_t)rows,
                                     .costs = cli_value(cli, "--costs")};
    ipusim_text *report = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_trace_report(cli_nth(cli, NULL, 0), &options, &report, &error);
    cli_print(report);
    return cli_finish(status, error);
}

const struct cli_command report_command = {
    .name = "report",
    .operands = "TRACE",
    .summary = "Show where a traced run's cycles, memory and energy went",
    .example = "ipusim report heat.json --html heat.html",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const struct cli_option[]){
            {"--html", "FILE", "also write an interactive page that needs no network", false},
            {"--costs", "FILE", "price energy and area with this table", false},
            {"--json", NULL, "print JSON instead of text", false},
            {"--rows", "N", "rows of each table (default: 10, or 10,000 in JSON)", false},
            {0},
        },
    .run = run,
};
