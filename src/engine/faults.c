/* Error codes with their recovery actions, and faults that the caller plants. A fault at a step is
 * a trap put in place of the step's first instruction, as a debugger would. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/runtime/diagnosis.h"
#include "src/support/suggest.h"

static const struct code {
    const char *name;
    enum sim_fault_kind kind; /* what stops the tile */
    ipusim_status status;
    ipusim_recovery recovery;
} codes[] = {
    [IPUSIM_FAULT_UNKNOWN] = {"unknown", SIM_MEMERR, IPUSIM_DEVICE_FAILED,
                              IPUSIM_RECOVERY_FULL_RESET},
#define TILE_FAULT(name, kind)                                                                     \
    { name, kind, IPUSIM_PROGRAM_FAILED, IPUSIM_RECOVERY_IPU_RESET }
    [IPUSIM_FAULT_TRAP] = TILE_FAULT("trap", SIM_PBRK0),
    [IPUSIM_FAULT_FP_INVALID_OPERATION] = TILE_FAULT("fp_invalid_operation", SIM_FP),
    [IPUSIM_FAULT_FP_DIVIDE_BY_ZERO] = TILE_FAULT("fp_divide_by_zero", SIM_FP),
    [IPUSIM_FAULT_FP_OVERFLOW] = TILE_FAULT("fp_overflow", SIM_FP),
    [IPUSIM_FAULT_MEMORY_CONFLICT] = TILE_FAULT("memory_conflict", SIM_CONFLICT),
    [IPUSIM_FAULT_EXCHANGE_CONFIGURATION] = TILE_FAULT("exchange_configuration", SIM_EXCONF),
    [IPUSIM_FAULT_INVALID_ADDRESS] = TILE_FAULT("invalid_address", SIM_INVALID_ADDR),
    [IPUSIM_FAULT_INVALID_OPERAND] = TILE_FAULT("invalid_operand", SIM_INVALID_OP),
    [IPUSIM_FAULT_INVALID_PC] = TILE_FAULT("invalid_pc", SIM_INVALID_PC),
    [IPUSIM_FAULT_INVALID_INSTRUCTION] = TILE_FAULT("invalid_instruction", SIM_INVALID_INSTR),
    [IPUSIM_FAULT_EXCHANGE_ERROR] = TILE_FAULT("exchange_error", SIM_EXERR),
#undef TILE_FAULT
    [IPUSIM_FAULT_MEMORY_ERROR] = {"memory_error", SIM_MEMERR, IPUSIM_DEVICE_FAILED,
                                   IPUSIM_RECOVERY_IPU_RESET},
    [IPUSIM_FAULT_SOFT_ERROR] = {"soft_error", SIM_MEMERR, IPUSIM_DEVICE_FAILED,
                                 IPUSIM_RECOVERY_IPU_RESET},
    [IPUSIM_FAULT_LINK_DOWN] = {"link_down", SIM_EXERR, IPUSIM_DEVICE_FAILED,
                                IPUSIM_RECOVERY_LINK_RESET},
    [IPUSIM_FAULT_HOST_LINK_DOWN] = {"host_link_down", SIM_EXERR, IPUSIM_DEVICE_FAILED,
                                     IPUSIM_RECOVERY_PARTITION_RESET},
    [IPUSIM_FAULT_HOST_SYNC_TIMEOUT] = {"host_sync_timeout", SIM_EXERR, IPUSIM_TIMED_OUT,
                                        IPUSIM_RECOVERY_IPU_RESET},
    [IPUSIM_FAULT_MEMORY_FAILURE] = {"memory_failure", SIM_MEMERR, IPUSIM_DEVICE_FAILED,
                                     IPUSIM_RECOVERY_FULL_RESET},
};

static const char planted_cause[] = "the fault was planted";

const char *fault_name(ipusim_fault_code code) {
    return code > 0 && (size_t)code < COUNT_OF(codes) ? codes[code].name : "";
}

bool fail_with_code(ipusim_fault_code code, struct error *error) {
    error->status = codes[code].status;
    error->class_name = codes[code].name;
    error->recovery = codes[code].recovery;
    error_add_field(error, "code", code);
    return false;
}

/* The bits of $FP_STS are in the order of the three codes. */
static ipusim_fault_code code_of(const struct sim_fault *fault) {
    if (fault->kind == SIM_FP && fault->fp_flags)
        return IPUSIM_FAULT_FP_INVALID_OPERATION + __builtin_ctz(fault->fp_flags);
    ipusim_fault_code code = IPUSIM_FAULT_MEMORY_ERROR;
    while (code > IPUSIM_FAULT_TRAP && codes[code].kind != fault->kind)
        code--;
    return code;
}

