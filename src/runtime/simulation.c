#include "src/runtime/simulation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "src/runtime/diagnosis.h"
#include "src/runtime/pod_report.h"
#include "src/runtime/simulation_ranks.h"
#include "src/support/json.h"

enum { PROGRESS_CYCLES = 65536, MOST_THREADS = 1024, ALWAYS_COLLECTED_BYTES = 4096 };

/* A chip's present superstep. */
struct step {
    uint64_t start;
    struct trace_step record;
    size_t first_namer, namer_count; /* its tiles among `namers` */
};

struct simulation {
    ipusim_executable *executable;
    struct machine *machine;
    struct ranks ranks;
    bool *collected; /* for each tensor */
    uint64_t remote_supersteps;
    struct sim_engine_options engine;
    uint64_t max_cycles;
    ipusim_progress_callback progress;
    void *progress_user;
    void (*print)(void *user, const char *text);
    void *print_user;
    atomic_bool cancelled;

    struct simulation_host host;
    bool host_served;
    void (*barrier_watcher)(void *user, unsigned ipu);
    void *barrier_watcher_user;
    struct buffer *streams; /* one for each tensor */

    enum outcome outcome;
    uint64_t barriers;
    struct step *steps;                        /* one for each chip */
    ARRAY(const struct tile_program *) namers; /* the tiles that have names for steps */

    struct trace_writer *trace;
    const struct sim_observer *
        *observers; /* each tile's, from before the trace put its own there */
    bool recording, trace_attached;
};

const char *outcome_name(enum outcome outcome) {
    static const char *const names[] = {"paused",        "ok",          "fault",
                                        "deadlock",      "cycle_limit", "cancelled",
                                        "unimplemented", "fault",       "error"};
    return names[outcome];
}

static bool choose_host_isa(int32_t wanted, enum sim_host_isa *isa, struct error *error) {
    static const char *const names[] = {[SIM_HOST_BEST] = "",
                                        [SIM_HOST_PORTABLE] = "portable",
                                        [SIM_HOST_AVX2] = "avx2",
                                        [SIM_HOST_AVX512] = "avx512"};
    if (wanted < 0 || wanted > IPUSIM_HOST_ISA_AVX512)
        return fail_argument(error, "the options' host_isa is unknown: %d", wanted);
    const char *name = wanted ? names[wanted] : getenv("IPUSIM_HOST_ISA");
    for (*isa = SIM_HOST_BEST; *isa < COUNT_OF(names); ++*isa)
        if (!name || strcmp(name, names[*isa]) == 0)
            return true;
    return fail_input(error, "IPUSIM_HOST_ISA is 'portable', 'avx2' or 'avx512', not '%s'", name);
}

static bool apply_options(struct simulation *simulation, const ipusim_run_options *options,
                          struct error *error) {
    if (options->engine != IPUSIM_ENGINE_FAST && options->engine != IPUSIM_ENGINE_REFERENCE)
        return fail_argument(error, "the options' engine is unknown: %d", options->engine);
    uint64_t threads = options->threads ? options->threads : uv_available_parallelism();
    threads = min_u64(threads, min_u64(simulation->executable->tiles.count, MOST_THREADS));
    simulation->engine.threads = (unsigned)threads;
    simulation->engine.reference = options->engine == IPUSIM_ENGINE_REFERENCE;
    simulation->max_cycles = options->max_cycles ? options->max_cycles : UINT64_MAX;
    if (!ranks_init(&simulation->ranks, options->ranks, error))
        return false;
    simulation->progress = simulation->ranks.count == 1 ? options->progress : NULL;
    simulation->progress_user = options->progress_user;
    simulation->print = options->print;
    simulation->print_user = options->print_user;
    simulation->recording = options->trace != NULL;
    return choose_host_isa(options->host_isa, &simulation->engine.host_isa, error);
}

