#include "sim/fast/x86/region.h"

#include <stdlib.h>

#include "isa/csr.h"
#include "isa/pace.h"

enum { LARGEST_SIZE = 3072, COPIES_OF_A_BODY = 3 };

static bool can_emit_main(const struct isa_insn *insn, const struct isa_insn *aux) {
    switch (insn->form->action) {
    case ISA_DO_INTEGER: return can_emit_integer(insn);
    case ISA_DO_PACE: return !isa_pace_destinations_overlap(insn);
    case ISA_DO_GET: return insn->i == CSR_WSR && !is_multi_turn(aux);
    case ISA_DO_BRANCH:
        return !is_multi_turn(aux) &&
               (!insn->form->has_immediate || sim_is_executable(isa_branch_target(insn, 0)));
    case ISA_DO_PUT:
    case ISA_DO_TRAP: return false;
    default: return true;
    }
}

/* Whether a slow load or AMP instruction shares its bundle with something else that may be slow. */
static bool has_rival_turns(const struct sim_target *target, const struct sim_group *group) {
    bool main_may_stall = group->main && (group->main->form->action == ISA_DO_GET ||
                                          group->main->form->action == ISA_DO_BRANCH);
    return sim_unit_turns(target, group->main, group->aux) > 1 &&
           (main_may_stall || is_multi_turn(group->aux));
}

/* Gives the group's size, or 0 if it is left to the stepper. */
static uint32_t fetch_group(const struct sim_tile *tile, struct sim_stepper *stepper, uint32_t pc,
                            bool in_rpt, struct group *group) {
    struct sim_group fetched;
    if (!sim_is_executable(pc) || sim_worker_fetch(tile, stepper, pc, in_rpt, &fetched))
        return 0;
    if (fetched.main &&
        (!can_emit_main(fetched.main, fetched.aux) || has_rival_turns(tile->target, &fetched)))
        return 0;
    if (fetched.aux && fetched.aux->form->classes & ISA_CLASS_SYSTEM &&
        !isa_csr_exists(ISA_WORKER, ISA_CSR_UPPER, fetched.aux->i, tile->target->arch))
        return 0;
    *group = (struct group){fetched.main ? *fetched.main : (struct isa_insn){0},
                            fetched.aux ? *fetched.aux : (struct isa_insn){0}};
    return fetched.bytes;
}

static bool body_is_translatable(const struct sim_tile *tile, struct sim_stepper *stepper,
                                 uint32_t first, uint32_t end) {
    struct group group;
    for (uint32_t pc = first; pc < end; pc += 8)
        if (!fetch_group(tile, stepper, pc, true, &group))
            return false;
    return first % 8 == 0 && sim_is_executable(end);
}

/* The same as fetch_group outside a body, but rpt counts only along with all of its body. */
static uint32_t fetch_place(const struct sim_tile *tile, struct sim_stepper *stepper, uint32_t pc,
                            struct group *group) {
    uint32_t bytes = fetch_group(tile, stepper, pc, false, group);
    if (bytes && is_action(group, ISA_DO_RPT) &&
        !body_is_translatable(tile, stepper, pc + bytes, pc + bytes + body_bytes(group)))
        return 0;
    return bytes;
}

bool region_can_start(const struct sim_tile *tile, struct sim_stepper *stepper,
                      const struct sim_worker *worker) {
    struct group group;
    if (worker->repeat_count)
        return body_is_translatable(tile, stepper, worker->repeat_first, worker->repeat_end);
    return fetch_place(tile, stepper, worker->pc, &group);
}

static void reach(struct region *region, uint32_t pc, bool starts_block) {
    if (!sim_is_executable(pc))
        return;
    uint16_t *number = &region->numbers[(pc - SIM_MEMORY_BASE) / 4];
    if (*number) {
        region->places[*number - 1].starts_block = true;
    } else if (region->place_count < MOST_PLACES) {
        region->places[region->place_count] =
            (struct place){.pc = pc, .starts_block = starts_block};
        *number = (uint16_t)++region->place_count;
    }
}

static void note_group(struct region *region, const struct group *group, unsigned weight) {
    region->calls_handlers |= aux_calls_handler(&group->aux);
    if (!group->main.form)
        return;
    for (unsigned left = group->main.m_reads; left; left &= left - 1)
        region->m_uses[__builtin_ctz(left)] += weight;
    if (!group->main.form->data_words)
        region->m_uses[group->main.d] += weight;
}

