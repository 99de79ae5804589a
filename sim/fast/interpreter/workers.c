/* Runs the workers. Trouble may leave an instruction half done, since the stretch is undone. */
#include "isa/operands.h"
#include "sim/fast/interpreter/steps.h"

/* The worker at the head of the queue. It lives in the host's registers. */
struct turn {
    struct interpreter *interpreter;
    struct runner *runner;
    struct sim_worker *worker;
    struct op *op;
    uint64_t cycle;
    uint64_t horizon; /* the next cycle of any other context */
    uint64_t round;   /* the cycles of a turn */
};

enum outcome { GOES_ON, WAITS, EXITS, NEEDS_STEPPER, NEEDS_CHECK, TROUBLE };

bool queue_worker(struct interpreter *interpreter, unsigned id) {
    struct sim_worker *worker = &interpreter->tile->workers[id];
    struct runner *runner = &interpreter->runners[id];
    if (!sim_is_executable(worker->pc))
        return false;
    runner->worker = worker;
    runner->op = op_at(interpreter, worker->pc);
    runner->cycle = runner->counted_until = worker->ready;
    runner->repeat_end = NULL;
    if (worker->repeat_count) {
        if (worker->pc < worker->repeat_first || worker->pc >= worker->repeat_end ||
            worker->pc % 8 ||
            !code_check_body(interpreter, worker->repeat_first, worker->repeat_end))
            return false;
        runner->repeat_end = op_at(interpreter, worker->repeat_end);
    }
    interpreter->free_slots &= ~(1U << id);
    enqueue(interpreter, runner);
    return true;
}

void settle_worker(struct interpreter *interpreter, struct runner *runner) {
    runner->worker->pc = pc_of(interpreter, runner->op);
    runner->worker->ready = runner->cycle;
    interpreter->busy_cycles += runner->cycle - runner->counted_until;
    runner->counted_until = runner->cycle;
}

/* Gives the extra cycles. Every turn counts as an instruction later on, which these are not. */
static uint64_t count_stall(struct interpreter *interpreter, const struct op *op,
                            enum sim_parameter_id rule, enum sim_stall stall) {
    struct sim_tile *tile = interpreter->tile;
    uint64_t extra = interpreter->target->values[rule] - 1;
    tile->rules_used |= (sim_parameter_set)1 << rule;
    tile->counters.stalls[stall] += extra;
    tile->counters.worker_instructions -= extra;
    if (interpreter->summarises && extra)
        summarise(interpreter, (struct sim_summary){.pc = pc_of(interpreter, op),
                                                    .stall = stall,
                                                    .stall_length = (uint32_t)extra});
    return extra * interpreter->target->workers;
}

ALWAYS_INLINE void write_m(const struct turn *turn, unsigned reg, uint32_t value) {
    if (reg < ISA_M_WRITABLE)
        turn->worker->m[reg] = value;
}

__attribute__((noinline)) static bool is_allowed(const struct interpreter *interpreter,
                                                 const struct op *op, struct sim_access access) {
    const struct sim_worker *worker = interpreter->first->worker;
    uint32_t pc = pc_of(interpreter, op);
    struct sim_fetch_range fetch = {pc + 4, pc + SIM_WORKER_FETCH_AHEAD};
    if (worker->repeat_count)
        fetch = (struct sim_fetch_range){worker->repeat_first, worker->repeat_end};
    return code_allows(interpreter, fetch, access);
}

ALWAYS_INLINE bool may_access(const struct turn *turn, uint32_t address, unsigned bytes,
                              bool is_store) {
    return __builtin_expect(is_plain_access(turn->interpreter, address, bytes), 1) ||
           is_allowed(turn->interpreter, turn->op,
                      (struct sim_access){address, (uint8_t)bytes, is_store});
}

ALWAYS_INLINE void load_a(const struct turn *turn, unsigned reg, uint32_t address, unsigned bytes) {
    if (reg >= ISA_A_WRITABLE)
        return;
    uint32_t *a = turn->worker->a + reg;
    if (bytes < 4)
        *a = load_narrow(turn->interpreter, address, bytes, ISA_WIDEN_BROADCAST);
    else if (bytes == 4)
        *a = load_word(turn->interpreter, address);
    else if (bytes == 8)
        memcpy(a, turn->interpreter->memory + address, 8);
    else
        memcpy(a, turn->interpreter->memory + address, 16);
}

