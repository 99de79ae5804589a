/* Sees breakpoints and watchpoints hit, and steps end. */
#include <string.h>

#include "src/debug/debugger.h"
#include "src/executable/describe.h"

static bool is_better(const ipusim_debugger *debugger, const struct hit *hit,
                      const struct hit *best) {
    if (!hit->is_set || !best->is_set)
        return hit->is_set;
    if (hit->cycle != best->cycle)
        return debugger->looks_back ? hit->cycle > best->cycle : hit->cycle < best->cycle;
    return hit->point && !best->point;
}

static void offer(struct debugged_tile *debugged, struct hit hit) {
    const ipusim_debugger *debugger = debugged->debugger;
    hit.is_set = !debugger->looks_back || hit.cycle < debugger->cycle_limit;
    hit.tile = debugged->tile;
    if (is_better(debugger, &hit, &debugged->hit))
        debugged->hit = hit;
}

/* A step by lines heeds only the points of its own context, since others mostly run in step. */
static bool is_heeded(const struct debugged_tile *debugged, const struct hit *hit) {
    const ipusim_debugger *debugger = debugged->debugger;
    const struct point *point = &debugger->points.items[hit->point - 1];
    if (debugger->goal.is_set &&
        (debugged != debugger->stepping || hit->context != debugger->stepping_context ||
         (point->kind == IPUSIM_POINT_BREAK && !debugger->goal.has_begun)))
        return false;
    if (!(point->contexts >> hit->context & 1))
        return false;
    if (!point->condition)
        return true;
    struct focus focus = {&debugger->executable->tiles.items[debugged - debugger->tiles],
                          machine_tile(debugger_machine(debugger), debugged->tile), hit->context};
    struct error shown_at_the_stop = {0};
    bool holds = condition_holds(debugger, focus, hit->cycle, point->condition, &shown_at_the_stop);
    error_clear(&shown_at_the_stop);
    return holds;
}

static struct trigger *first_trigger(const struct debugged_tile *debugged, uint32_t number) {
    struct trigger *trigger = debugged->triggers.items;
    while (trigger->number != number)
        trigger++;
    return trigger;
}

/* Whether the tile had let enough hits pass before this cycle. */
static bool is_due(const struct debugged_tile *debugged, uint32_t number, uint64_t cycle) {
    const struct trigger *first = first_trigger(debugged, number);
    uint64_t ignored = debugged->debugger->points.items[number - 1].ignored;
    return !ignored || (first->passes.count >= ignored && first->passes.items[ignored - 1] < cycle);
}

/* `cycle` is that of the issue or the access. A tile may run ahead of the cycle at which the move
 * ends, so passes are kept with their cycles. */
static void reach_point(struct debugged_tile *debugged, struct hit hit, uint64_t cycle) {
    if (!is_heeded(debugged, &hit))
        return;
    if (is_due(debugged, hit.point, cycle)) {
        offer(debugged, hit);
    } else if (!debugged->debugger->looks_back) {
        struct trigger *first = first_trigger(debugged, hit.point);
        uint64_t *pass = ARRAY_PUSH(first->passes);
        if (pass)
            *pass = cycle;
        else
            offer(debugged, hit);
    }
}

void points_drop_future_passes(ipusim_debugger *debugger) {
    uint64_t now = debugger_cycle(debugger);
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        const struct debugged_tile *debugged = &debugger->tiles[index];
        for (size_t at = 0; at < debugged->triggers.count; at++) {
            struct trigger *trigger = &debugged->triggers.items[at];
            while (trigger->passes.count && trigger->passes.items[trigger->passes.count - 1] >= now)
                trigger->passes.count--;
        }
    }
}

static bool breaks_at(const struct debugged_tile *debugged, const struct trigger *trigger,
                      const struct hit *hit) {
    return trigger->kind == IPUSIM_POINT_BREAK && trigger->address == hit->pc &&
           hit->cycle != debugged->debugger->passed_breakpoints;
}

static void on_issuing(void *user, const struct sim_tile *tile, unsigned context) {
    struct debugged_tile *debugged = user;
    struct hit hit = {.cycle = tile->now, .context = context, .pc = context_pc(tile, context)};
    for (size_t index = 0; index < debugged->triggers.count; index++) {
        hit.point = debugged->triggers.items[index].number;
        if (breaks_at(debugged, &debugged->triggers.items[index], &hit))
            reach_point(debugged, hit, hit.cycle);
    }
}

/* `hit` has the cycle after the access, and who made it. */
static void watch_access(struct debugged_tile *debugged, struct sim_access access, struct hit hit) {
    for (size_t index = 0; index < debugged->triggers.count; index++) {
        const struct trigger *trigger = &debugged->triggers.items[index];
        if (trigger->kind & (access.is_store ? IPUSIM_POINT_WRITE : IPUSIM_POINT_READ) &&
            access.address < trigger->address + trigger->bytes &&
            trigger->address < access.address + access.bytes) {
            hit.point = trigger->number;
            hit.address = (uint32_t)max_u64(access.address, trigger->address);
            hit.is_store = access.is_store;
            reach_point(debugged, hit, hit.cycle - 1);
        }
    }
}

