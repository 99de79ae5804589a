#include "ipusim/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/ipusim/sources.h"

enum { LARGEST_STACK_BYTES = 1 << 20 };

static int read_context(const struct cli *cli, int32_t *context) {
    static const char *const names[] = {"supervisor", "worker", "workers"};
    const char *given = cli_value(cli, "--on");
    for (int32_t index = 0; given && index < 3; index++)
        if (strcmp(given, names[index]) == 0)
            *context = IPUSIM_CALL_SUPERVISOR + index;
    return !given || *context
               ? EXIT_OK
               : cli_refuse(cli, "--on takes supervisor, worker or workers, not '%s'", given);
}

static int simulate(const struct cli *cli, const ipusim_call *call) {
    ipusim_engine *engine = ipusim_call_engine(call);
    int exit_status = cli_save_outputs(cli, engine);
    if (exit_status != EXIT_OK)
        return exit_status;
    ipusim_error *run_error = NULL, *error = NULL;
    ipusim_status run_status = ipusim_engine_run(engine, IPUSIM_DEFAULT_PROGRAM, &run_error);
    ipusim_text *report = NULL;
    int32_t form = cli_has(cli, "--json") ? IPUSIM_SUMMARY_JSON : IPUSIM_SUMMARY_TEXT;
    ipusim_status status = ipusim_call_report(call, form, &report, &error);
    if (status == IPUSIM_OK)
        cli_print(report);
    fflush(stdout);
    ipusim_text *warnings = NULL;
    if (cli_has(cli, "--check"))
        ipusim_engine_report(engine, IPUSIM_SUMMARY_WARNINGS, &warnings, NULL);
    fputs(ipusim_text_data(warnings), stderr);
    ipusim_release(warnings);
    if (cli_has(cli, "--dump"))
        fputs(ipusim_error_dump(run_error), stderr);
    exit_status = cli_finish(run_status, run_error);
    int report_status = cli_finish(status, error);
    return exit_status ? exit_status : report_status;
}

static int create_and_simulate(const struct cli *cli, const ipusim_call_options *options) {
    ipusim_run_options run_options;
    int exit_status = cli_run_options(cli, &run_options);
    if (exit_status != EXIT_OK)
        return exit_status;
    run_options.flags |= cli_has(cli, "--check") ? IPUSIM_RUN_CHECK : 0;
    ipusim_call *call = NULL;
    ipusim_error *error = NULL;
    ipusim_status status = ipusim_call_create(options, &run_options, &call, &error);
    if (status != IPUSIM_OK)
        return cli_finish(status, error);
    cli_cancel_on_interrupt(ipusim_call_engine(call));
    exit_status = simulate(cli, call);
    cli_cancel_on_interrupt(NULL);
    ipusim_release(call);
    return exit_status;
}

static int run_call(const struct cli *cli) {
    ipusim_source_options source_options;
    ipusim_call_options options = {.size = sizeof options,
                                   .flags = cli_has(cli, "--profile") ? IPUSIM_CALL_PROFILE : 0,
                                   .source_options = &source_options,
                                   .entry = cli_value(cli, "--entry")};
    const struct {
        const char *option;
        const char *const **values;
    } lists[] = {
        {NULL, &options.sources},      {"--buffer", &options.buffers}, {"--table", &options.tables},
        {"--arg", &options.arguments}, {"--reg", &options.registers},  {"--state", &options.state},
        {"--field", &options.fields},  {"--symbol", &options.symbols}, {"--print", &options.shown}};
    enum { LIST_COUNT = sizeof lists / sizeof *lists };
    int exit_status = cli_read_source_options(cli, &source_options);
    for (size_t index = 0; index < LIST_COUNT; index++) {
        *lists[index].values = cli_values(cli, lists[index].option);
        if (!*lists[index].values && exit_status == EXIT_OK)
            exit_status = cli_finish(IPUSIM_NO_MEMORY, NULL);
    }
    uint64_t stack_bytes = 0;
    if (exit_status == EXIT_OK)
        exit_status = cli_number(cli, "--stack", 1, LARGEST_STACK_BYTES, &stack_bytes)
                          ? read_context(cli, &options.context)
                          : EXIT_REFUSED;
    options.stack_bytes = (uint32_t)stack_bytes;
    if (exit_status == EXIT_OK)
        exit_status = create_and_simulate(cli, &options);
    for (size_t index = 0; index < LIST_COUNT; index++)
        free((void *)*lists[index].values);
    cli_free_source_options(&source_options);
    return exit_status;
}

static const struct cli_option options[] = {
    {"--entry", "NAME", "the function or vertex class (default: the only global function)", false},
    {"--on", "CONTEXT", "supervisor (default), worker, or workers for all six", false},
    {"--buffer", "NAME=DATA[@PLACE]", "DATA is FILE.npy, float32[4,8] or float32:1,2,3", true},
    {"--table", "NAME=VALUES[@PLACE]", "a buffer laid out like vertex state", true},
    {"--arg", "VALUES", "arguments, passed by the C calling convention", true},
    {"--reg", "REGISTER=VALUES", "set a register or CSR, as in m2=x or FP_ICTL=0", true},
    {"--state", "VALUES", "the next fields of the vertex state", true},
    {"--field", "NAME=DATA", "a field of a vertex class", true},
    {"--symbol", "NAME=NUMBER", "define a symbol for the linker", true},
    {"--stack", "BYTES", "each context's stack (default: 1024)", false},
    {"--out", "NAME=FILE.npy", "write a buffer after the call", true},
    {"--print", "NAME", "show a buffer after the call", true},
    {"--stop-on-nan", NULL, "fault at the first result that is a NaN or an infinity", false},
    {"--profile", NULL, "show executions, cycles and stalls for each source line", false},
    {"--json", NULL, "print the report as JSON", false},
    {"--check", NULL, "look for races, uninitialised data and stack overflow", false},
    {"--dump", NULL, "after a fault, show the tile's registers", false},
    {"--engine", "fast|reference", "the engine; both give the same results", false},
    {"--max-cycles", "N", "stop after this many cycles", false},
    {0}};

const struct cli_command call_command = {
    .name = "call",
    .operands = "SOURCE...",
    .summary = "Call one function or vertex on one tile, and count its cycles",
    .details = "SOURCE is C, C++, LLVM IR, assembly, an ELF object, a library or a .gp file.\n"
               "VALUES is a list with commas of\n"
               "  12, x, x+8, x.count    32-bit expressions; a buffer's name is its address\n"
               "  1.5, f32:2, f16:0.5    floats and halves\n"
               "  u8: i8: u16: i16:      narrower integers, as in u16:x.count/4\n"
               "  span:x shortspan:x     an address and a count; x[2] is a row, and x[*] each row "
               "in turn\n"
               "  scaled32: scaled64: scaled128:    16-bit pointers; pad:N and align:N leave gaps\n"
               "PLACE is region0, interleaved, packed, an address, align=N, offset=N or rows=N.",
    .example = "ipusim call scale.S --on workers --buffer x=x.npy --state span:x,2.5 --out x=y.npy",
    .least_operands = 1,
    .most_operands = 4096,
    .options = options,
    .shared_options = cli_source_options,
    .run = run_call};
