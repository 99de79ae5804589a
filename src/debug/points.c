/* Sets, changes and removes breakpoints and watchpoints. */
#include <stdlib.h>
#include <string.h>

#include "src/debug/debugger.h"

static void remove_point(ipusim_debugger *debugger, uint32_t number) {
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        struct debugged_tile *debugged = &debugger->tiles[index];
        size_t kept = 0;
        for (size_t at = 0; at < debugged->triggers.count; at++)
            if (debugged->triggers.items[at].number != number)
                debugged->triggers.items[kept++] = debugged->triggers.items[at];
            else
                free(debugged->triggers.items[at].passes.items);
        debugged->triggers.count = kept;
    }
    struct point *point = &debugger->points.items[number - 1];
    free(point->location);
    free(point->condition);
    free(point->tiles.items);
    *point = (struct point){0};
}

static bool find_instructions(const ipusim_debugger *debugger, struct focus focus,
                              const char *location, address_list *addresses, struct error *error) {
    if (!location_of_code(debugger, focus, location, addresses, error))
        return false;
    for (size_t at = 0; at < addresses->count; at++)
        if (!sim_is_executable(addresses->items[at]))
            return fail_argument(error, "no instruction can be at 0x%x", addresses->items[at]);
    return true;
}

static bool find_data(const ipusim_debugger *debugger, struct focus focus, const char *location,
                      struct trigger *trigger, address_list *addresses, struct error *error) {
    struct scope scope;
    struct place place;
    if (!debugger_scope(debugger, focus, 0, &scope, error) ||
        !location_of_data(&scope, location, false, &place))
        return false;
    if (!trigger->bytes)
        trigger->bytes = place.bytes ? place.bytes : sizeof(uint32_t);
    if (!ARRAY_PUSH(*addresses))
        return fail_memory(error);
    addresses->items[0] = place.address;
    return debugger_peek(focus, place.address, trigger->bytes, error) != NULL;
}

static bool add_trigger(ipusim_debugger *debugger, uint32_t tile, struct point *point,
                        struct trigger trigger, struct error *error) {
    struct focus focus;
    address_list addresses = {0};
    bool ok = debugger_focus(debugger, tile, SIM_SUPERVISOR, &focus, error) &&
              (trigger.kind == IPUSIM_POINT_BREAK
                   ? find_instructions(debugger, focus, point->location, &addresses, error)
                   : find_data(debugger, focus, point->location, &trigger, &addresses, error));
    for (size_t at = 0; ok && at < addresses.count; at++) {
        struct trigger *added =
            ARRAY_PUSH(debugger->tiles[focus.program - debugger->executable->tiles.items].triggers);
        trigger.address = addresses.items[at];
        if (added)
            *added = trigger;
        ok = added || fail_memory(error);
    }
    free(addresses.items);
    return ok && (tile_list_add(&point->tiles, tile) || fail_memory(error));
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
    *point =
        (struct point){.kind = trigger.kind, .location = strdup(location), .contexts = UINT32_MAX};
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

static struct point *find_point(const ipusim_debugger *debugger, uint32_t number,
                                struct error *error) {
    if (!handle_check(debugger, &debugger_type, error))
        return NULL;
    if (number && number <= debugger->points.count && debugger->points.items[number - 1].location)
        return &debugger->points.items[number - 1];
    fail_argument(error, "there is no breakpoint or watchpoint %u", number);
    return NULL;
}

static bool remove_points(ipusim_debugger *debugger, uint32_t number, struct error *error) {
    if (number && !find_point(debugger, number, error))
        return false;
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

void points_free(ipusim_debugger *debugger) {
    for (uint32_t number = 1; number <= debugger->points.count; number++)
        remove_point(debugger, number);
    for (size_t index = 0; index < debugger->executable->tiles.count; index++)
        free(debugger->tiles[index].triggers.items);
    free(debugger->points.items);
}

/* On the point's first tile. It is enough that it makes sense at one of its instructions. */
static bool check_condition(const ipusim_debugger *debugger, uint32_t number, const char *condition,
                            struct error *error) {
    struct focus focus;
    uint32_t tile = debugger->points.items[number - 1].tiles.items[0];
    if (!debugger_focus(debugger, tile, SIM_SUPERVISOR, &focus, error))
        return false;
    const struct debugged_tile *debugged =
        &debugger->tiles[focus.program - debugger->executable->tiles.items];
    for (size_t at = 0; at < debugged->triggers.count; at++) {
        const struct trigger *trigger = &debugged->triggers.items[at];
        if (trigger->number != number)
            continue;
        error_clear(error);
        if (condition_check(debugger, focus,
                            trigger->kind == IPUSIM_POINT_BREAK ? trigger->address : 0, condition,
                            error))
            return true;
    }
    return false;
}

bool debugger_set_condition(ipusim_debugger *debugger, uint32_t number, const char *condition,
                            struct error *error) {
    struct point *point = find_point(debugger, number, error);
    if (!point || (condition && !check_condition(debugger, number, condition, error)))
        return false;
    char *copy = condition ? strdup(condition) : NULL;
    if (condition && !copy)
        return fail_memory(error);
    free(point->condition);
    point->condition = copy;
    return true;
}

bool debugger_set_ignored(ipusim_debugger *debugger, uint32_t number, uint64_t count,
                          struct error *error) {
    struct point *point = find_point(debugger, number, error);
    if (!point)
        return false;
    point->ignored = count;
    for (size_t index = 0; index < debugger->executable->tiles.count; index++)
        for (size_t at = 0; at < debugger->tiles[index].triggers.count; at++)
            if (debugger->tiles[index].triggers.items[at].number == number)
                debugger->tiles[index].triggers.items[at].passes.count = 0;
    return true;
}

bool debugger_set_contexts(ipusim_debugger *debugger, uint32_t number, unsigned contexts,
                           struct error *error) {
    struct point *point = find_point(debugger, number, error);
    if (!point)
        return false;
    unsigned present = ((1U << debugger->executable->target.workers) - 1) | 1U << SIM_SUPERVISOR;
    if (!(contexts & present))
        return fail_argument(error, "the tiles have no such worker");
    point->contexts = (contexts & present) == present ? UINT32_MAX : contexts & present;
    return true;
}