/* Whether `name` is the step's name, or a whole part of it between slashes. */
static bool names_step(const char *name, const char *step) {
    size_t length = strlen(name);
    for (const char *at = step; length && (at = strstr(at, name)); at++)
        if ((at == step || at[-1] == '/') && (!at[length] || at[length] == '/'))
            return true;
    return false;
}

static bool add_trap(struct planted_fault *fault, uint32_t address, struct error *error) {
    struct planted_trap *trap = ARRAY_PUSH(fault->traps);
    if (trap)
        *trap = (struct planted_trap){.address = address};
    return trap || fail_memory(error);
}

/* A step is one of the tile's own, or else a label in its code. */
static bool find_step(const struct tile_program *program, const char *name,
                      struct planted_fault *fault, struct suggestion *suggestion,
                      struct error *error) {
    for (size_t i = 0; i < program->symbols.count; i++) {
        const struct tile_symbol *symbol = &program->symbols.items[i];
        if (symbol->is_code && names_step(name, symbol->name) &&
            !add_trap(fault, symbol->address, error))
            return false;
        if (symbol->is_code && !suggestion->best)
            suggestion_offer(suggestion, symbol->name);
    }
    struct tile_symbol label;
    if (fault->traps.count || !tile_program_find_code(program, name, &label) || !label.is_code)
        return true;
    return add_trap(fault, label.address, error);
}

static bool choose_tile(const ipusim_executable *executable, const char *step,
                        struct planted_fault *fault, struct error *error) {
    struct suggestion suggestion = {.word = step};
    bool is_used = false;
    for (size_t i = 0; i < executable->tiles.count; i++) {
        const struct tile_program *program = &executable->tiles.items[i];
        if (fault->tile != IPUSIM_ANY_TILE && fault->tile != program->tile)
            continue;
        is_used = true;
        if (step && !find_step(program, step, fault, &suggestion, error))
            return false;
        if (!step || fault->traps.count) {
            fault->tile = program->tile;
            return true;
        }
    }
    if (!is_used)
        return fail_as(error, "invalid_tile_mapping", "the program does not use tile %u",
                       fault->tile);
    return fail_as(error, "unknown_step", "%s step '%s'%s",
                   fault->tile == IPUSIM_ANY_TILE ? "there is no" : "the tile has no work in a",
                   step, suggestion_hint(&suggestion));
}

static bool plant(ipusim_engine *engine, struct planted_fault fault, const char *step,
                  struct error *error) {
    if (!*fault_name(fault.code))
        return fail_argument(error, "%d is not a fault code", fault.code);
    if (choose_tile(engine->executable, step, &fault, error) &&
        (ARRAY_RESERVE(engine->faults, engine->faults.count + 1) || fail_memory(error))) {
        engine->faults.items[engine->faults.count++] = fault;
        return true;
    }
    free(fault.traps.items);
    return false;
}

bool engine_inject_fault(ipusim_engine *engine, ipusim_fault_code code, uint32_t tile,
                         const char *step, uint64_t cycle, struct error *error) {
    if (!engine_lock_undebugged(engine, error))
        return false;
    bool ok = plant(engine, (struct planted_fault){.code = code, .tile = tile, .cycle = cycle},
                    step, error);
    engine_unlock(engine);
    return ok;
}

void faults_drop(ipusim_engine *engine, bool all) {
    size_t kept = 0;
    for (size_t i = 0; i < engine->faults.count; i++) {
        struct planted_fault *fault = &engine->faults.items[i];
        fault->is_raised = false;
        if (all || fault->has_fired)
            free(fault->traps.items);
        else
            engine->faults.items[kept++] = *fault;
    }
    engine->faults.count = kept;
}

bool engine_clear_faults(ipusim_engine *engine, struct error *error) {
    if (!engine_lock_undebugged(engine, error))
        return false;
    faults_drop(engine, true);
    engine_unlock(engine);
    return true;
}

static struct sim_tile *tile_of(const ipusim_engine *engine, uint32_t tile) {
    return machine_tile(simulation_machine(engine->simulation), tile);
}

static void set_traps(const ipusim_engine *engine, struct planted_fault *fault) {
    uint32_t instruction = isa_encode(isa_first_form(ISA_OP_TRAP), (int64_t[]){0});
    for (size_t i = 0; i < fault->traps.count; i++) {
        struct planted_trap *trap = &fault->traps.items[i];
        uint8_t *word =
            sim_tile_bytes(tile_of(engine, fault->tile), trap->address, sizeof instruction);
        if (!word)
            continue;
        memcpy(&trap->replaced_word, word, sizeof instruction);
        memcpy(word, &instruction, sizeof instruction);
    }
}

