#include "src/analysis/sweep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipusim/target.h"
#include "src/executable/executable.h"
#include "src/frontends/front_end.h"
#include "src/support/document.h"
#include "src/support/float_state.h"
#include "src/trace/sink.h"
#include "src/trace/text.h"

#define DEFINE_PREFIX "define."

static bool add_value(struct sweep_axis *axis, const char *value, struct error *error) {
    uint32_t id;
    if (axis->values.texts.count == SWEEP_MAX_POINTS)
        return fail_input(error, "a sweep may have %d points", SWEEP_MAX_POINTS);
    return lexicon_intern(&axis->values, value, &id, error);
}

/* "LAST+STEP", "LASTxFACTOR" or just "LAST" follows the dots. */
static bool add_range(struct sweep_axis *axis, char *first_text, char *dots, struct error *error) {
    char *last_text = dots + 2;
    char *step_text = strpbrk(last_text + (strncmp(last_text, "0x", 2) == 0 ? 2 : 0), "+x");
    bool multiplies = step_text && *step_text == 'x';
    uint64_t value, last, step = 1;
    *dots = '\0';
    if (step_text)
        *step_text++ = '\0';
    if (!number_parse(first_text, &value) || !number_parse(last_text, &last) || value > last ||
        (step_text && !number_parse(step_text, &step)) ||
        (multiplies ? step < 2 || value == 0 : step == 0))
        return fail_input(error, "a range must rise, as 1..8, 100..500+100 and 1..64x2 do");
    for (;; value = multiplies ? value * step : value + step) {
        char text[24];
        snprintf(text, sizeof text, "%" PRIu64, value);
        if (!add_value(axis, text, error))
            return false;
        if (multiplies ? value > last / step : step > last - value)
            return true;
    }
}

static bool parse_axis(struct sweep_axis *axis, const char *text, struct error *error) {
    axis->key = strdup(text);
    if (!axis->key)
        return fail_memory(error);
    char *rest = strchr(axis->key, '=');
    if (!rest || rest == axis->key)
        return fail_input(error, "expected KEY=VALUES, such as sync.internal=50,126,500");
    *rest++ = '\0';
    for (char *value; (value = strsep(&rest, ","));) {
        char *dots = strcmp(axis->key, "target") == 0 ? NULL : strstr(value, "..");
        if (!*value)
            return fail_input(error, "a value is empty");
        if (dots ? !add_range(axis, value, dots, error) : !add_value(axis, value, error))
            return false;
    }
    return true;
}

static bool parse_axes(struct sweep *sweep, struct error *error) {
    for (const char *const *text = sweep->options.axes; text && *text; text++) {
        if (sweep->axis_count == SWEEP_MAX_AXES)
            return fail_input(error, "a sweep may vary %d things", SWEEP_MAX_AXES);
        struct sweep_axis *axis = &sweep->axes[sweep->axis_count++];
        if (!parse_axis(axis, *text, error)) {
            error_prefix(error, "cannot vary '%s': ", *text);
            return false;
        }
        for (const struct sweep_axis *earlier = sweep->axes; earlier < axis; earlier++)
            if (strcmp(earlier->key, axis->key) == 0)
                return fail_input(error, "%s is varied twice", axis->key);
    }
    sweep->point_count = 1;
    for (size_t axis = sweep->axis_count; axis-- > 0;) {
        sweep->axes[axis].stride = sweep->point_count;
        sweep->point_count *= sweep->axes[axis].values.texts.count;
    }
    if (sweep->axis_count == 0 || sweep->point_count > SWEEP_MAX_POINTS)
        return fail_input(error, "a sweep needs something to vary, and may have %d points",
                          SWEEP_MAX_POINTS);
    sweep->points = calloc(sweep->point_count, sizeof *sweep->points);
    return sweep->points || fail_memory(error);
}

/* The load options of one point. */
struct variant {
    ipusim_load_options load;
    ARRAY(const char *) settings;
    ARRAY(const char *) defines;
    struct buffer assignments[SWEEP_MAX_AXES];
};

static size_t length_of(const char *const *list) {
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

static bool make_variant(const struct sweep *sweep, size_t point, struct variant *variant,
                         struct error *error) {
    ipusim_load_options *load = &variant->load;
    if (!options_copy(load, sizeof *load, sweep->options.load, error))
        return false;
    if (!ARRAY_RESERVE(variant->settings, length_of(load->settings) + SWEEP_MAX_AXES + 1) ||
        !ARRAY_RESERVE(variant->defines, length_of(load->defines) + SWEEP_MAX_AXES + 1))
        return fail_memory(error);
    for (size_t at = 0; load->settings && load->settings[at]; at++)
        variant->settings.items[variant->settings.count++] = load->settings[at];
    for (size_t at = 0; load->defines && load->defines[at]; at++)
        variant->defines.items[variant->defines.count++] = load->defines[at];
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        const char *key = sweep->axes[axis].key, *value = sweep_value(sweep, axis, point);
        struct buffer *assignment = &variant->assignments[axis];
        buffer_printf(assignment, "%s=%s", key, value);
        if (assignment->failed)
            return fail_memory(error);
        if (strcmp(key, "target") == 0)
            load->target = value;
        else if (strncmp(key, DEFINE_PREFIX, strlen(DEFINE_PREFIX)) == 0)
            variant->defines.items[variant->defines.count++] =
                assignment->data + strlen(DEFINE_PREFIX);
        else
            variant->settings.items[variant->settings.count++] = assignment->data;
    }
    variant->settings.items[variant->settings.count] = NULL;
    variant->defines.items[variant->defines.count] = NULL;
    load->size = sizeof *load;
    load->settings = variant->settings.items;
    load->defines = variant->defines.items;
    return true;
}

static void free_variant(struct variant *variant) {
    free((void *)variant->settings.items);
    free((void *)variant->defines.items);
    for (size_t axis = 0; axis < SWEEP_MAX_AXES; axis++)
        buffer_free(&variant->assignments[axis]);
}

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

static ipusim_status run_point(struct sweep *sweep, size_t index, const struct variant *variant,
                               ipusim_error **error) {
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
static ipusim_status check_point(struct sweep *sweep, size_t index, const struct variant *variant,
                                 ipusim_error **error) {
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
                                                const struct variant *variant,
                                                ipusim_error **error),
                         struct error *error) {
    for (size_t index = 0; error->status == IPUSIM_OK && index < sweep->point_count; index++) {
        struct variant variant = {0};
        ipusim_error *cause = NULL;
        ipusim_status status = make_variant(sweep, index, &variant, error)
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
        free_variant(&variant);
    }
    return error->status == IPUSIM_OK;
}

static bool run_sweep(struct sweep *sweep, struct buffer *table, struct error *error) {
    const ipusim_sweep_options *options = &sweep->options;
    struct sink csv = {0}, plot = {0};
    bool ok = parse_axes(sweep, error) && (!options->csv || sink_open(&csv, options->csv, error)) &&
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
    for (size_t axis = 0; axis < sweep.axis_count; axis++) {
        free(sweep.axes[axis].key);
        lexicon_free(&sweep.axes[axis].values);
    }
    free(sweep.points);
    buffer_free(&text);
    ledger_free(&sweep.files);
    return error_publish(&error, out);
}