ALWAYS_INLINE void store_words(const struct turn *turn, uint32_t address, const uint32_t *words,
                               unsigned bytes) {
    turn->interpreter->counters->stores++;
    keep_old_bytes(turn->interpreter, address);
    store_word(turn->interpreter, address, words[0]);
    if (bytes == 8)
        store_word(turn->interpreter, address + 4, words[1]);
}

enum direction { TO_M, FROM_M, TO_A, FROM_A };

ALWAYS_INLINE enum outcome access(const struct turn *turn, enum direction direction, unsigned bytes,
                                  bool steps) {
    const struct isa_insn *insn = &turn->op->insn;
    uint32_t *m = turn->worker->m;
    if (turn->cycle > turn->horizon)
        return WAITS;
    uint32_t address = address_of(insn, m, bytes, steps);
    bool is_store = direction == FROM_M || direction == FROM_A;
    if (!may_access(turn, address, bytes, is_store) || (bytes == 16 && address < SIM_REGION1_BASE))
        return TROUBLE;
    if (is_store)
        store_words(turn, address, (direction == FROM_M ? m : turn->worker->a) + insn->v, bytes);
    else
        turn->interpreter->counters->loads++;
    if (steps)
        write_m(turn, insn->p, stepped_pointer(insn, m, bytes));
    if (direction == TO_A)
        load_a(turn, insn->d, address, bytes);
    else if (direction == TO_M && bytes == 4)
        write_m(turn, insn->d, load_word(turn->interpreter, address));
    else if (direction == TO_M)
        write_m(turn, insn->d,
                load_narrow(turn->interpreter, address, bytes, insn->form->widening));
    return GOES_ON;
}

ALWAYS_INLINE enum outcome load_any_size(const struct turn *turn, enum direction direction) {
    const struct isa_form *form = turn->op->insn.form;
    return access(turn, direction, form->access_bytes, form->action == ISA_DO_LOAD_STEP);
}

ALWAYS_INLINE bool share_element(uint32_t first, uint32_t second) {
    uint32_t element_bits =
        first < SIM_REGION1_BASE ? ~(SIM_ELEMENT_BYTES - 1U) : ~(2 * SIM_ELEMENT_BYTES - 1U) | 8;
    return !((first ^ second) & element_bits);
}

ALWAYS_INLINE uint32_t paced(uint32_t pointer, uint32_t strides, struct isa_pace_access access,
                             unsigned bytes) {
    return pointer + (uint32_t)isa_pace_step(strides, access.selector) * bytes;
}

/* `second_bytes` is 0 without a second load. */
ALWAYS_INLINE enum outcome pace(const struct turn *turn, bool loads, unsigned second_bytes,
                                bool stores) {
    const struct isa_insn *insn = &turn->op->insn;
    const struct isa_pace_access *each = turn->op->pace;
    const uint32_t *m = turn->worker->m;
    if (turn->cycle > turn->horizon)
        return WAITS;
    uint32_t at[3], strides = m[insn->k];
    isa_unpack_pointers(m[insn->p], m[insn->p + 1], at);
    if ((loads && !may_access(turn, at[0], 8, false)) ||
        (second_bytes &&
         (!may_access(turn, at[1], second_bytes, false) || share_element(at[0], at[1]))) ||
        (stores && (!may_access(turn, at[2], 8, true) || (loads && share_element(at[0], at[2])))) ||
        (second_bytes && stores && (share_element(at[1], at[2]) || at[1] < SIM_REGION1_BASE)))
        return TROUBLE;
    turn->interpreter->counters->loads += loads + (second_bytes != 0);
    if (stores) {
        store_words(turn, at[2], turn->worker->a + insn->v, 8);
        at[2] = paced(at[2], strides, each[loads + (second_bytes != 0)], 8);
    }
    if (loads) {
        load_a(turn, each[0].reg, at[0], 8);
        at[0] = paced(at[0], strides, each[0], 8);
    }
    if (second_bytes) {
        load_a(turn, each[1].reg, at[1], second_bytes);
        at[1] = paced(at[1], strides, each[1], second_bytes);
    }
    uint64_t packed = isa_pack_pointers(at[0], at[1], at[2]);
    write_m(turn, insn->p, (uint32_t)packed);
    write_m(turn, insn->p + 1U, (uint32_t)(packed >> 32));
    return GOES_ON;
}

ALWAYS_INLINE void count_split_bundle(struct turn *turn) {
    turn->cycle += count_stall(turn->interpreter, turn->op, SIM_PARAMETER_worker_split_bundle,
                               SIM_STALL_WORKER_SPLIT_BUNDLE);
}

