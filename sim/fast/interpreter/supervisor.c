/* Runs the supervisor. It never passes a worker's next cycle, since an exit gives it a slot. */
#include "isa/csr.h"
#include "sim/fast/interpreter/steps.h"

/* It lives in the host's registers. */
struct turn {
    struct interpreter *interpreter;
    struct sim_supervisor *supervisor;
    struct op *op;
    uint64_t cycle;
    uint64_t hazard;
    uint64_t cycles; /* that the instruction takes */
};

enum outcome { GOES_ON, WAITS, NEEDS_STEPPER, NEEDS_CHECK, TROUBLE };

/* Its first slot from a cycle on; a cycle beyond the stretch stays as it is. */
ALWAYS_INLINE uint64_t next_slot(const struct interpreter *interpreter, unsigned two_rounds,
                                 uint64_t cycle) {
    if (UNLIKELY(cycle >= interpreter->end))
        return cycle;
    unsigned slots = two_rounds >> interpreter->slot_of[cycle - interpreter->round_start];
    return __builtin_expect(slots & 1, 1) ? cycle : cycle + (unsigned)__builtin_ctz(slots);
}

static unsigned free_slots_of_two_rounds(const struct interpreter *interpreter) {
    return interpreter->free_slots | interpreter->free_slots << interpreter->target->workers;
}

static void leave_queue(struct interpreter *interpreter, const struct runner *runner) {
    struct runner *previous = &interpreter->end_of_queue, **link = &interpreter->first;
    for (; *link != runner; link = &previous->next)
        previous = *link;
    *link = runner->next;
    if (interpreter->last == runner)
        interpreter->last = previous;
}

void queue_supervisor(struct interpreter *interpreter, uint64_t from) {
    const struct sim_tile *tile = interpreter->tile;
    struct runner *runner = &interpreter->runners[SIM_SUPERVISOR];
    if (interpreter->supervisor_is_queued)
        leave_queue(interpreter, runner);
    interpreter->supervisor_is_queued = tile->state == SIM_TILE_RUNNING && interpreter->free_slots;
    if (!interpreter->supervisor_is_queued)
        return;
    runner->cycle = next_slot(interpreter, free_slots_of_two_rounds(interpreter),
                              max_u64(from, tile->supervisor.ready));
    enqueue(interpreter, runner);
}

ALWAYS_INLINE enum outcome write_writable(const struct turn *turn, unsigned reg, uint32_t value) {
    turn->supervisor->m[reg] = value;
    turn->supervisor->readable[reg] = turn->cycle + turn->hazard;
    return GOES_ON;
}

ALWAYS_INLINE enum outcome write_m(const struct turn *turn, unsigned reg, uint32_t value) {
    return reg < ISA_M_WRITABLE ? write_writable(turn, reg, value) : GOES_ON;
}

ALWAYS_INLINE enum outcome take_cycles(struct turn *turn, uint64_t cycles, enum sim_stall stall) {
    turn->cycles = cycles;
    turn->interpreter->counters->stalls[stall] += cycles - 1;
    return GOES_ON;
}

ALWAYS_INLINE enum outcome go_to(struct turn *turn, struct op *target) {
    turn->op = target - 1; /* it goes on by one, as after any instruction */
    return take_cycles(turn, turn->interpreter->target->supervisor_branch, SIM_STALL_BRANCH);
}

ALWAYS_INLINE enum outcome branch_if(struct turn *turn, bool is_taken) {
    return is_taken ? go_to(turn, turn->op->branch.target) : GOES_ON;
}

ALWAYS_INLINE enum outcome access(const struct turn *turn, bool is_store, unsigned bytes,
                                  bool steps) {
    struct interpreter *interpreter = turn->interpreter;
    const struct isa_insn *insn = &turn->op->insn;
    const uint32_t *m = turn->supervisor->m;
    uint32_t address = address_of(insn, m, bytes, steps);
    if (UNLIKELY(!is_plain_access(interpreter, address, bytes))) {
        uint32_t pc = pc_of(interpreter, turn->op);
        if (!code_allows(interpreter,
                         (struct sim_fetch_range){pc + 4, pc + SIM_SUPERVISOR_FETCH_AHEAD},
                         (struct sim_access){address, (uint8_t)bytes, is_store}))
            return TROUBLE;
    }
    (*(is_store ? &interpreter->counters->stores : &interpreter->counters->loads))++;
    if (is_store) {
        keep_old_bytes(interpreter, address);
        store_word(interpreter, address, m[insn->v]);
    }
    if (steps)
        write_m(turn, insn->p, stepped_pointer(insn, m, bytes));
    if (is_store)
        return GOES_ON;
    return write_m(turn, insn->d,
                   bytes == 4 ? load_word(interpreter, address)
                              : load_narrow(interpreter, address, bytes, insn->form->widening));
}

