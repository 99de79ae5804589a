/* Divides a run into stretches, and undoes one that meets trouble. */
#include "sim/fast/checkpoint.h"
#include "sim/fast/interpreter/stretch.h"
#include "sim/platform.h"

/* For the instructions that the stepper issues within a stretch. */
static void watch_access(void *watcher, unsigned context, struct sim_access access) {
    struct interpreter *interpreter = watcher;
    (void)context;
    if (access.is_store)
        keep_old_bytes(interpreter, access.address);
    if (!code_allows(interpreter, (struct sim_fetch_range){0}, access))
        interpreter->trouble = interpreter->tile->now;
}

static void record_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    (void)tile;
    summarise(user, sim_summary_of(issue));
}

struct interpreter *interpreter_create(const struct sim_target *target, enum sim_host_isa host_isa,
                                       struct sim_stepper *stepper, struct quick_cache *quick,
                                       struct sim_engine_statistics *statistics) {
    struct interpreter *interpreter = platform_map(sizeof *interpreter);
    if (!interpreter)
        return NULL;
    interpreter->target = target;
    interpreter->host_isa = host_isa;
    interpreter->stepper = stepper;
    interpreter->quick = quick;
    interpreter->statistics = statistics;
    interpreter->recorder = (struct sim_observer){.user = interpreter, .issued = record_issue};
    interpreter->end_of_queue.cycle = SIM_NEVER;
    for (unsigned cycle = 0; cycle < COUNT_OF(interpreter->slot_of); cycle++)
        interpreter->slot_of[cycle] = (uint8_t)(cycle % (unsigned)target->workers);
    return interpreter;
}

void interpreter_destroy(struct interpreter *interpreter) {
    platform_unmap(interpreter, sizeof *interpreter);
}

static bool open_stretch(struct interpreter *interpreter, uint64_t end) {
    struct sim_tile *tile = interpreter->tile;
    unsigned workers = (unsigned)interpreter->target->workers;
    interpreter->end = end;
    interpreter->trouble = SIM_NEVER;
    interpreter->first = interpreter->last = &interpreter->end_of_queue;
    interpreter->next_overwritten = interpreter->overwritten;
    interpreter->busy_cycles = interpreter->summary_count = 0;
    interpreter->supervisor_is_queued = false;
    interpreter->free_slots = (1U << workers) - 1;
    interpreter->round_start = tile->now - sim_slot_of(tile->target, tile->now);
    for (unsigned id = 0; id < workers; id++)
        if (tile->workers[id].running && !queue_worker(interpreter, id))
            return false;
    queue_supervisor(interpreter, tile->now);
    return tile->state != SIM_TILE_RUNNING || sim_is_executable(tile->supervisor.pc);
}

static void take_executions(struct interpreter *interpreter) {
    for (size_t index = 0; interpreter->summarises && index < interpreter->read_count; index++) {
        struct op *op = &interpreter->ops[interpreter->read_ops[index]];
        if (op->executions)
            summarise(interpreter, (struct sim_summary){.pc = pc_of(interpreter, op),
                                                        .executions = op->executions});
        op->executions = 0;
    }
}

static void keep_stretch(struct interpreter *interpreter) {
    struct sim_tile *tile = interpreter->tile;
    for (struct runner *runner = interpreter->first; runner->next; runner = runner->next)
        if (runner->worker)
            settle_worker(interpreter, runner);
    tile->counters.worker_instructions += interpreter->busy_cycles / interpreter->target->workers;
    /* Otherwise it stays in the cycle after the last exit. */
    if (sim_tile_is_live(tile))
        tile->now = interpreter->end;
    if (interpreter->summarises)
        interpreter->observer->summarised(interpreter->observer->user, interpreter->summaries,
                                          interpreter->summary_count);
    interpreter->statistics->counts[SIM_PATH_STRETCH_KEPT]++;
}

static void undo_stretch(struct interpreter *interpreter) {
    for (const struct overwritten *old = interpreter->next_overwritten;
         old-- > interpreter->overwritten;)
        memcpy(old->place, &old->bytes, sizeof old->bytes);
    checkpoint_restore(interpreter->tile, &interpreter->checkpoint);
    /* An op may have been read after a store to its word. */
    code_close(interpreter);
    interpreter->statistics->counts[SIM_PATH_STRETCH_UNDONE]++;
}

/* False if it ends before a cycle with trouble. */
static bool run_stretch(struct interpreter *interpreter, uint64_t end) {
    struct sim_tile *tile = interpreter->tile;
    checkpoint_copy(&interpreter->checkpoint, tile);
    for (bool is_clear = true; tile->now < end; is_clear = false) {
        if (!open_stretch(interpreter, end))
            return false;
        while (interpreter->first->cycle < interpreter->end && interpreter->trouble == SIM_NEVER)
            (interpreter->first->worker ? run_workers : run_supervisor)(interpreter);
        take_executions(interpreter);
        if (interpreter->trouble >= interpreter->end) {
            keep_stretch(interpreter);
            return is_clear && interpreter->trouble == SIM_NEVER;
        }
        end = interpreter->trouble;
        undo_stretch(interpreter);
    }
    return false;
}

bool interpreter_run(struct interpreter *interpreter, struct sim_tile *tile, uint64_t end,
                     enum interpreter_scope scope) {
    struct sim_stepper *stepper = interpreter->stepper;
    interpreter->tile = tile;
    interpreter->memory = (uint8_t *)((uintptr_t)tile->sram - SIM_MEMORY_BASE);
    interpreter->counters = &tile->counters;
    interpreter->scope = scope;
    interpreter->observer = tile->observer;
    interpreter->summarises = tile->observer && tile->observer->summarised;
    tile->observer = interpreter->summarises ? &interpreter->recorder : NULL;
    stepper->before_access = watch_access;
    stepper->watcher = interpreter;
    code_open(interpreter);
    bool is_clear = true;
    while (is_clear && tile->now < end && sim_tile_is_live(tile) &&
           (tile->workers_running || scope != INTERPRET_WORKERS))
        is_clear = run_stretch(interpreter, min_u64(end, tile->now + STRETCH_CYCLES));
    code_close(interpreter);
    stepper->before_access = NULL;
    tile->observer = interpreter->observer;
    return is_clear;
}
