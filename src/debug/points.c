/* Breakpoints and watchpoints: setting them, and seeing them hit. */
#include <stdlib.h>
#include <string.h>

#include "src/debug/debugger.h"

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

static uint32_t breakpoint_at(const struct debugged_tile *debugged, uint32_t pc, uint64_t cycle) {
    for (size_t index = 0; index < debugged->triggers.count; index++) {
        const struct trigger *trigger = &debugged->triggers.items[index];
        if (trigger->kind == IPUSIM_POINT_BREAK && trigger->address == pc &&
            cycle != debugged->debugger->passed_breakpoints)
            return trigger->number;
    }
    return 0;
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
            offer(debugged, hit);
        }
    }
}

static void on_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    (void)tile;
    struct debugged_tile *debugged = user;
    struct hit hit = {.cycle = issue->cycle, .context = issue->context, .pc = issue->pc};
    hit.point = breakpoint_at(debugged, issue->pc, issue->cycle);
    if (hit.point)
        offer(debugged, hit);
    hit.cycle++;
    hit.point = 0;
    for (unsigned index = 0; index < issue->access_count; index++)
        watch_access(debugged, issue->accesses[index], hit);
    if (debugged == debugged->debugger->stepping &&
        issue->context == debugged->debugger->stepping_context)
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
        bool is_needed = enabled && (debugged->triggers.count || debugged == debugger->stepping);
        debugged->observer = (struct sim_observer){
            .user = debugged, .issued = on_issue, .sent = on_send, .received = on_receive};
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
        hit.point = breakpoint_at(debugged, hit.pc, cycle);
        if (hit.point &&
            (worker->running ? worker->ready == cycle : supervisor_issues_in(tile, cycle)))
            return hit;
    }
    return (struct hit){0};
}

static void remove_point(ipusim_debugger *debugger, uint32_t number) {
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        struct debugged_tile *debugged = &debugger->tiles[index];
        size_t kept = 0;
        for (size_t at = 0; at < debugged->triggers.count; at++)
            if (debugged->triggers.items[at].number != number)
                debugged->triggers.items[kept++] = debugged->triggers.items[at];
        debugged->triggers.count = kept;
    }
    struct point *point = &debugger->points.items[number - 1];
    free(point->location);
    free(point->tiles.items);
    *point = (struct point){0};
}

static bool resolve_trigger(struct focus focus, const char *location, struct trigger *trigger,
                            struct error *error) {
    uint32_t extent;
    if (!location_resolve(focus, location, &trigger->address, &extent, error))
        return false;
    if (trigger->kind == IPUSIM_POINT_BREAK)
        return sim_is_executable(trigger->address) ||
               fail_argument(error, "no instruction can be at 0x%x", trigger->address);
    trigger->bytes = trigger->bytes ? trigger->bytes : extent ? extent : sizeof(uint32_t);
    return debugger_peek(focus, trigger->address, trigger->bytes, error) != NULL;
}

static bool add_trigger(ipusim_debugger *debugger, uint32_t tile, struct point *point,
                        struct trigger trigger, struct error *error) {
    struct focus focus;
    if (!debugger_focus(debugger, tile, SIM_SUPERVISOR, &focus, error) ||
        !resolve_trigger(focus, point->location, &trigger, error))
        return false;
    struct debugged_tile *debugged =
        &debugger->tiles[focus.program - debugger->executable->tiles.items];
    struct trigger *added = ARRAY_PUSH(debugged->triggers);
    if (!added || !tile_list_add(&point->tiles, tile))
        return fail_memory(error);
    *added = trigger;
    return true;
}

static bool add_on_chosen_tiles(ipusim_debugger *debugger, const char *tiles, struct point *point,
                                struct trigger trigger, struct error *error) {
    tile_list chosen = {0};
    bool ok = tile_list_parse(tiles, sim_pod_tiles(&debugger->executable->target), &chosen, error);
    for (size_t index = 0; ok && index < chosen.count; index++)
        ok = add_trigger(debugger, chosen.items[index], point, trigger, error);
    free(chosen.items);
    return ok;
}

static bool add_wherever_possible(ipusim_debugger *debugger, struct point *point,
                                  struct trigger trigger, struct error *error) {
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        struct error absent = {0};
        add_trigger(debugger, debugger->tiles[index].tile, point, trigger, &absent);
        bool is_fatal = absent.status == IPUSIM_NO_MEMORY;
        error_clear(&absent);
        if (is_fatal)
            return fail_memory(error);
    }
    /* Failing everywhere, it fails again on the first tile to say why. */
    return point->tiles.count ||
           add_trigger(debugger, debugger->tiles[0].tile, point, trigger, error);
}

static bool add_point(ipusim_debugger *debugger, const char *tiles, const char *location,
                      struct trigger trigger, struct error *error) {
    if (trigger.kind < IPUSIM_POINT_BREAK || trigger.kind > IPUSIM_POINT_ACCESS || !location)
        return fail_argument(error, "the point's kind is unknown, or its location is null");
    struct point *point = ARRAY_PUSH(debugger->points);
    if (!point)
        return fail_memory(error);
    trigger.number = (uint32_t)debugger->points.count;
    *point = (struct point){.kind = trigger.kind, .location = strdup(location)};
    if ((point->location || fail_memory(error)) &&
        (tiles ? add_on_chosen_tiles(debugger, tiles, point, trigger, error)
               : add_wherever_possible(debugger, point, trigger, error)))
        return true;
    remove_point(debugger, trigger.number);
    debugger->points.count--;
    return false;
}

bool debugger_add_point(ipusim_debugger *debugger, int32_t kind, const char *tiles,
                        const char *location, uint32_t bytes, uint32_t *number,
                        struct error *error) {
    struct trigger trigger = {.kind = kind, .bytes = bytes};
    if (handle_check(debugger, &debugger_type, error) &&
        add_point(debugger, tiles, location, trigger, error) && number)
        *number = (uint32_t)debugger->points.count;
    return error->status == IPUSIM_OK;
}

static bool remove_points(ipusim_debugger *debugger, uint32_t number, struct error *error) {
    if (number > debugger->points.count || (number && !debugger->points.items[number - 1].location))
        return fail_argument(error, "there is no breakpoint or watchpoint %u", number);
    for (uint32_t each = 1; each <= debugger->points.count; each++)
        if (number == 0 || number == each)
            remove_point(debugger, each);
    return true;
}

bool debugger_remove_point(ipusim_debugger *debugger, uint32_t number, struct error *error) {
    if (handle_check(debugger, &debugger_type, error))
        remove_points(debugger, number, error);
    return error->status == IPUSIM_OK;
}