/* Traps may share an address, so they go in the opposite order to that in which they came. */
static void remove_traps(const ipusim_engine *engine, const struct planted_fault *fault) {
    for (size_t i = fault->traps.count; i-- > 0;) {
        const struct planted_trap *trap = &fault->traps.items[i];
        uint8_t *word =
            sim_tile_bytes(tile_of(engine, fault->tile), trap->address, sizeof trap->replaced_word);
        if (word)
            memcpy(word, &trap->replaced_word, sizeof trap->replaced_word);
    }
}

static struct planted_fault *earliest_timed_fault(const ipusim_engine *engine) {
    struct planted_fault *earliest = NULL;
    for (size_t i = 0; i < engine->faults.count; i++) {
        struct planted_fault *fault = &engine->faults.items[i];
        if (!fault->traps.count && (!earliest || fault->cycle < earliest->cycle))
            earliest = fault;
    }
    return earliest;
}

/* Raises the earliest fault that has a cycle, if that is on the way. */
static bool advance_through_fault(ipusim_engine *engine, uint64_t cycle, bool one_superstep,
                                  struct error *error) {
    struct simulation *simulation = engine->simulation;
    struct planted_fault *fault = earliest_timed_fault(engine);
    if (!fault || fault->is_raised || fault->cycle >= cycle)
        return simulation_advance(simulation, cycle, one_superstep, error);
    uint64_t barriers = simulation_supersteps(simulation);
    if (fault->cycle > machine_cycle(simulation_machine(simulation)) &&
        !simulation_advance(simulation, fault->cycle, one_superstep, error))
        return false;
    if (simulation_outcome(simulation) != OUTCOME_PAUSED ||
        (one_superstep && simulation_supersteps(simulation) != barriers))
        return true;
    fault->is_raised = true;
    sim_tile_inject_fault(tile_of(engine, fault->tile), codes[fault->code].kind, planted_cause);
    return simulation_advance(simulation, cycle, one_superstep, error);
}

/* The planted fault that has stopped this tile, or null. */
static struct planted_fault *culprit_of(const ipusim_engine *engine, uint32_t tile) {
    struct planted_fault *timed = earliest_timed_fault(engine);
    if (timed && timed->is_raised && timed->tile == tile)
        return timed;
    for (size_t i = 0; i < engine->faults.count; i++) {
        struct planted_fault *fault = &engine->faults.items[i];
        for (size_t k = 0; fault->tile == tile && k < fault->traps.count; k++)
            if (fault->traps.items[k].address == tile_of(engine, tile)->fault.pc)
                return fault;
    }
    return NULL;
}

static bool report_planted(ipusim_engine *engine, struct planted_fault *fault,
                           struct error *error) {
    struct sim_tile *tile = tile_of(engine, fault->tile);
    tile->fault.kind = codes[fault->code].kind;
    tile->fault.cause = planted_cause;
    fault->has_fired = true;
    error_clear(error);
    fail_with_faults(engine->executable, simulation_machine(engine->simulation), error);
    error_prefix(error, "%s (planted): ", codes[fault->code].name);
    return fail_with_code(fault->code, error);
}

bool faults_advance(ipusim_engine *engine, uint64_t cycle, bool one_superstep,
                    struct error *error) {
    for (size_t i = 0; i < engine->faults.count; i++)
        set_traps(engine, &engine->faults.items[i]);
    bool ok = advance_through_fault(engine, cycle, one_superstep, error);
    for (size_t i = engine->faults.count; i-- > 0;)
        remove_traps(engine, &engine->faults.items[i]);
    if (ok)
        return true;
    const struct tile_program *first =
        diagnose_first_fault(engine->executable, simulation_machine(engine->simulation));
    struct planted_fault *culprit = first ? culprit_of(engine, first->tile) : NULL;
    if (culprit)
        return report_planted(engine, culprit, error);
    /* Codes and recovery actions say what is to be done with a device. */
    if (!engine->device || error->status != IPUSIM_PROGRAM_FAILED)
        return false;
    if (first)
        return fail_with_code(code_of(&tile_of(engine, first->tile)->fault), error);
    if (!error->recovery)
        error->recovery = IPUSIM_RECOVERY_IPU_RESET;
    return false;
}