static void explore_body(struct region *region, struct place *place, uint32_t first) {
    enum { WEIGHT_OF_A_LOOP = 8 };
    size_t length = body_bytes(&place->group) / 8;
    void **loop = ARRAY_PUSH(region->unit->allocations);
    place->body = calloc(length, sizeof *place->body);
    region->emitter->out_of_memory |= !loop || !place->body;
    if (region->emitter->out_of_memory)
        return;
    for (uint32_t index = 0; index < length; index++) {
        fetch_group(region->tile, region->stepper, first + 8 * index, true, &place->body[index]);
        note_group(region, &place->body[index], WEIGHT_OF_A_LOOP);
    }
    region->size += COPIES_OF_A_BODY * length;
    *loop = place->loop = loop_translate(region->emitter, place->body, length);
    reach(region, first + body_bytes(&place->group), true);
}

static void explore_place(struct region *region, struct place *place) {
    const struct group *group = &place->group;
    place->bytes = (uint8_t)fetch_place(region->tile, region->stepper, place->pc, &place->group);
    if (!place->bytes)
        return;
    region->size++;
    note_group(region, group, 1);
    uint32_t next = place->pc + place->bytes;
    if (is_action(group, ISA_DO_RPT)) {
        explore_body(region, place, next);
    } else if (is_action(group, ISA_DO_BRANCH)) {
        if (group->main.form->has_immediate)
            reach(region, isa_branch_target(&group->main, 0), true);
        if (is_conditional(&group->main) || group->main.form->op == ISA_OP_CALL)
            reach(region, next, true);
    } else if (!is_action(group, ISA_DO_EXIT)) {
        reach(region, next, false);
    }
}

static int address_order(const void *a, const void *b) {
    uint32_t first = (*(struct place *const *)a)->pc, second = (*(struct place *const *)b)->pc;
    return (first > second) - (first < second);
}

static bool add_range(struct unit *unit, uint32_t first, uint32_t end) {
    struct code_range *last =
        unit->ranges.count ? &unit->ranges.items[unit->ranges.count - 1] : NULL;
    if (last && first >= last->first && first <= last->end) {
        last->end = (uint32_t)max_u64(last->end, end);
        return true;
    }
    last = ARRAY_PUSH(unit->ranges);
    if (last)
        *last = (struct code_range){first, end};
    return last;
}

static bool keep_words(struct region *region, const struct sim_worker *worker) {
    struct unit *unit = region->unit;
    for (size_t index = 0; index < region->place_count; index++) {
        const struct place *place = region->sorted[index];
        uint32_t bytes = place->bytes + (place->body ? body_bytes(&place->group) : 0);
        if (bytes && !add_range(unit, place->pc, place->pc + bytes))
            return false;
    }
    if (worker->repeat_count && !add_range(unit, worker->pc, worker->repeat_end))
        return false;
    for (size_t index = 0; index < unit->ranges.count; index++) {
        struct code_range range = unit->ranges.items[index];
        size_t words = (range.end - range.first) / 4;
        if (!ARRAY_RESERVE(unit->words, unit->words.count + words))
            return false;
        memcpy(unit->words.items + unit->words.count, sim_at(region->tile, range.first), 4 * words);
        unit->words.count += words;
        unit->code_elements |=
            footprint_elements(range.first, range.end + SIM_WORKER_FETCH_AHEAD - 4);
    }
    return true;
}

/* Breadth first, so that a unit with no room for all holds what is nearest. */
void region_explore(struct region *region, const struct sim_worker *worker) {
    struct unit *unit = region->unit;
    if (worker->repeat_count) {
        region->resumed.group.main.j = (uint8_t)((worker->repeat_end - worker->pc) / 8 - 1);
        explore_body(region, &region->resumed, worker->pc);
    }
    for (size_t index = unit->seeds.count; index-- > 0;)
        reach(region, unit->seeds.items[index], true);
    for (size_t index = 0; index < region->place_count; index++) {
        if (region->size < LARGEST_SIZE)
            explore_place(region, &region->places[index]);
        region->sorted[index] = &region->places[index];
    }
    unit->has_room = region->size < LARGEST_SIZE / 2;
    qsort((void *)region->sorted, region->place_count, sizeof *region->sorted, address_order);
    region->emitter->out_of_memory |= !keep_words(region, worker);
}

void region_clear(struct region *region) {
    for (const struct place *place = region->places; place < region->places + region->place_count;
         place++) {
        region->numbers[(place->pc - SIM_MEMORY_BASE) / 4] = 0;
        free(place->body);
    }
    free(region->resumed.body);
    free(region->jumps.items);
    memset(region, 0, offsetof(struct region, numbers));
}