/* Memory starts as zeros, and a page that nobody writes costs nothing. */
static void load_bytes(struct sim_tile *tile, uint32_t address, const uint8_t *bytes, uint32_t size,
                       bool over_zeros) {
    enum { PAGE = 4096 };
    static const uint8_t zeros[PAGE];
    for (uint32_t at = 0; at < size; at += PAGE) {
        size_t length = min_u64(PAGE, size - at);
        if (!over_zeros || memcmp(bytes + at, zeros, length) != 0)
            memcpy(sim_tile_bytes(tile, address + at, length), bytes + at, length);
    }
}

static void load_tile(const struct tile_program *program, struct sim_tile *tile) {
    for (size_t index = 0; index < program->image->segments.count; index++) {
        const struct image_segment *segment = &program->image->segments.items[index];
        load_bytes(tile, segment->address, segment->data, segment->size, true);
    }
    for (size_t index = 0; index < program->segments.count; index++) {
        const struct tile_segment *segment = &program->segments.items[index];
        load_bytes(tile, segment->address, segment->bytes, segment->size, false);
    }
}

static bool load_from_source(struct simulation *simulation, const struct host_tensor *tensor,
                             struct error *error) {
    for (size_t index = 0; index < tensor->pieces.count; index++) {
        const struct tensor_piece *piece = &tensor->pieces.items[index];
        struct sim_tile *tile = machine_tile(simulation->machine, piece->tile);
        uint8_t *memory = tile ? sim_tile_bytes(tile, piece->address, piece->bytes) : NULL;
        if (memory && !tensor_source_read(&tensor->source, tensor->type.dtype, piece->offset,
                                          memory, piece->bytes))
            return fail(error, IPUSIM_IO_ERROR, "the file of the input '%s' can no longer be read",
                        tensor->name);
    }
    return true;
}

static bool load_tensors(struct simulation *simulation, struct error *error) {
    for (size_t index = 0; index < simulation->executable->tensors.count; index++) {
        const struct host_tensor *tensor = &simulation->executable->tensors.items[index];
        struct buffer *stream = &simulation->streams[index];
        buffer_free(stream);
        if (tensor->source.kind && !load_from_source(simulation, tensor, error))
            return false;
        if (tensor->is_output || !tensor->contents.data)
            continue;
        if (tensor->is_stream)
            buffer_append(stream, tensor->contents.data, tensor->contents.size);
        else if (!simulation_write_tensor(simulation, tensor, tensor->contents.data, error))
            return false;
        if (stream->failed)
            return fail_memory(error);
    }
    return true;
}

static bool load(struct simulation *simulation, struct error *error) {
    const ipusim_executable *executable = simulation->executable;
    /* Spans and messages pile up unless a trace takes them. */
    struct sim_chip_options chip = {.record_spans = simulation->recording,
                                    .record_messages = simulation->recording,
                                    .cancel = &simulation->cancelled};
    simulation->machine =
        machine_create(executable, &simulation->engine, &chip, &simulation->ranks, error);
    if (!simulation->machine)
        return false;
    for (size_t index = 0; index < executable->tiles.count; index++) {
        const struct tile_program *program = &executable->tiles.items[index];
        struct sim_tile *tile = machine_tile(simulation->machine, program->tile);
        if (tile)
            load_tile(program, tile);
    }
    return load_tensors(simulation, error);
}

static bool prepare_steps(struct simulation *simulation, struct error *error) {
    const ipusim_executable *executable = simulation->executable;
    simulation->steps = calloc(machine_chip_count(simulation->machine), sizeof *simulation->steps);
    if (!simulation->steps)
        return fail_memory(error);
    for (size_t index = 0; index < executable->tiles.count; index++) {
        const struct tile_program *program = &executable->tiles.items[index];
        if (program->steps.count == 0)
            continue;
        const struct tile_program **namer = ARRAY_PUSH(simulation->namers);
        if (!namer)
            return fail_memory(error);
        *namer = program;
        struct step *step = &simulation->steps[program->tile / executable->target.tiles];
        if (step->namer_count++ == 0)
            step->first_namer = simulation->namers.count - 1;
    }
    return true;
}

