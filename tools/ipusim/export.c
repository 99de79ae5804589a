#include <stdio.h>
#include <string.h>

#include "ipusim/trace.h"
#include "tools/ipusim/cli.h"

static int run(const struct cli *cli) {
    ipusim_export_options options = {.size = sizeof options,
                                     .format = cli_value(cli, "--format"),
                                     .table = cli_value(cli, "--table"),
                                     .tiles = cli_value(cli, "--tiles"),
                                     .cycles = cli_value(cli, "--cycles")};
    const char *output = cli_value(cli, "-o");
    if (!options.format || !output)
        return cli_refuse(cli, "%s is missing", output ? "--format perfetto|csv" : "-o FILE");
    if (!cli_number(cli, "--max-bytes", 2048, INT64_MAX, &options.max_bytes))
        return EXIT_REFUSED;
    ipusim_text *notes = NULL;
    ipusim_error *error = NULL;
    ipusim_status status =
        ipusim_trace_export(cli_nth(cli, NULL, 0), output, &options, &notes, &error);
    for (const char *line = ipusim_text_data(notes), *end; (end = strchr(line, '\n'));
         line = end + 1)
        fprintf(stderr, "%s: %.*s\n", output, (int)(end - line), line);
    ipusim_release(notes);
    return cli_finish(status, error);
}

const struct cli_command export_command = {
    .name = "export",
    .operands = "TRACE",
    .summary = "Convert a trace for Perfetto or for data frames",
    .example = "ipusim export heat.json --format perfetto --tiles 0-7 -o heat.perfetto.json",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const struct cli_option[]){
            {"--format", "FORMAT", "perfetto or csv", false},
            {"-o", "FILE", "the file to write; compressed if it ends in .gz", false},
            {"--table", "NAME",
             "for csv: steps (default), functions, memory, workers, messages, instructions", false},
            {"--tiles", "LIST", "such as 0-45,100 (default: all in csv, 32 in perfetto)", false},
            {"--cycles", "FIRST-LAST", "only what overlaps these cycles", false},
            {"--max-bytes", "N", "for perfetto: stop at this size (default: 100000000)", false},
            {0},
        },
    .run = run,
};
