#include "src/runtime/summary.h"

#include <string.h>

#include "src/runtime/diagnosis.h"
#include "src/runtime/pod_report.h"
#include "src/support/document.h"
#include "src/support/figures.h"
#include "src/support/suggest.h"
#include "src/target/target.h"

enum { CYCLES, INSTRUCTIONS, SUPERSTEPS, FLOP, SENT, RECEIVED, COMPUTE, SYNC, EXCHANGE, TOTALS };

static const char *const total_names[TOTALS] = {
    "cycles",         "instructions",   "supersteps",  "flop",           "bytes_sent",
    "bytes_received", "compute_cycles", "sync_cycles", "exchange_cycles"};

struct totals {
    uint64_t values[TOTALS];
    uint64_t tile_cycles;
    sim_parameter_set assumed;
};

static struct totals add_up(const struct simulation *simulation) {
    struct simulation_summary summary = simulation_summarise(simulation);
    const struct sim_counters *sum = &summary.totals;
    uint64_t tile_cycles = summary.cycles * simulation_executable(simulation)->tiles.count;
    uint64_t compute = tile_cycles - min_u64(tile_cycles, sum->sync_cycles + sum->exchange_cycles);
    return (struct totals){{summary.cycles, summary.instructions, summary.supersteps, sum->flop,
                            sum->bytes_sent, sum->bytes_received, compute, sum->sync_cycles,
                            sum->exchange_cycles},
                           tile_cycles,
                           summary.assumed};
}

bool summary_total(const struct simulation *simulation, const char *name, uint64_t *value,
                   struct error *error) {
    struct suggestion suggestion = {.word = name};
    for (unsigned index = 0; index < TOTALS; index++) {
        if (strcmp(name, total_names[index]) == 0) {
            *value = add_up(simulation).values[index];
            return true;
        }
        suggestion_offer(&suggestion, total_names[index]);
    }
    return fail_argument(error, "unknown total '%s'%s", name, suggestion_hint(&suggestion));
}

static void print_assumed(sim_parameter_set assumed, struct buffer *text) {
    const char *separator = "  assumed rules  ";
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++) {
        if (assumed >> id & 1) {
            buffer_printf(text, "%s%s", separator, sim_parameters[id].name);
            separator = ", ";
        }
    }
    if (assumed)
        buffer_puts(text, "\n");
}

static void print_changes(const struct sim_target *target, struct buffer *text) {
    sim_parameter_set changes = target_changes(target);
    const char *separator = "  changed        not a real machine: ";
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++) {
        if (changes >> id & 1) {
            buffer_printf(text, "%s%s = %s", separator, sim_parameters[id].name,
                          figure_count(target->values[id]).text);
            separator = ", ";
        }
    }
    if (changes)
        buffer_puts(text, "\n");
}

static void print_small_outputs(const struct simulation *simulation, struct buffer *text) {
    enum { MOST_ELEMENTS = 16 };
    const ipusim_executable *executable = simulation_executable(simulation);
    for (size_t index = 0; index < executable->tensors.count; index++) {
        const struct host_tensor *tensor = &executable->tensors.items[index];
        unsigned size = type_size(tensor->type.dtype);
        uint64_t count = npy_bytes(&tensor->type) / size;
        uint64_t data[MOST_ELEMENTS] = {0};
        struct error ignored = {0};
        if (tensor->is_output && !tensor->is_stream && !tensor->is_incidental &&
            count <= MOST_ELEMENTS && simulation_read_tensor(simulation, tensor, data, &ignored)) {
            buffer_printf(text, "%s =", tensor->name);
            for (uint64_t at = 0; at < count; at++)
                buffer_printf(text, " %s",
                              figure_element(tensor->type.dtype, (char *)data + at * size).text);
            buffer_puts(text, "\n");
        }
        error_clear(&ignored);
    }
}

