#include <stdlib.h>

#include "ipusim/trace.h"
#include "tools/ipusim/options.h"

static int run(const struct cli *cli) {
    uint64_t rows = 0;
    if (!cli_number(cli, "--rows", 1, 1000000, &rows))
        return EXIT_REFUSED;
    ipusim_whatif_options options = {.size = sizeof options,
                                     .flags = cli_has(cli, "--json") ? IPUSIM_TRACE_JSON : 0,
                                     .scales = cli_values(cli, "--scale"),
                                     .rows = (uint32_t)rows};
    if (!options.scales)
        return cli_finish(IPUSIM_NO_MEMORY, NULL);
    ipusim_text *estimate = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_trace_whatif(cli_nth(cli, NULL, 0), &options, &estimate, &error);
    free((void *)options.scales);
    cli_print(estimate);
    return cli_finish(status, error);
}

const struct cli_command whatif_command = {
    .name = "whatif",
    .operands = "TRACE",
    .summary = "Estimate a traced run's length if some parts took a different time",
    .details = "A factor multiplies the time of what KEY names: sync (the barrier's own latency),\n"
               "exchange (its words), flight (its latency), link, host, compute, amp or\n"
               "function:NAME. The length with perfect balance is always shown.",
    .example = "ipusim whatif heat.json --scale exchange=0.5 --scale sync=2",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const struct cli_option[]){
            {"--scale", "KEY=FACTOR", "multiply a part's time", true},
            {"--json", NULL, "print JSON instead of text", false},
            {"--rows", "N", "rows of the table (default: 10, or 10,000 in JSON)", false},
            {0},
        },
    .run = run,
};