/* The turn then goes on by `words`, as it does after any group. */
ALWAYS_INLINE enum outcome go_to(struct turn *turn, struct op *target, unsigned words) {
    turn->op = target - words;
    return GOES_ON;
}

ALWAYS_INLINE enum outcome branch_if(struct turn *turn, bool is_taken, unsigned words) {
    if (!is_taken)
        return GOES_ON;
    if (UNLIKELY(turn->op->branch.is_split))
        count_split_bundle(turn);
    return go_to(turn, turn->op->branch.target, words);
}

ALWAYS_INLINE enum outcome branch_to(struct turn *turn, uint32_t target, unsigned words) {
    if (!sim_is_executable(target))
        return TROUBLE;
    struct op *op = op_at(turn->interpreter, target);
    if (target % 8 && (!op->is_read || op->word & ISA_COISSUE_BIT) &&
        code_is_split_bundle(turn->interpreter, op))
        count_split_bundle(turn);
    return go_to(turn, op, words);
}

ALWAYS_INLINE enum outcome repeat(struct turn *turn, unsigned words) {
    struct op *op = turn->op;
    struct sim_worker *worker = turn->worker;
    uint32_t first = pc_of(turn->interpreter, op + words);
    uint32_t end = first + 8 * (op->insn.j + 1U);
    if (!op->body_is_checked && !code_check_body(turn->interpreter, first, end))
        return TROUBLE;
    op->body_is_checked = true;
    worker->repeat_count = (worker->m[op->insn.s] + op->insn.i) & 0xffff;
    if (!worker->repeat_count)
        return go_to(turn, op_at(turn->interpreter, end), words);
    worker->repeat_first = first;
    worker->repeat_end = end;
    turn->runner->repeat_end = op_at(turn->interpreter, end);
    return GOES_ON;
}

ALWAYS_INLINE enum outcome move(const struct turn *turn, uint32_t value) {
    write_m(turn, turn->op->insn.d, value);
    return GOES_ON;
}

__attribute__((noinline)) static uint32_t other_integer_result(const struct isa_insn *insn,
                                                               const uint32_t *m) {
    return isa_integer_result(insn, m);
}