/* Two bits for each context, the supervisor's first. Polling reads little else. */
ALWAYS_INLINE uint32_t context_status(const struct interpreter *interpreter) {
    uint32_t running = ~interpreter->free_slots & ((1U << interpreter->target->workers) - 1);
    running = (running | running << 4) & 0x0f0f;
    running = (running | running << 2) & 0x3333;
    return ((running | running << 1) & 0x5555) << 2 | 1;
}

ALWAYS_INLINE enum outcome get(struct turn *turn) {
    struct sim_tile *tile = turn->interpreter->tile;
    uint32_t value;
    tile->now = turn->cycle;
    tile->supervisor.pc = pc_of(turn->interpreter, turn->op);
    if (turn->op->insn.i == CSR_CTXT_STS)
        value = context_status(turn->interpreter);
    else if (!sim_tile_get_csr(tile, SIM_SUPERVISOR, turn->op->insn.i, &value))
        return TROUBLE;
    write_m(turn, turn->op->insn.d, value);
    return take_cycles(turn, tile->target->supervisor_csr, SIM_STALL_CSR);
}

ALWAYS_INLINE enum outcome issue(struct turn *turn) {
    const struct isa_insn *insn = &turn->op->insn;
    const uint32_t *m = turn->supervisor->m;
    switch ((enum op_kind)turn->op->supervisor_kind) {
#define INTEGER_CASE(name)                                                                         \
    case OP_##name:                                                                                \
        return write_writable(turn, insn->d, integer_result(ISA_OP_##name, false, insn, m));       \
    case OP_##name##_IMMEDIATE:                                                                    \
        return write_writable(turn, insn->d, integer_result(ISA_OP_##name, true, insn, m));
        COMMON_INTEGER_OPS(INTEGER_CASE)
#undef INTEGER_CASE
    case OP_OTHER_INTEGER: return write_writable(turn, insn->d, isa_integer_result(insn, m));
    case OP_NOTHING: return GOES_ON;
    case OP_CALL:
        write_m(turn, insn->d, pc_of(turn->interpreter, turn->op + 1));
        return branch_if(turn, true);
    case OP_JUMP: return branch_if(turn, true);
    case OP_BRZ: return branch_if(turn, isa_condition(ISA_OP_BRZ, m[insn->s]));
    case OP_BRNZ: return branch_if(turn, isa_condition(ISA_OP_BRNZ, m[insn->s]));
    case OP_BRNEG: return branch_if(turn, isa_condition(ISA_OP_BRNEG, m[insn->s]));
    case OP_BRPOS: return branch_if(turn, isa_condition(ISA_OP_BRPOS, m[insn->s]));
    case OP_BRNZDEC: {
        uint32_t count = m[insn->s];
        write_m(turn, insn->s, count - 1);
        return branch_if(turn, count != 0);
    }
    case OP_BR:
        if (!sim_is_executable(m[insn->s]))
            return TROUBLE;
        return go_to(turn, op_at(turn->interpreter, m[insn->s]));
    case OP_GET: return get(turn);
    case OP_LOAD_M32: return access(turn, false, 4, false);
    case OP_LOAD_M32_STEP: return access(turn, false, 4, true);
    case OP_STORE_M32: return access(turn, true, 4, false);
    case OP_STORE_M32_STEP: return access(turn, true, 4, true);
    case OP_LOAD_M_NARROW:
        return access(turn, false, insn->form->access_bytes,
                      insn->form->action == ISA_DO_LOAD_STEP);
    case OP_STEPPED:
        if (turn->interpreter->scope == INTERPRET_SUPERVISOR && insn->form->action == ISA_DO_LAUNCH)
            return TROUBLE;
        return NEEDS_STEPPER;
    case OP_UNCHECKED: return NEEDS_CHECK;
    default: return TROUBLE;
    }
}

ALWAYS_INLINE bool meets_hazard(const struct turn *turn) {
    const uint64_t *readable = turn->supervisor->readable;
    const uint8_t *reads = turn->op->m_reads;
    return turn->cycle < readable[reads[0]] ||
           (reads[1] != ISA_M_ZERO &&
            turn->cycle < max_u64(readable[reads[1]], readable[reads[2]]));
}

ALWAYS_INLINE void note_issue(const struct turn *turn, const struct op *op) {
    summarise(turn->interpreter,
              (struct sim_summary){.cycle = turn->cycle,
                                   .pc = pc_of(turn->interpreter, op),
                                   .executions = 1,
                                   .hazard_stall = turn->supervisor->hazard_stall,
                                   .stall = op->kind == OP_GET ? SIM_STALL_CSR : SIM_STALL_BRANCH,
                                   .stall_length = (uint32_t)turn->cycles - 1,
                                   .is_supervisor = true});
}

ALWAYS_INLINE enum outcome run_until(struct interpreter *interpreter, uint64_t until, bool is_alone,
                                     bool summarises) {
    struct sim_tile *tile = interpreter->tile;
    struct runner *runner = interpreter->first;
    unsigned two_rounds = free_slots_of_two_rounds(interpreter);
    struct turn turn = {interpreter, &tile->supervisor, op_at(interpreter, tile->supervisor.pc),
                        .cycle = runner->cycle, .hazard = interpreter->target->supervisor_hazard};
    uint64_t ready = tile->supervisor.ready;
    uint64_t instructions = 0;
    enum outcome outcome = GOES_ON;
    do {
        /* An unchecked op may be another word's, and an invalid one faults first. */
        if (meets_hazard(&turn) && turn.op->supervisor_kind > OP_TROUBLE) {
            tile->supervisor.hazard_stall = (uint32_t)turn.hazard;
            tile->counters.stalls[SIM_STALL_HAZARD] += turn.hazard;
            ready = turn.cycle + turn.hazard;
            turn.cycle = is_alone ? ready : next_slot(interpreter, two_rounds, ready);
            if (UNLIKELY(turn.cycle >= until))
                break;
        }
        const struct op *op = turn.op;
        turn.cycles = 1;
        outcome = issue(&turn);
        if (outcome != GOES_ON)
            break;
        if (summarises)
            note_issue(&turn, op);
        tile->supervisor.hazard_stall = 0;
        instructions++;
        turn.op++;
        ready = turn.cycle + turn.cycles;
        turn.cycle = is_alone ? ready : next_slot(interpreter, two_rounds, ready);
    } while (turn.cycle < until);
    tile->counters.supervisor_instructions += instructions;
    tile->supervisor.pc = pc_of(interpreter, turn.op);
    tile->supervisor.ready = ready;
    tile->supervisor.all_readable = ready + turn.hazard;
    runner->cycle = turn.cycle;
    return outcome == GOES_ON ? WAITS : outcome;
}

/* A launch, a local sync, a delay or a put. */
static void step_supervisor(struct interpreter *interpreter, uint64_t cycle) {
    struct sim_tile *tile = interpreter->tile;
    unsigned was_running = tile->workers_running;
    tile->now = cycle;
    sim_supervisor_issue(tile, interpreter->stepper);
    bool is_fine = tile->state != SIM_TILE_FAULTED;
    dequeue_first(interpreter);
    interpreter->supervisor_is_queued = false;
    unsigned workers = (unsigned)interpreter->target->workers;
    unsigned id = interpreter->slot_of[cycle - interpreter->round_start];
    for (unsigned left = tile->workers_running - was_running; left && is_fine; left--) {
        is_fine = queue_worker(interpreter, id);
        id = id + 1 == workers ? 0 : id + 1;
    }
    if (is_fine)
        queue_supervisor(interpreter, cycle + 1);
    else
        interpreter->trouble = cycle;
}

void run_supervisor(struct interpreter *interpreter) {
    struct sim_tile *tile = interpreter->tile;
    struct runner *runner = interpreter->first;
    uint64_t until = min_u64(interpreter->end, runner->next->cycle);
    enum outcome outcome;
    if (interpreter->summarises)
        outcome = run_until(interpreter, until, false, true);
    else if (tile->workers_running)
        outcome = run_until(interpreter, until, false, false);
    else
        outcome = run_until(interpreter, until, true, false);
    if (outcome == WAITS) {
        move_back(interpreter, runner);
    } else if (outcome == NEEDS_CHECK) {
        code_check_for_supervisor(interpreter, op_at(interpreter, tile->supervisor.pc));
    } else if (outcome == NEEDS_STEPPER) {
        step_supervisor(interpreter, runner->cycle);
    } else {
        /* It has changed nothing yet, so only workers can be ahead. */
        interpreter->trouble = runner->cycle;
        if (!tile->workers_running)
            interpreter->end = runner->cycle;
    }
}