static void start_tiles(struct simulation *simulation) {
    const ipusim_executable *executable = simulation->executable;
    for (size_t index = 0; index < executable->tiles.count; index++) {
        const struct tile_program *program = &executable->tiles.items[index];
        struct sim_tile *tile = machine_tile(simulation->machine, program->tile);
        if (tile)
            sim_tile_start(tile, program->entry, program->image->stack_pointer,
                           program->image->worker_bases);
    }
    for (unsigned ipu = 0; ipu < machine_chip_count(simulation->machine); ipu++) {
        simulation->steps[ipu].start = 0;
        simulation->steps[ipu].record =
            (struct trace_step){.ipu = ipu, .name = executable->first_step};
    }
    simulation->outcome = OUTCOME_PAUSED;
    simulation->barriers = simulation->remote_supersteps = 0;
    simulation->host_served = false;
    simulation->cancelled = false;
    if (simulation->host.restarted)
        simulation->host.restarted(simulation->host.user, simulation);
}

static bool prepare(struct simulation *simulation, const ipusim_run_options *options,
                    struct error *error) {
    simulation->streams =
        calloc(simulation->executable->tensors.count + 1, sizeof *simulation->streams);
    simulation->collected = calloc(simulation->executable->tensors.count + 1, sizeof(bool));
    if (!simulation->streams || !simulation->collected)
        return fail_memory(error);
    if (!apply_options(simulation, options, error))
        return false;
    struct trace_options trace = {options->trace, options->trace_level, options->trace_tiles,
                                  options->trace_cycles};
    if ((options->trace && options->trace[0] &&
         !simulation_start_trace(simulation, &trace, error)) ||
        !load(simulation, error) || !prepare_steps(simulation, error))
        return false;
    start_tiles(simulation);
    return true;
}

struct simulation *simulation_create(const ipusim_executable *executable,
                                     const ipusim_run_options *options, struct error *error) {
    static const ipusim_run_options defaults;
    struct simulation *simulation = calloc(1, sizeof *simulation);
    if (!simulation) {
        fail_memory(error);
        return NULL;
    }
    simulation->executable = handle_retain(executable);
    if (prepare(simulation, options ? options : &defaults, error))
        return simulation;
    simulation_destroy(simulation);
    return NULL;
}

static void close_trace(struct simulation *simulation) {
    const ipusim_executable *executable = simulation->executable;
    for (size_t index = 0; simulation->observers && index < executable->tiles.count; index++) {
        struct sim_tile *tile =
            machine_tile(simulation->machine, executable->tiles.items[index].tile);
        if (tile)
            tile->observer = simulation->observers[index];
    }
    free((void *)simulation->observers);
    simulation->observers = NULL;
    trace_close(simulation->trace);
    simulation->trace = NULL;
    simulation->trace_attached = false;
}

void simulation_destroy(struct simulation *simulation) {
    if (!simulation)
        return;
    simulation_set_host(simulation, &(struct simulation_host){0});
    close_trace(simulation);
    machine_destroy(simulation->machine);
    for (size_t index = 0; simulation->streams && index < simulation->executable->tensors.count;
         index++)
        buffer_free(&simulation->streams[index]);
    free(simulation->streams);
    free(simulation->collected);
    ranks_free(&simulation->ranks);
    free(simulation->steps);
    free((void *)simulation->namers.items);
    ipusim_release(simulation->executable);
    free(simulation);
}

void simulation_set_host(struct simulation *simulation, const struct simulation_host *host) {
    if (simulation->host.destroy)
        simulation->host.destroy(simulation->host.user);
    simulation->host = *host;
}

void simulation_watch_barriers(struct simulation *simulation,
                               void (*watcher)(void *user, unsigned ipu), void *user) {
    simulation->barrier_watcher = watcher;
    simulation->barrier_watcher_user = user;
}