/* `words` is the size of the group. */
ALWAYS_INLINE enum outcome issue_main(struct turn *turn, enum op_kind kind, unsigned words) {
    const struct isa_insn *insn = &turn->op->insn;
    uint32_t *m = turn->worker->m;
    switch (kind) {
#define INTEGER_CASE(name)                                                                         \
    case OP_##name: m[insn->d] = integer_result(ISA_OP_##name, false, insn, m); return GOES_ON;    \
    case OP_##name##_IMMEDIATE:                                                                    \
        m[insn->d] = integer_result(ISA_OP_##name, true, insn, m);                                 \
        return GOES_ON;
        COMMON_INTEGER_OPS(INTEGER_CASE)
#undef INTEGER_CASE
    case OP_OTHER_INTEGER: return move(turn, other_integer_result(insn, m));
    case OP_NOTHING: return GOES_ON;
    case OP_ATOM: return move(turn, turn->worker->a[insn->s]);
    case OP_TAPACK: {
        uint64_t packed = isa_pack_pointers(m[insn->s], m[insn->t], m[insn->u]);
        write_m(turn, insn->d + 1U, (uint32_t)(packed >> 32));
        return move(turn, (uint32_t)packed);
    }
    case OP_CALL:
        move(turn, pc_of(turn->interpreter, turn->op + words));
        return branch_if(turn, true, words);
    case OP_JUMP: return branch_if(turn, true, words);
    case OP_BRZ: return branch_if(turn, isa_condition(ISA_OP_BRZ, m[insn->s]), words);
    case OP_BRNZ: return branch_if(turn, isa_condition(ISA_OP_BRNZ, m[insn->s]), words);
    case OP_BRNEG: return branch_if(turn, isa_condition(ISA_OP_BRNEG, m[insn->s]), words);
    case OP_BRPOS: return branch_if(turn, isa_condition(ISA_OP_BRPOS, m[insn->s]), words);
    case OP_BRNZDEC: {
        uint32_t count = m[insn->s];
        write_m(turn, insn->s, count - 1);
        return branch_if(turn, count != 0, words);
    }
    case OP_BR: return branch_to(turn, m[insn->s], words);
    case OP_RPT: return repeat(turn, words);
    case OP_GET:
        turn->cycle += count_stall(turn->interpreter, turn->op, SIM_PARAMETER_worker_get,
                                   SIM_STALL_WORKER_GET);
        return move(turn, (uint32_t)(turn->runner - turn->interpreter->runners));
    case OP_LOAD_M32: return access(turn, TO_M, 4, false);
    case OP_LOAD_M32_STEP: return access(turn, TO_M, 4, true);
    case OP_STORE_M32: return access(turn, FROM_M, 4, false);
    case OP_STORE_M32_STEP: return access(turn, FROM_M, 4, true);
    case OP_LOAD_M_NARROW: return load_any_size(turn, TO_M);
    case OP_LOAD_A32: return access(turn, TO_A, 4, false);
    case OP_LOAD_A32_STEP: return access(turn, TO_A, 4, true);
    case OP_STORE_A32: return access(turn, FROM_A, 4, false);
    case OP_STORE_A32_STEP: return access(turn, FROM_A, 4, true);
    case OP_LOAD_A64: return access(turn, TO_A, 8, false);
    case OP_LOAD_A64_STEP: return access(turn, TO_A, 8, true);
    case OP_STORE_A64: return access(turn, FROM_A, 8, false);
    case OP_STORE_A64_STEP: return access(turn, FROM_A, 8, true);
    case OP_LOAD_A_OTHER: return load_any_size(turn, TO_A);
    case OP_PACE_LOADS: return pace(turn, true, turn->op->pace[1].bytes, false);
    case OP_PACE_STORE: return pace(turn, false, 0, true);
    case OP_PACE_LOAD_STORE: return pace(turn, true, 0, true);
    case OP_PACE_ALL: return pace(turn, true, 8, true);
    case OP_EXIT: return turn->cycle > turn->horizon ? WAITS : EXITS;
    case OP_STEPPED: return turn->cycle > turn->horizon ? WAITS : NEEDS_STEPPER;
    case OP_TROUBLE: return TROUBLE;
    case OP_UNCHECKED: return NEEDS_CHECK;
    case OP_BUNDLE:
    case OP_AUX: break;
    }
    __builtin_unreachable();
}

ALWAYS_INLINE uint64_t call_handler(const struct turn *turn, const struct op *op) {
    const struct isa_insn *insn = &op->insn;
    const uint32_t *a = turn->worker->a;
    uint64_t s = word_pair(a[op->aux.sources[0]], a[op->aux.sources[1]]);
    uint64_t t = word_pair(a[op->aux.sources[2]], a[op->aux.sources[3]]);
    if (!op->aux.is_plain) {
        s = isa_broadcast(insn->form, s);
        t = insn->form->t_words ? t : insn->i;
    }
    struct isa_fpu *fpu = &turn->worker->fpu;
    return op->aux.quick ? op->aux.quick(fpu, s, t, insn->i, turn->interpreter->quick)
                         : insn->form->handler(fpu, s, t, insn->i);
}

/* An aux instruction, on its own or with the main half of a bundle. */
ALWAYS_INLINE enum outcome issue_with_aux(struct turn *turn, bool is_bundle) {
    struct op *aux = turn->op + is_bundle;
    struct sim_worker *worker = turn->worker;
    if (is_bundle && turn->op->kind >= OP_FIRST_ORDERED && turn->cycle > turn->horizon)
        return WAITS;
    uint64_t result = call_handler(turn, aux);
    if (UNLIKELY(worker->fpu.raised)) {
        if (worker->fpu.raised & worker->fpu.ctl & ISA_FP_FLAGS)
            return TROUBLE;
        worker->fpu.sts |= worker->fpu.raised;
        worker->fpu.raised = 0;
    }
    if (is_bundle && issue_main(turn, turn->op->kind, 2) != GOES_ON)
        return TROUBLE;
    if (aux->insn.a_writes) {
        worker->a[aux->insn.d] = word_lane(result, 0);
        if (aux->insn.form->data_words == 2)
            worker->a[aux->insn.d + 1] = word_lane(result, 1);
    }
    struct sim_counters *counters = turn->interpreter->counters;
    counters->amp_instructions += aux->aux.is_amp;
    counters->aux_instructions++;
    counters->bundles += is_bundle;
    counters->flop += aux->aux.flop;
    if (UNLIKELY(aux->aux.rule != SIM_PARAMETER_COUNT))
        turn->cycle +=
            count_stall(turn->interpreter, aux - is_bundle,
                        worker->fpu.shortcut ? SIM_PARAMETER_worker_shortcut : aux->aux.rule,
                        SIM_STALL_WORKER_MULTI_TURN);
    turn->op += is_bundle;
    if (is_bundle && turn->op + 1 == turn->runner->repeat_end) {
        if (--worker->repeat_count)
            return go_to(turn, op_at(turn->interpreter, worker->repeat_first), 1);
        turn->runner->repeat_end = NULL;
    }
    return GOES_ON;
}

ALWAYS_INLINE enum outcome take_turn(struct turn *turn, enum op_kind kind) {
    struct op *op = turn->op;
    enum outcome outcome = kind == OP_BUNDLE || kind == OP_AUX
                               ? issue_with_aux(turn, kind == OP_BUNDLE)
                               : issue_main(turn, kind, 1);
    if (outcome != GOES_ON)
        return outcome;
    op->executions++;
    turn->op++;
    turn->cycle += turn->round;
    return __builtin_expect(turn->cycle < turn->interpreter->end, 1) ? GOES_ON : WAITS;
}

static void exit_worker(struct interpreter *interpreter, struct runner *runner) {
    struct sim_tile *tile = interpreter->tile;
    unsigned id = (unsigned)(runner - interpreter->runners);
    const struct isa_insn *insn = &runner->op->insn;
    tile->now = runner->cycle;
    sim_worker_leave(tile, id, isa_condition(insn->form->op, runner->worker->m[insn->s]));
    tile->now++;
    runner->op->executions++;
    runner->op++;
    runner->cycle += interpreter->target->workers;
    settle_worker(interpreter, runner);
    dequeue_first(interpreter);
    interpreter->free_slots |= 1U << id;
    if (!tile->workers_running && interpreter->scope == INTERPRET_WORKERS)
        interpreter->end = tile->now;
    else if (tile->state == SIM_TILE_RUNNING)
        queue_supervisor(interpreter, tile->now);
}

static void step_worker(struct interpreter *interpreter, struct runner *runner) {
    struct sim_tile *tile = interpreter->tile;
    struct sim_worker *worker = runner->worker;
    uint64_t cycle = tile->now = runner->cycle;
    settle_worker(interpreter, runner);
    sim_worker_issue(tile, interpreter->stepper, (unsigned)(runner - interpreter->runners));
    if (tile->state == SIM_TILE_FAULTED)
        interpreter->trouble = cycle;
    runner->op = op_at(interpreter, worker->pc);
    runner->cycle = runner->counted_until = worker->ready;
    if (!worker->repeat_count)
        runner->repeat_end = NULL;
    /* The stepper may have looked at a branch's target. */
    if (sim_is_executable(worker->pc))
        code_is_split_bundle(interpreter, runner->op);
    dequeue_first(interpreter);
    enqueue(interpreter, runner);
}

/* Gives the next runner, or null after trouble. */
ALWAYS_INLINE struct runner *end_turns(const struct turn *turn, enum outcome outcome) {
    struct interpreter *interpreter = turn->interpreter;
    struct runner *runner = turn->runner;
    runner->op = turn->op;
    runner->cycle = turn->cycle;
    if (__builtin_expect(outcome == WAITS, 1))
        return move_back(interpreter, runner);
    if (outcome == NEEDS_CHECK)
        code_check_for_worker(interpreter, turn->op);
    else if (outcome == EXITS)
        exit_worker(interpreter, runner);
    else if (outcome == NEEDS_STEPPER)
        step_worker(interpreter, runner);
    else
        interpreter->trouble = turn->cycle;
    return interpreter->trouble == SIM_NEVER ? interpreter->first : NULL;
}

/* Each kind ends in a jump of its own to the next op's. A loop around a switch takes three jumps
 * for each instruction, and those would be most of its time. */
#ifndef __clang__
__attribute__((optimize("no-crossjumping", "no-tree-tail-merge")))
#endif
void run_workers(struct interpreter *interpreter) {
#define EACH_KIND(name) &&take_##name,
    static const void *const labels[] = {ALL_KINDS};
#undef EACH_KIND
    struct turn turn = {interpreter, .round = interpreter->target->workers};
    enum outcome outcome;
    for (struct runner *runner = interpreter->first;
         runner && runner->worker && runner->cycle < interpreter->end;
         runner = end_turns(&turn, outcome)) {
        turn.runner = runner;
        turn.worker = runner->worker;
        turn.op = runner->op;
        turn.cycle = runner->cycle;
        turn.horizon = runner->next->cycle;
        goto *labels[turn.op->worker_kind];
#define EACH_KIND(name)                                                                            \
    take_##name : outcome = take_turn(&turn, OP_##name);                                           \
    if (outcome == GOES_ON)                                                                        \
        goto *labels[turn.op->worker_kind];                                                        \
    continue;
        ALL_KINDS
#undef EACH_KIND
    }
}