void summary_print(const struct simulation *simulation, double seconds, struct buffer *text) {
    const ipusim_executable *executable = simulation_executable(simulation);
    struct totals totals = add_up(simulation);
    const uint64_t *values = totals.values;
    double clock = (double)executable->target.clock_hz;
    double time = (double)values[CYCLES] / clock;
    buffer_printf(text, "%s on %s, %s tile%s: %s\n", executable->name, executable->target.name,
                  figure_count(executable->tiles.count).text,
                  executable->tiles.count == 1 ? "" : "s",
                  outcome_name(simulation_outcome(simulation)));
    buffer_printf(text, "  cycles         %s (%s at %s)\n", figure_count(values[CYCLES]).text,
                  figure_si(time, "s").text, figure_si(clock, "Hz").text);
    buffer_printf(text, "  supersteps     %s\n", figure_count(values[SUPERSTEPS]).text);
    buffer_printf(text, "  instructions   %s\n", figure_count(values[INSTRUCTIONS]).text);
    buffer_printf(text, "  tile time      compute %s, sync %s, exchange %s\n",
                  figure_share(values[COMPUTE], totals.tile_cycles).text,
                  figure_share(values[SYNC], totals.tile_cycles).text,
                  figure_share(values[EXCHANGE], totals.tile_cycles).text);
    if (values[FLOP] && values[CYCLES])
        buffer_printf(text, "  arithmetic     %s FLOP (%s)\n", figure_count(values[FLOP]).text,
                      figure_si((double)values[FLOP] / time, "FLOP/s").text);
    if (values[RECEIVED] && values[CYCLES])
        buffer_printf(text, "  received       %s bytes (%s)\n", figure_count(values[RECEIVED]).text,
                      figure_si((double)values[RECEIVED] / time, "B/s").text);
    if (executable->fullest_tile_bytes)
        buffer_printf(text, "  memory         fits: the fullest tile uses %s of %s bytes\n",
                      figure_count(executable->fullest_tile_bytes).text,
                      figure_count(executable->target.memory_bytes).text);
    if (sim_pod_chips(&executable->target) > 1)
        pod_print(machine_network(simulation_machine(simulation)), values[CYCLES], text);
    print_changes(&executable->target, text);
    print_assumed(totals.assumed, text);
    if (seconds > 0)
        buffer_printf(text, "  simulated in   %s (%s instructions a second)\n",
                      figure_si(seconds, "s").text,
                      figure_count((uint64_t)((double)values[INSTRUCTIONS] / seconds)).text);
    if (simulation_outcome(simulation) == OUTCOME_OK)
        print_small_outputs(simulation, text);
}

static bool add_totals(json_t *summary, const struct totals *totals, unsigned first, unsigned end) {
    for (unsigned index = first; index < end; index++)
        if (json_object_set_new(summary, total_names[index],
                                json_integer((json_int_t)totals->values[index])) != 0)
            return false;
    return true;
}

json_t *summary_json(const struct simulation *simulation) {
    const ipusim_executable *executable = simulation_executable(simulation);
    struct totals totals = add_up(simulation);
    json_t *assumed = json_array();
    bool ok = true;
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++)
        if (totals.assumed >> id & 1)
            ok &= json_array_append_new(assumed, json_string(sim_parameters[id].name)) == 0;
    json_t *summary = json_pack("{ss}", "status", outcome_name(simulation_outcome(simulation)));
    ok &= add_totals(summary, &totals, CYCLES, FLOP);
    ok &= json_object_update_new(
              summary, json_pack("{so so so sI sI}", "assumed", assumed, "faults",
                                 diagnose_faults_json(executable, simulation_machine(simulation)),
                                 "target", document_text(executable->target.name), "tiles",
                                 (json_int_t)executable->tiles.count, "clock_hz",
                                 (json_int_t)executable->target.clock_hz)) == 0;
    if (executable->fullest_tile_bytes)
        ok &= json_object_set_new(summary, "fullest_tile_bytes",
                                  json_integer((json_int_t)executable->fullest_tile_bytes)) == 0;
    if (sim_pod_chips(&executable->target) > 1)
        ok &= json_object_set_new(summary, "pod",
                                  pod_json(machine_network(simulation_machine(simulation)),
                                           totals.values[CYCLES])) == 0;
    if (target_changes(&executable->target))
        ok &=
            json_object_set_new(summary, "changed", target_changes_json(&executable->target)) == 0;
    if (ok && add_totals(summary, &totals, FLOP, TOTALS))
        return summary;
    json_decref(summary);
    return NULL;
}