void simulation_rewind(struct simulation *simulation) {
    machine_rewind(simulation->machine);
    if (simulation->trace_attached)
        trace_rewind(simulation->trace);
    start_tiles(simulation);
}

bool simulation_reload(struct simulation *simulation, struct error *error) {
    struct machine *old = simulation->machine;
    if (simulation->trace_attached)
        close_trace(simulation);
    if (!load(simulation, error)) {
        machine_destroy(simulation->machine);
        simulation->machine = old;
        return false;
    }
    machine_destroy(old);
    start_tiles(simulation);
    return true;
}

bool simulation_start_trace(struct simulation *simulation, const struct trace_options *options,
                            struct error *error) {
    if (!simulation->recording)
        return fail_argument(error, "the simulation was created without a trace");
    close_trace(simulation);
    struct trace_options own = *options;
    own.path = simulation->ranks.own ? NULL : options->path;
    return trace_open(&own, &simulation->executable->target, simulation->executable,
                      &simulation->trace, error);
}

static bool take_line(void *user, const char *line, size_t size, struct error *error) {
    const struct simulation *simulation = user;
    return !simulation->trace || trace_append_line(simulation->trace, line, size, error);
}

static bool attach_trace(struct simulation *simulation, struct error *error) {
    if (!simulation->trace || simulation->trace_attached)
        return true;
    const ipusim_executable *executable = simulation->executable;
    simulation->observers = calloc(executable->tiles.count, sizeof *simulation->observers);
    if (!simulation->observers)
        return fail_memory(error);
    for (size_t index = 0; index < executable->tiles.count; index++) {
        const struct sim_tile *tile =
            machine_tile(simulation->machine, executable->tiles.items[index].tile);
        simulation->observers[index] = tile ? tile->observer : NULL;
    }
    simulation->trace_attached = true;
    simulation->ranks.take_line = take_line;
    simulation->ranks.user = simulation;
    for (unsigned ipu = 0; ipu < machine_chip_count(simulation->machine); ipu++) {
        struct sim_chip *chip = machine_chip(simulation->machine, ipu);
        if (chip && !trace_attach(simulation->trace, ipu, chip, error))
            return false;
    }
    return true;
}

static sim_parameter_set rules_used(const struct simulation *simulation) {
    return machine_rules_used(simulation->machine) |
           (simulation->host_served ? simulation->host.rules : 0);
}

static bool record_step(struct simulation *simulation, unsigned ipu, struct error *error) {
    const struct trace_step *step = &simulation->steps[ipu].record;
    if (simulation->ranks.own == 0)
        return trace_superstep(simulation->trace, step, error);
    const char *line;
    size_t size;
    bool ok = trace_format_superstep(simulation->trace, step, &line, &size, error);
    if (ok && size)
        ranks_post_line(&simulation->ranks, line, size);
    return ok;
}

static bool write_ending(struct simulation *simulation, uint64_t cycles, struct error *error) {
    const struct sim_network *network = machine_network(simulation->machine);
    bool is_pod = machine_chip_count(simulation->machine) > 1;
    json_t *list = diagnose_faults_json(simulation->executable, simulation->machine);
    json_t *pod_figures = is_pod ? pod_json(network, cycles) : NULL;
    char *faults = json_write_string(list, 0);
    char *pod = json_write_string(pod_figures, JSON_COMPACT);
    trace_links links = {0};
    bool ok = faults && (!is_pod || (pod && pod_list_links(network, cycles, &links)));
    struct trace_ending ending = {.status = outcome_name(simulation->outcome),
                                  .rules_used = rules_used(simulation),
                                  .faults = faults,
                                  .pod = pod,
                                  .cycles = cycles,
                                  .links = links.items,
                                  .link_count = links.count};
    ok = ok ? trace_finish(simulation->trace, &ending, error) : fail_memory(error);
    json_decref(list);
    json_decref(pod_figures);
    free(faults);
    free(pod);
    free(links.items);
    return ok;
}