static void on_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    struct debugged_tile *debugged = user;
    ipusim_debugger *debugger = debugged->debugger;
    struct hit hit = {.cycle = issue->cycle + 1, .context = issue->context, .pc = issue->pc};
    for (unsigned index = 0; index < issue->access_count; index++)
        watch_access(debugged, issue->accesses[index], hit);
    if (debugged == debugger->stepping && issue->context == debugger->stepping_context &&
        (!debugger->goal.is_set || goal_is_reached(&debugger->goal, tile, issue)))
        offer(debugged, hit);
}

static void on_send(void *user, const struct sim_tile *tile, uint64_t cycle, struct sim_access read,
                    unsigned sctl) {
    (void)sctl;
    watch_access(user, read,
                 (struct hit){.cycle = cycle + 1,
                              .context = SIM_SUPERVISOR,
                              .pc = tile->supervisor.pc,
                              .by_exchange = true});
}

static void on_receive(void *user, const struct sim_tile *tile, uint64_t cycle,
                       struct sim_access write, unsigned sender, uint64_t sent_in) {
    (void)sender, (void)sent_in;
    on_send(user, tile, cycle, write, 0);
}

/* Lets the fast engine pass over whatever cannot hit a point. */
static void narrow_observer(struct debugged_tile *debugged) {
    if (debugged == debugged->debugger->stepping ||
        debugged->triggers.count > COUNT_OF(debugged->interests))
        return;
    struct sim_observer *observer = &debugged->observer;
    bool watches_data = false;
    for (size_t index = 0; index < debugged->triggers.count; index++) {
        const struct trigger *trigger = &debugged->triggers.items[index];
        bool is_code = trigger->kind == IPUSIM_POINT_BREAK;
        debugged->interests[index] = (struct sim_interest){
            trigger->address, is_code ? sizeof(uint32_t) : trigger->bytes, is_code};
        watches_data |= !is_code;
    }
    observer->is_selective = true;
    observer->interests = debugged->interests;
    observer->interest_count = debugged->triggers.count;
    if (!watches_data) {
        observer->sent = NULL;
        observer->received = NULL;
    }
}

void points_observe(ipusim_debugger *debugger, bool enabled) {
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        struct debugged_tile *debugged = &debugger->tiles[index];
        bool is_needed = enabled && ((debugged->triggers.count && !debugger->goal.is_set) ||
                                     debugged == debugger->stepping);
        debugged->observer = (struct sim_observer){.user = debugged,
                                                   .issuing = on_issuing,
                                                   .issued = on_issue,
                                                   .sent = on_send,
                                                   .received = on_receive};
        narrow_observer(debugged);
        machine_tile(debugger_machine(debugger), debugged->tile)->observer =
            is_needed ? &debugged->observer : NULL;
    }
}

struct hit points_take_hit(ipusim_debugger *debugger) {
    struct hit best = debugger->barrier;
    debugger->barrier.is_set = false;
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        struct hit *hit = &debugger->tiles[index].hit;
        if (is_better(debugger, hit, &best))
            best = *hit;
        hit->is_set = false;
    }
    return best;
}

static bool supervisor_issues_in(const struct sim_tile *tile, uint64_t cycle) {
    const struct sim_supervisor *supervisor = &tile->supervisor;
    const uint8_t *code = sim_tile_peek(tile, supervisor->pc, sizeof(uint32_t));
    if (tile->state != SIM_TILE_RUNNING || !code || cycle < supervisor->ready ||
        cycle < tile->workers[sim_slot_of(tile->target, cycle)].slot_free)
        return false;
    uint32_t word;
    struct isa_insn insn;
    memcpy(&word, code, sizeof word);
    for (unsigned left = isa_decode(word, &insn) ? insn.m_reads : 0; left; left &= left - 1)
        if (cycle < supervisor->readable[__builtin_ctz(left)])
            return false;
    return true;
}

struct hit points_foresee(const ipusim_debugger *debugger) {
    uint64_t cycle = debugger_cycle(debugger);
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        const struct debugged_tile *debugged = &debugger->tiles[index];
        if (debugged->triggers.count == 0)
            continue;
        const struct sim_tile *tile = machine_tile(debugger_machine(debugger), debugged->tile);
        const struct sim_worker *worker = &tile->workers[sim_slot_of(tile->target, cycle)];
        struct hit hit = {.is_set = true,
                          .cycle = cycle,
                          .tile = debugged->tile,
                          .context =
                              worker->running ? sim_slot_of(tile->target, cycle) : SIM_SUPERVISOR,
                          .pc = worker->running ? worker->pc : tile->supervisor.pc};
        for (size_t at = 0; at < debugged->triggers.count; at++) {
            hit.point = debugged->triggers.items[at].number;
            if (breaks_at(debugged, &debugged->triggers.items[at], &hit) &&
                (worker->running ? worker->ready == cycle : supervisor_issues_in(tile, cycle)) &&
                is_due(debugged, hit.point, cycle) && is_heeded(debugged, &hit))
                return hit;
        }
    }
    return (struct hit){0};
}
