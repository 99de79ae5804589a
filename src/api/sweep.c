/* Loads and runs each point of a sweep. */
#include "src/analysis/sweep.h"

#include <string.h>

#include "ipusim/target.h"
#include "src/api/front_ends.h"
#include "src/executable/executable.h"
#include "src/support/float_state.h"
#include "src/trace/sink.h"
#include "src/trace/text.h"

static void record(const ipusim_simulation *simulation, struct sweep_point *point) {
    static const char *const names[TRACE_PHASES] = {"exchange_cycles", "compute_cycles",
                                                    "sync_cycles"};
    uint64_t phases[TRACE_PHASES] = {0};
    double all = 0;
    point->status = ipusim_simulation_status(simulation);
    ipusim_simulation_total(simulation, "cycles", &point->cycles, NULL);
    ipusim_simulation_total(simulation, "instructions", &point->instructions, NULL);
    for (unsigned phase = 0; phase < TRACE_PHASES; phase++) {
        ipusim_simulation_total(simulation, names[phase], &phases[phase], NULL);
        all += (double)phases[phase];
    }
    for (unsigned phase = 0; phase < TRACE_PHASES; phase++)
        point->shares[phase] = ratio((double)phases[phase], all);
}

static void announce(const ipusim_sweep_options *options, ipusim_simulation *simulation,
                     uint64_t point, uint64_t points) {
    bool was_inside = float_state_leave();
    if (options->callback)
        options->callback(options->callback_user, simulation, point, points);
    float_state_return(was_inside);
}

static ipusim_status run_point(struct sweep *sweep, size_t index,
                               const struct sweep_variant *variant, ipusim_error **error) {
    const ipusim_sweep_options *options = &sweep->options;
    ipusim_executable *executable = NULL;
    ipusim_simulation *simulation = NULL;
    ipusim_status status =
        executable_load(sweep->program, &variant->load, &sweep->files, &executable, error);
    if (status == IPUSIM_DOES_NOT_FIT)
        sweep->points[index].status = "does_not_fit";
    if (status == IPUSIM_OK)
        status = ipusim_simulation_create(executable, options->run, &simulation, error);
    if (status == IPUSIM_OK) {
        announce(options, simulation, index, sweep->point_count);
        status = ipusim_simulation_run(simulation, error);
        announce(options, NULL, index, sweep->point_count);
        record(simulation, &sweep->points[index]);
        sweep->points[index].clock_hz = executable->target.clock_hz;
    }
    ipusim_release(simulation);
    ipusim_release(executable);
    return sweep->points[index].status &&
                   (status == IPUSIM_PROGRAM_FAILED || status == IPUSIM_DOES_NOT_FIT)
               ? IPUSIM_OK
               : status;
}

/* Finds a bad value before the first run. Only loading knows the job's own target, but it is slow,
 * so it just confirms what the default target suggests. */
static ipusim_status check_point(struct sweep *sweep, size_t index,
                                 const struct sweep_variant *variant, ipusim_error **error) {
    ipusim_target *target = NULL;
    ipusim_executable *executable = NULL;
    (void)index;
    ipusim_status status = ipusim_target_open(variant->load.target, variant->settings.items,
                                              variant->settings.count, &target, NULL);
    if (status != IPUSIM_OK)
        status = executable_load(sweep->program, &variant->load, &sweep->files, &executable, error);
    ipusim_release(target);
    ipusim_release(executable);
    return status == IPUSIM_DOES_NOT_FIT ? IPUSIM_OK : status;
}

static bool visit_points(struct sweep *sweep,
                         ipusim_status (*visit)(struct sweep *sweep, size_t index,
                                                const struct sweep_variant *variant,
                                                ipusim_error **error),
                         struct error *error) {
    for (size_t index = 0; error->status == IPUSIM_OK && index < sweep->point_count; index++) {
        struct sweep_variant variant = {0};
        ipusim_error *cause = NULL;
        ipusim_status status = sweep_make_variant(sweep, index, &variant, error)
                                   ? visit(sweep, index, &variant, &cause)
                                   : IPUSIM_OK;
        if (status != IPUSIM_OK) {
            struct buffer name = {0};
            sweep_name_point(sweep, 0, index, &name);
            error_set(error, status, "with %s: %s", buffer_text(&name),
                      ipusim_error_message(cause));
            buffer_free(&name);
        }
        ipusim_release(cause);
        sweep_free_variant(&variant);
    }
    return error->status == IPUSIM_OK;
}

static bool run_sweep(struct sweep *sweep, struct buffer *table, struct error *error) {
    const ipusim_sweep_options *options = &sweep->options;
    struct sink csv = {0}, plot = {0};
    bool ok = sweep_parse_axes(sweep, error) &&
              (!options->csv || sink_open(&csv, options->csv, error)) &&
              (!options->plot || sink_open(&plot, options->plot, error)) &&
              visit_points(sweep, check_point, error) && visit_points(sweep, run_point, error);
    if (ok) {
        sweep_table(sweep, table);
        sweep_csv(sweep, &csv.text);
        sweep_plot(sweep, &plot.text);
        ok = (!options->csv || sink_commit(&csv, error)) &&
             (!options->plot || sink_commit(&plot, error));
    }
    sink_close(&csv);
    sink_close(&plot);
    return ok;
}

ipusim_status ipusim_sweep(const char *program, const ipusim_sweep_options *options,
                           uint64_t *failures, ipusim_text **table, ipusim_error **out) {
    struct sweep sweep = {.program = program};
    struct error error = {.ledger = &sweep.files};
    struct buffer text = {0};
    if (!program || !failures) {
        error_set(&error, IPUSIM_INVALID_ARGUMENT, "the program or the result's pointer is null");
    } else if (options_copy(&sweep.options, sizeof sweep.options, options, &error) &&
               run_sweep(&sweep, &text, &error) && text_publish(&text, table, &error)) {
        *failures = 0;
        for (size_t at = 0; at < sweep.point_count; at++)
            *failures += strcmp(sweep.points[at].status, "ok") != 0;
    }
    sweep_free(&sweep);
    buffer_free(&text);
    return error_publish(&error, out);
}
