#include "sim/fast/x86/translate.h"

#include <stdlib.h>

#include "isa/csr.h"
#include "isa/pace.h"

enum {
    WORDS_BEHIND = 512,
    REGION_WORDS = 2048,
    LONGEST_BLOCK = 24, /* a window that ends inside a block is stepped to its end */
};

struct place {
    struct group group;
    uint8_t bytes; /* 0 if no translated group starts here */
    bool is_seen, starts_block;
    size_t label;
    struct group *body; /* of the rpt that starts here */
    struct loop *loop;
};

struct jump {
    size_t site;
    uint32_t target;
};

struct region {
    struct emitter *emitter;
    const struct sim_tile *tile;
    struct sim_stepper *stepper;
    struct unit *unit;
    uint32_t base; /* the address of places[0] */
    struct place places[REGION_WORDS];
    struct place resumed; /* stands for the rpt whose body the worker is already in */
    uint32_t pending[2 * REGION_WORDS + 2];
    size_t pending_count, exit;
    unsigned m_uses[16];
    bool calls_handlers;
    ARRAY(struct jump) jumps;
};

static bool is_multi_turn(const struct isa_insn *aux) {
    return aux && sim_aux_turns_rule(aux->form->op) != SIM_PARAMETER_COUNT;
}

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

static bool is_action(const struct group *group, enum isa_action action) {
    return group->main.form && group->main.form->action == action;
}

static uint32_t body_bytes(const struct group *rpt) { return 8 * (rpt->main.j + 1U); }

/* The same as fetch_group outside a body, but rpt counts only along with all of its body. */
static uint32_t fetch_place(const struct sim_tile *tile, struct sim_stepper *stepper, uint32_t pc,
                            struct group *group) {
    uint32_t bytes = fetch_group(tile, stepper, pc, false, group);
    if (bytes && is_action(group, ISA_DO_RPT) &&
        !body_is_translatable(tile, stepper, pc + bytes, pc + bytes + body_bytes(group)))
        return 0;
    return bytes;
}

bool can_translate(const struct sim_tile *tile, struct sim_stepper *stepper,
                   const struct sim_worker *worker) {
    struct group group;
    if (worker->repeat_count)
        return body_is_translatable(tile, stepper, worker->repeat_first, worker->repeat_end);
    return fetch_place(tile, stepper, worker->pc, &group);
}

static struct place *place_at(struct region *region, uint32_t pc) {
    uint32_t index = (pc - region->base) / 4;
    return index < REGION_WORDS ? &region->places[index] : NULL;
}

static void reach(struct region *region, uint32_t pc, bool starts_block) {
    struct place *place = place_at(region, pc);
    if (!place)
        return;
    place->starts_block |= starts_block || place->is_seen;
    if (!place->is_seen)
        region->pending[region->pending_count++] = pc;
    place->is_seen = true;
}

static void note_group(struct region *region, const struct group *group, uint32_t pc,
                       uint32_t bytes, unsigned weight) {
    region->unit->first = (uint32_t)min_u64(region->unit->first, pc);
    region->unit->end = (uint32_t)max_u64(region->unit->end, pc + bytes);
    region->calls_handlers |= aux_calls_handler(&group->aux);
    for (unsigned reg = 0; group->main.form && reg < ISA_M_VERTEX_BASE + 1; reg++)
        region->m_uses[reg] += weight * (((group->main.m_reads >> reg) & 1) +
                                         (group->main.d == reg && !group->main.form->data_words));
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
        note_group(region, &place->body[index], first + 8 * index, 8, WEIGHT_OF_A_LOOP);
    }
    *loop = place->loop = loop_translate(region->emitter, place->body, length);
    reach(region, first + body_bytes(&place->group), true);
}

static bool is_conditional(const struct isa_insn *branch) {
    enum isa_op op = branch->form->op;
    return op != ISA_OP_BR && op != ISA_OP_BRI && op != ISA_OP_CALL;
}