static bool finish_trace(struct simulation *simulation, struct error *error) {
    uint64_t cycles = machine_cycle(simulation->machine);
    for (unsigned ipu = 0; ipu < machine_chip_count(simulation->machine); ipu++) {
        simulation->steps[ipu].record.run_end = cycles;
        if (machine_chip(simulation->machine, ipu) && !record_step(simulation, ipu, error))
            return false;
    }
    size_t count;
    uint64_t *totals = trace_worker_totals(simulation->trace, &count);
    return ranks_add_up(&simulation->ranks, totals, count, error) &&
           write_ending(simulation, cycles, error);
}

/* A tile that has come to this very barrier knows better than one that answered it long ago. */
static const char *name_of_step(const struct simulation *simulation, const struct step *step,
                                uint64_t previous_release) {
    const char *guess = NULL;
    for (size_t index = 0; index < step->namer_count; index++) {
        const struct tile_program *program = simulation->namers.items[step->first_namer + index];
        const struct sim_tile *tile = machine_tile(simulation->machine, program->tile);
        const char *name = tile_program_step(program, tile->sync_pc);
        if (name && tile->wait_start >= previous_release)
            return name;
        guess = guess ? guess : name;
    }
    return guess;
}

static bool pass_barrier(struct simulation *simulation, unsigned ipu, struct error *error) {
    struct step *step = &simulation->steps[ipu];
    uint64_t previous_release = step->start;
    simulation->barriers++;
    step->start = sim_chip_cycle(machine_chip(simulation->machine, ipu));
    if (simulation->trace) {
        if (!record_step(simulation, ipu, error))
            return false;
        step->record = (struct trace_step){
            .ipu = ipu, .name = name_of_step(simulation, step, previous_release)};
        machine_take_link_bytes(simulation->machine, ipu, &step->record.off_chip.link_bytes_in,
                                &step->record.off_chip.link_bytes_out);
    }
    if (simulation->barrier_watcher)
        simulation->barrier_watcher(simulation->barrier_watcher_user, ipu);
    const struct simulation_host *host = &simulation->host;
    return !host->superstep || host->superstep(host->user, simulation, ipu, error);
}

static bool serve(struct simulation *simulation, enum sim_stop stop, unsigned ipu,
                  struct error *error) {
    const struct simulation_host *host = &simulation->host;
    struct sim_chip *chip = machine_chip(simulation->machine, ipu);
    if (stop == SIM_STOP_EXTERNAL && !host->external && sim_chip_external_zone(chip) % 2 == 0) {
        sim_chip_release_external(chip, sim_chip_cycle(chip));
        return true;
    }
    if (stop == SIM_STOP_RECEIVE && !host->receive)
        return true; /* another tile may yet send the words; if not, the chip finds the deadlock */
    if (stop == SIM_STOP_EXTERNAL && !host->external)
        return fail(error, IPUSIM_PROGRAM_FAILED, "no host is attached to this program");
    simulation->host_served = true;
    return (stop == SIM_STOP_EXTERNAL ? host->external : host->receive)(host->user, simulation, ipu,
                                                                        error);
}

static enum outcome outcome_of_failure(const struct error *error) {
    switch (error->status) {
    case IPUSIM_PROGRAM_FAILED: return OUTCOME_DEADLOCK;
    case IPUSIM_CANCELLED: return OUTCOME_CANCELLED;
    case IPUSIM_DEVICE_FAILED: return OUTCOME_DEVICE_FAILED;
    case IPUSIM_UNIMPLEMENTED: return OUTCOME_UNIMPLEMENTED;
    default: return OUTCOME_ERROR;
    }
}