static void explore(struct region *region) {
    while (region->pending_count) {
        uint32_t pc = region->pending[--region->pending_count];
        struct place *place = place_at(region, pc);
        const struct group *group = &place->group;
        place->bytes = (uint8_t)fetch_place(region->tile, region->stepper, pc, &place->group);
        if (!place->bytes)
            continue;
        note_group(region, group, pc, place->bytes, 1);
        uint32_t next = pc + place->bytes;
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
}

static void assign_registers(struct region *region) {
    static const uint8_t hosts[] = {RBP, R12, RSI, RDI, R8, R9, R10, R11};
    enum { PRESERVED_HOSTS = 2 };
    struct emitter *emitter = region->emitter;
    emitter->calls_handlers = region->calls_handlers;
    memset(emitter->m_hosts, NO_REGISTER, sizeof emitter->m_hosts);
    for (size_t host = 0; host < (region->calls_handlers ? PRESERVED_HOSTS : COUNT_OF(hosts));
         host++) {
        unsigned busiest = 0;
        for (unsigned reg = 1; reg < COUNT_OF(region->m_uses); reg++)
            busiest = region->m_uses[reg] > region->m_uses[busiest] ? reg : busiest;
        if (!region->m_uses[busiest])
            return;
        emitter->m_hosts[busiest] = hosts[host];
        region->m_uses[busiest] = 0;
    }
}

static void emit_fill(struct emitter *emitter) {
    x86_op(&emitter->code, X86_MOV | X86_WIDE, TURNS, IN_FRAME(turns));
    emit_fill_m(emitter);
    emit_fill_a(emitter);
}

static void emit_spill(struct emitter *emitter) {
    x86_op(&emitter->code, X86_MOV_TO | X86_WIDE, TURNS, IN_FRAME(turns));
    emit_spill_m(emitter);
    emit_spill_a(emitter);
}

static void emit_entry_and_exit(struct region *region) {
    struct emitter *emitter = region->emitter;
    struct x86_code *code = &emitter->code;
    region->unit->enter =
        (enum exit_reason(*)(struct frame *, const void *))(uintptr_t)(code->bytes + code->size);
    emit_prologue(emitter);
    x86_op(code, X86_MOV | X86_WIDE, RAX, x86_reg(RSI));
    x86_op(code, X86_MOV | X86_WIDE, MEMORY, IN_FRAME(memory));
    emit_fill(emitter);
    x86_op(code, X86_INDIRECT, X86_JMP, x86_reg(RAX));
    emitter->fault_exit = code->size;
    x86_constant(code, RAX, EXIT_FAULT);
    region->exit = code->size;
    emit_spill(emitter);
    emit_epilogue(emitter);
}

static void add_entry(struct region *region, uint32_t pc, uint32_t repeat_end) {
    const struct x86_code *code = &region->emitter->code;
    struct entry *entry = ARRAY_PUSH(region->unit->entries);
    region->emitter->out_of_memory |= !entry;
    if (entry)
        *entry = (struct entry){NULL, region->unit, pc, repeat_end, code->bytes + code->size};
}

static bool is_translated(struct region *region, uint32_t pc) {
    return place_at(region, pc) && place_at(region, pc)->bytes;
}

static void emit_jump(struct region *region, enum x86_condition condition, uint32_t target,
                      enum exit_reason reason) {
    struct emitter *emitter = region->emitter;
    if (!is_translated(region, target)) {
        emit_detour(emitter, condition,
                    (struct detour){DETOUR_EXIT, .reason = reason, .pc = target});
        return;
    }
    struct jump *jump = ARRAY_PUSH(region->jumps);
    emitter->out_of_memory |= !jump;
    if (jump)
        *jump = (struct jump){x86_jump(&emitter->code, condition), target};
    place_at(region, target)->starts_block = true;
}

/* What a run of groups costs, apart from multi-turn instructions and branches. */
struct cost {
    uint32_t turns, worst_turns;
    uint64_t tally, activity;
};

static void add_cost(struct cost *cost, const struct sim_target *target,
                     const struct group *group) {
    cost->turns += group_fixed_turns(target, group);
    cost->worst_turns += group_worst_turns(target, group);
    cost->tally += group_tally(group);
    cost->activity += group_activity(target, group);
}

/* Takes the turns of a whole block at its start, or leaves if the window might end within it. */
static void emit_cost(struct emitter *emitter, struct cost cost, uint32_t pc) {
    struct x86_code *code = &emitter->code;
    x86_immediate(code, X86_SUB | X86_WIDE, x86_reg(TURNS), cost.worst_turns);
    emit_detour(emitter, X86_LESS,
                (struct detour){DETOUR_EXIT, .reason = EXIT_OUT_OF_TURNS, .pc = pc,
                                .refund = cost.worst_turns});
    if (cost.worst_turns != cost.turns)
        x86_immediate(code, X86_ADD | X86_WIDE, x86_reg(TURNS), cost.worst_turns - cost.turns);
    emitter->prepaid_turns = cost.turns;
    if (cost.tally) {
        x86_constant(code, RAX, cost.tally);
        x86_op(code, X86_ADD_TO | X86_WIDE, RAX, IN_FRAME(tally));
    }
    if (cost.activity) {
        x86_constant(code, RAX, cost.activity);
        x86_op(code, X86_ADD_TO | X86_WIDE, RAX, IN_FRAME(activity));
    }
}

/* Everything but what a branch or rpt does to the flow of control. */
static void emit_group(struct emitter *emitter, const struct group *group) {
    const struct isa_insn *main = &group->main;
    bool is_held = emit_aux(emitter, group);
    emitter->is_multi_turn = group->aux.form && is_multi_turn(&group->aux);
    if (is_action(group, ISA_DO_GET)) {
        x86_immediate(&emitter->code, X86_ADD, IN_FRAME(gets), 1);
        x86_op(&emitter->code, X86_MOV, RAX, IN_FRAME(worker_id));
        emit_write_m(emitter, main->d, RAX);
    } else if (main->form && main->form->classes & (ISA_CLASS_LOAD | ISA_CLASS_STORE)) {
        emit_memory(emitter, main);
    } else if (main->form && !main->form->classes) {
        emit_integer(emitter, main);
    }
    if (is_held)
        emit_aux_result(emitter, group);
    emitter->prepaid_turns -= group_fixed_turns(emitter->target, group);
}

static enum x86_condition emit_condition(struct emitter *emitter, const struct isa_insn *insn,
                                         uint32_t next) {
    struct x86_code *code = &emitter->code;
    enum isa_op op = insn->form->op;
    if (insn->d < ISA_M_WRITABLE)
        x86_immediate(code, X86_MOV, m_operand(emitter, insn->d), next);
    if (!is_conditional(insn))
        return X86_ALWAYS;
    if (op == ISA_OP_BRNZDEC && insn->s < ISA_M_WRITABLE) {
        x86_immediate(code, X86_SUB, m_operand(emitter, insn->s), 1);
        return X86_NOT_BELOW;
    }
    x86_immediate(code, X86_CMP, m_operand(emitter, insn->s), 0);
    bool holds_for_zero = isa_condition(op, 0);
    if (holds_for_zero == isa_condition(op, 1))
        return holds_for_zero ? X86_NOT_SIGN : X86_SIGN;
    return holds_for_zero ? X86_ZERO : X86_NOT_ZERO;
}

static void emit_branch(struct region *region, const struct isa_insn *insn, uint32_t next) {
    struct emitter *emitter = region->emitter;
    struct x86_code *code = &emitter->code;
    if (!insn->form->has_immediate) {
        emit_read_m(emitter, RAX, insn->s);
        x86_op(code, X86_MOV_TO, RAX, IN_WORKER(pc));
        x86_constant(code, RAX, EXIT_BRANCHED);
        x86_aim(code, x86_jump(code, X86_ALWAYS), region->exit);
        return;
    }
    uint32_t target = isa_branch_target(insn, 0);
    enum x86_condition condition = emit_condition(emitter, insn, next);
    if (!is_translated(region, target) || !sim_is_split_bundle(region->tile, target)) {
        emit_jump(region, condition, target, EXIT_BRANCHED);
        return;
    }
    size_t skip = condition == X86_ALWAYS ? 0 : x86_jump(code, condition ^ 1);
    x86_immediate(code, X86_ADD, IN_FRAME(split_bundles), 1);
    x86_immediate(code, X86_SUB | X86_WIDE, x86_reg(TURNS),
                  (uint32_t)emitter->target->worker_split_bundle - 1);
    emit_jump(region, X86_ALWAYS, target, EXIT_BRANCHED);
    if (skip)
        x86_aim(code, skip, code->size);
}

/* The passes of an rpt that has set its registers: proven ones first, then checked ones. */
static void emit_passes(struct region *region, const struct place *place, uint32_t first) {
    struct emitter *emitter = region->emitter;
    struct x86_code *code = &emitter->code;
    uint32_t end = first + body_bytes(&place->group);
    add_entry(region, first, end);
    if (place->loop) {
        x86_immediate(code, X86_CMP, IN_WORKER(repeat_count), loop_least_passes(place->loop));
        size_t too_few = x86_jump(code, X86_BELOW);
        emit_spill(emitter);
        x86_op(code, X86_MOV | X86_WIDE, RDI, x86_reg(FRAME));
        x86_constant(code, RSI, (uintptr_t)place->loop);
        emit_call(emitter, (uintptr_t)loop_run);
        emit_fill(emitter);
        x86_immediate(code, X86_CMP, IN_WORKER(repeat_count), 0);
        emit_jump(region, X86_ZERO, end, EXIT_LEFT);
        x86_aim(code, too_few, code->size);
    }
    size_t top = code->size;
    struct cost cost = {0};
    for (size_t index = 0; index < (end - first) / 8; index++)
        add_cost(&cost, emitter->target, &place->body[index]);
    emit_cost(emitter, cost, first);
    for (size_t index = 0; index < (end - first) / 8; index++)
        emit_group(emitter, &place->body[index]);
    emit_join_pairs(emitter);
    x86_immediate(code, X86_SUB, IN_WORKER(repeat_count), 1);
    x86_aim(code, x86_jump(code, X86_NOT_ZERO), top);
}

static void emit_rpt(struct region *region, const struct place *place, uint32_t first) {
    struct emitter *emitter = region->emitter;
    struct x86_code *code = &emitter->code;
    const struct isa_insn *insn = &place->group.main;
    uint32_t end = first + body_bytes(&place->group);
    if (insn->form->has_immediate)
        x86_constant(code, RAX, insn->i);
    else
        emit_read_m(emitter, RAX, insn->s);
    x86_immediate(code, X86_AND, x86_reg(RAX), 0xffff);
    emit_jump(region, X86_ZERO, end, EXIT_LEFT);
    x86_op(code, X86_MOV_TO, RAX, IN_WORKER(repeat_count));
    x86_immediate(code, X86_MOV, IN_WORKER(repeat_first), first);
    x86_immediate(code, X86_MOV, IN_WORKER(repeat_end), end);
    emit_passes(region, place, first);
}

static bool ends_block(const struct group *group) {
    return group->main.form && group->main.form->classes & ISA_CLASS_CONTROL;
}

/* Gives the address that the block falls through to, or 0. */
static uint32_t emit_block(struct region *region, uint32_t first) {
    struct emitter *emitter = region->emitter;
    struct cost cost = {0};
    struct place *last;
    uint32_t end = first;
    unsigned length = 0;
    do {
        last = place_at(region, end);
        add_cost(&cost, emitter->target, &last->group);
        end += last->bytes;
    } while (!ends_block(&last->group) && ++length < LONGEST_BLOCK && is_translated(region, end) &&
             !place_at(region, end)->starts_block);

    place_at(region, first)->label = emitter->code.size;
    add_entry(region, first, 0);
    emit_cost(emitter, cost, first);
    for (uint32_t pc = first; pc < end; pc += place_at(region, pc)->bytes)
        emit_group(emitter, &place_at(region, pc)->group);
    emit_join_pairs(emitter);
    if (is_action(&last->group, ISA_DO_RPT)) {
        emit_rpt(region, last, end);
        return end + body_bytes(&last->group);
    }
    if (is_action(&last->group, ISA_DO_EXIT)) {
        enum x86_condition status = emit_condition(emitter, &last->group.main, end);
        x86_op(&emitter->code, X86_SET + status, 0, IN_FRAME(scratch[0]));
        emit_detour(emitter, X86_ALWAYS,
                    (struct detour){DETOUR_EXIT, .reason = EXIT_DONE, .pc = end});
        return 0;
    }
    if (!is_action(&last->group, ISA_DO_BRANCH))
        return end;
    emit_branch(region, &last->group.main, end);
    return is_conditional(&last->group.main) ? end : 0;
}

/* In order of address, so that falling through mostly needs no jump. */
static void emit_blocks(struct region *region, uint32_t falls_to) {
    for (uint32_t index = 0; index <= REGION_WORDS; index++) {
        uint32_t pc = region->base + 4 * index;
        struct place *place = place_at(region, pc);
        if (place && !(place->bytes && (place->starts_block || pc == falls_to)))
            continue;
        if (falls_to && (falls_to != pc || !place))
            emit_jump(region, X86_ALWAYS, falls_to, EXIT_LEFT);
        falls_to = place ? emit_block(region, pc) : 0;
    }
    for (size_t index = 0; index < region->jumps.count; index++)
        x86_aim(&region->emitter->code, region->jumps.items[index].site,
                place_at(region, region->jumps.items[index].target)->label);
    emit_detours(region->emitter, region->exit);
}

static void translate_region(struct region *region, const struct sim_worker *worker) {
    struct unit *unit = region->unit;
    unit->first = UINT32_MAX;
    if (worker->repeat_count) {
        region->resumed.group.main.j = (uint8_t)((worker->repeat_end - worker->pc) / 8 - 1);
        explore_body(region, &region->resumed, worker->pc);
    } else {
        reach(region, worker->pc, true);
    }
    explore(region);
    unit->words = malloc(unit->end - unit->first);
    region->emitter->out_of_memory |= !unit->words;
    if (region->emitter->out_of_memory)
        return;
    memcpy(unit->words, sim_at(region->tile, unit->first), unit->end - unit->first);
    unit->code_elements = footprint_elements(unit->first, unit->end + SIM_WORKER_FETCH_AHEAD - 4);
    assign_registers(region);
    emit_entry_and_exit(region);
    if (worker->repeat_count)
        emit_passes(region, &region->resumed, worker->pc);
    emit_blocks(region, worker->repeat_count ? worker->repeat_end : 0);
}

bool translate_unit(struct emitter *emitter, const struct sim_tile *tile,
                    struct sim_stepper *stepper, const struct sim_worker *worker,
                    struct unit *unit) {
    struct region *region = calloc(1, sizeof *region);
    if (!region)
        return false;
    region->emitter = emitter;
    region->tile = tile;
    region->stepper = stepper;
    region->unit = unit;
    region->base = worker->pc - 4 * WORDS_BEHIND;
    emitter->out_of_memory = false;
    emitter->detours.count = 0;
    translate_region(region, worker);
    for (size_t index = 0; index < REGION_WORDS; index++)
        free(region->places[index].body);
    free(region->resumed.body);
    free(region->jumps.items);
    free(region);
    return !emitter->out_of_memory;
}