static enum outcome drive(struct simulation *simulation, uint64_t pause, bool one_superstep,
                          struct error *error) {
    uint64_t end = min_u64(pause, simulation->max_cycles);
    uint64_t report = UINT64_MAX;
    if (simulation->progress)
        report = round_up(machine_cycle(simulation->machine) + 1, PROGRESS_CYCLES);
    while (!simulation->cancelled) {
        unsigned ipu = 0;
        enum sim_stop stop = machine_run(simulation->machine, min_u64(end, report), &ipu, error);
        switch (stop) {
        case SIM_STOP_SUPERSTEP:
            if (!pass_barrier(simulation, ipu, error))
                return outcome_of_failure(error);
            if (one_superstep)
                return OUTCOME_PAUSED;
            break;
        case SIM_STOP_EXTERNAL:
        case SIM_STOP_RECEIVE:
            if (!serve(simulation, stop, ipu, error))
                return outcome_of_failure(error);
            break;
        case SIM_STOP_LIMIT:
            if (end <= report)
                return end == simulation->max_cycles ? OUTCOME_CYCLE_LIMIT : OUTCOME_PAUSED;
            if (simulation->progress)
                simulation->progress(simulation->progress_user, report, simulation->barriers);
            report += PROGRESS_CYCLES;
            break;
        case SIM_STOP_HALTED: return OUTCOME_OK;
        case SIM_STOP_FAULT: return OUTCOME_FAULT;
        case SIM_STOP_DEADLOCK: return OUTCOME_DEADLOCK;
        case SIM_STOP_CANCELLED: return OUTCOME_CANCELLED;
        case SIM_STOP_NO_MEMORY: fail_memory(error); return outcome_of_failure(error);
        }
    }
    return OUTCOME_CANCELLED;
}

/* Turns the outcome into an error. `cause` is the host's failure, if there was one. */
static bool explain(const struct simulation *simulation, struct error *cause, struct error *error) {
    const ipusim_executable *executable = simulation->executable;
    const struct machine *machine = simulation->machine;
    switch (simulation->outcome) {
    case OUTCOME_PAUSED:
    case OUTCOME_OK: return true;
    case OUTCOME_FAULT: return fail_with_faults(executable, machine, error);
    case OUTCOME_DEADLOCK: return fail_with_deadlock(executable, machine, cause->message, error);
    case OUTCOME_CYCLE_LIMIT: return fail_with_cycle_limit(executable, machine, error);
    case OUTCOME_CANCELLED:
        return fail(error, IPUSIM_CANCELLED, "the run was cancelled in cycle %" PRIu64,
                    machine_cycle(machine));
    default:
        error_clear(error);
        *error = *cause;
        *cause = (struct error){0};
        return false;
    }
}

/* The first rank learns how the run ended, and the others' figures. */
static bool gather(struct simulation *simulation, struct error *cause, struct error *error) {
    if (!ranks_agree_on_outcome(&simulation->ranks, &simulation->outcome, cause, error) ||
        !machine_gather(simulation->machine, simulation->outcome != OUTCOME_OK, error))
        return false;
    uint64_t own = simulation_summarise(simulation).supersteps, all = own;
    bool ok = ranks_add_up(&simulation->ranks, &all, 1, error);
    simulation->remote_supersteps = all - own;
    const ipusim_executable *executable = simulation->executable;
    for (size_t at = 0; simulation->outcome == OUTCOME_OK && at < executable->tensors.count; at++) {
        const struct host_tensor *tensor = &executable->tensors.items[at];
        bool is_small = tensor->is_output && !tensor->is_incidental &&
                        npy_bytes(&tensor->type) <= ALWAYS_COLLECTED_BYTES;
        if (ok && !tensor->is_stream && (is_small || simulation->collected[at]))
            ok = ranks_collect_tensor(&simulation->ranks, simulation->machine,
                                      (uint32_t)executable->target.tiles, tensor,
                                      &simulation->streams[at], error);
    }
    return ok;
}

bool simulation_advance(struct simulation *simulation, uint64_t cycle, bool one_superstep,
                        struct error *error) {
    if (simulation->outcome != OUTCOME_PAUSED)
        return fail_argument(error, "the run has already ended, with the status '%s'",
                             outcome_name(simulation->outcome));
    struct error cause = {0};
    simulation->outcome = attach_trace(simulation, &cause)
                              ? drive(simulation, cycle, one_superstep, &cause)
                              : OUTCOME_ERROR;
    if (simulation->outcome == OUTCOME_PAUSED)
        return true;
    bool ok = simulation->ranks.count == 1 || gather(simulation, &cause, error);
    /* A limit or a cancellation may come between a fault and the end of its superstep. */
    if (!cause.status && diagnose_first_fault(simulation->executable, simulation->machine))
        simulation->outcome = OUTCOME_FAULT;
    if (!ok)
        simulation->outcome = OUTCOME_ERROR;
    else if (simulation->trace && simulation->outcome != OUTCOME_ERROR)
        ok = finish_trace(simulation, error);
    ok = (simulation->ranks.count == 1 || ranks_end(&simulation->ranks, error)) && ok;
    close_trace(simulation);
    ok = ok && explain(simulation, &cause, error);
    error_clear(&cause);
    return ok;
}

bool simulation_run(struct simulation *simulation, struct error *error) {
    return simulation_advance(simulation, UINT64_MAX, false, error);
}

void simulation_cancel(struct simulation *simulation) { simulation->cancelled = true; }

bool simulation_is_cancelled(const struct simulation *simulation) { return simulation->cancelled; }

void simulation_print(const struct simulation *simulation, const char *text) {
    if (simulation->print)
        simulation->print(simulation->print_user, text);
}

void simulation_name_step(struct simulation *simulation, unsigned ipu, const char *name) {
    simulation->steps[ipu].record.name = name;
}

void simulation_count_host_bytes(struct simulation *simulation, unsigned ipu, uint64_t bytes_in,
                                 uint64_t bytes_out) {
    simulation->steps[ipu].record.off_chip.host_bytes_in += bytes_in;
    simulation->steps[ipu].record.off_chip.host_bytes_out += bytes_out;
}

const ipusim_executable *simulation_executable(const struct simulation *simulation) {
    return simulation->executable;
}

struct machine *simulation_machine(const struct simulation *simulation) {
    return simulation->machine;
}

enum outcome simulation_outcome(const struct simulation *simulation) { return simulation->outcome; }

uint64_t simulation_supersteps(const struct simulation *simulation) { return simulation->barriers; }

struct simulation_summary simulation_summarise(const struct simulation *simulation) {
    struct simulation_summary summary = {.outcome = simulation->outcome,
                                         .cycles = machine_cycle(simulation->machine),
                                         .supersteps =
                                             simulation->barriers + simulation->remote_supersteps,
                                         .totals = machine_counters(simulation->machine)};
    summary.instructions =
        summary.totals.supervisor_instructions + summary.totals.worker_instructions;
    for (unsigned ipu = 0; ipu < machine_chip_count(simulation->machine); ipu++) {
        const struct sim_chip *chip = machine_chip(simulation->machine, ipu);
        summary.supersteps += chip && summary.cycles > simulation->steps[ipu].start;
    }
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++)
        if (sim_parameters[id].provenance == SIM_ASSUMED)
            summary.assumed |= (sim_parameter_set)1 << id;
    summary.assumed &= rules_used(simulation);
    return summary;
}

const struct ranks *simulation_ranks(const struct simulation *simulation) {
    return &simulation->ranks;
}

void simulation_collect(struct simulation *simulation, const struct host_tensor *tensor) {
    simulation->collected[tensor - simulation->executable->tensors.items] = true;
}

struct buffer *simulation_stream(const struct simulation *simulation,
                                 const struct host_tensor *tensor) {
    return &simulation->streams[tensor - simulation->executable->tensors.items];
}
