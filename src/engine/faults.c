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

const char *ipusim_fault_name(ipusim_fault_code code) {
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

static bool has_step(const struct tile_program *program, const char *name,
                     struct suggestion *suggestion) {
    for (size_t i = 0; i < program->symbols.count; i++) {
        const struct tile_symbol *symbol = &program->symbols.items[i];
        if (symbol->is_code && names_step(name, symbol->name))
            return true;
        if (symbol->is_code && !suggestion->best)
            suggestion_offer(suggestion, symbol->name);
    }
    return false;
}

static bool choose_tile(const ipusim_executable *executable, const char *step, uint32_t *tile,
                        struct error *error) {
    struct suggestion suggestion = {.word = step};
    bool is_used = false;
    for (size_t i = 0; i < executable->tiles.count; i++) {
        const struct tile_program *program = &executable->tiles.items[i];
        if (*tile != IPUSIM_ANY_TILE && *tile != program->tile)
            continue;
        is_used = true;
        if (!step || has_step(program, step, &suggestion)) {
            *tile = program->tile;
            return true;
        }
    }
    if (!is_used)
        return fail_as(error, "invalid_tile_mapping", "the graph does not use tile %u", *tile);
    return fail_as(error, "unknown_step", "%s step '%s'%s",
                   *tile == IPUSIM_ANY_TILE ? "there is no" : "the tile has no work in a", step,
                   suggestion_hint(&suggestion));
}

static bool plant(ipusim_engine *engine, struct planted_fault fault, const char *step,
                  struct error *error) {
    if (!*ipusim_fault_name(fault.code))
        return fail_argument(error, "%d is not a fault code", fault.code);
    if (!choose_tile(engine->executable, step, &fault.tile, error))
        return false;
    if (!ARRAY_RESERVE(engine->faults, engine->faults.count + 1) ||
        (step && !(fault.step = strdup(step))))
        return fail_memory(error);
    engine->faults.items[engine->faults.count++] = fault;
    return true;
}

ipusim_status ipusim_engine_inject_fault(ipusim_engine *engine, ipusim_fault_code code,
                                         uint32_t tile, const char *step, uint64_t cycle,
                                         ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        plant(engine, (struct planted_fault){code, tile, NULL, cycle}, step, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

void engine_clear_faults(ipusim_engine *engine) {
    while (engine->faults.count)
        free(engine->faults.items[--engine->faults.count].step);
}

ipusim_status ipusim_engine_clear_faults(ipusim_engine *engine, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        engine_clear_faults(engine);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

static struct sim_tile *tile_of(const ipusim_engine *engine, uint32_t tile) {
    return machine_tile(simulation_machine(engine->simulation), tile);
}

static void restore_word(const struct tile_program *program, uint32_t address, uint8_t *word) {
    for (size_t i = 0; i < program->segments.count; i++) {
        const struct tile_segment *segment = &program->segments.items[i];
        if (address >= segment->address && address - segment->address + 4 <= segment->size)
            memcpy(word, segment->bytes + (address - segment->address), 4);
    }
}

/* Sets or removes the fault's traps. True if the tile has stopped at one of them. */
static bool change_traps(const ipusim_engine *engine, const struct planted_fault *fault, bool set) {
    const struct tile_program *program = executable_tile(engine->executable, fault->tile);
    struct sim_tile *tile = tile_of(engine, fault->tile);
    uint32_t trap = isa_encode(isa_first_form(ISA_OP_TRAP), (int64_t[]){0});
    bool has_fired = false;
    for (size_t i = 0; fault->step && i < program->symbols.count; i++) {
        const struct tile_symbol *symbol = &program->symbols.items[i];
        uint8_t *word = symbol->is_code && names_step(fault->step, symbol->name)
                            ? sim_tile_bytes(tile, symbol->address, sizeof trap)
                            : NULL;
        if (word && set)
            memcpy(word, &trap, sizeof trap);
        else if (word)
            restore_word(program, symbol->address, word);
        has_fired |= word && tile->state == SIM_TILE_FAULTED && tile->fault.pc == symbol->address;
    }
    return has_fired;
}

/* Runs as far as the earliest fault that has a cycle, and raises it. */
static bool run_to_timed_fault(ipusim_engine *engine, struct planted_fault **fired,
                               struct error *error) {
    struct planted_fault *earliest = NULL;
    for (size_t i = 0; i < engine->faults.count; i++) {
        struct planted_fault *fault = &engine->faults.items[i];
        if (!fault->step && (!earliest || fault->cycle < earliest->cycle))
            earliest = fault;
    }
    struct simulation *simulation = engine->simulation;
    if (!earliest)
        return simulation_run(simulation, error);
    if (earliest->cycle && !simulation_advance(simulation, earliest->cycle, false, error))
        return false;
    if (simulation_outcome(simulation) != OUTCOME_PAUSED)
        return true;
    *fired = earliest;
    sim_tile_inject_fault(tile_of(engine, earliest->tile), codes[earliest->code].kind,
                          planted_cause);
    return simulation_run(simulation, error);
}

/* Makes the report tell of the planted fault, and takes that off the list. */
static bool report_planted(ipusim_engine *engine, struct planted_fault *fault,
                           struct error *error) {
    struct sim_tile *tile = tile_of(engine, fault->tile);
    ipusim_fault_code code = fault->code;
    tile->fault.kind = codes[code].kind;
    tile->fault.cause = planted_cause;
    error_clear(error);
    fail_with_faults(engine->executable, simulation_machine(engine->simulation), error);
    error_prefix(error, "%s (planted): ", codes[code].name);
    free(fault->step);
    struct planted_fault *end = engine->faults.items + --engine->faults.count;
    memmove(fault, fault + 1, (size_t)(end - fault) * sizeof *fault);
    return fail_with_code(code, error);
}

bool run_with_faults(ipusim_engine *engine, struct error *error) {
    for (size_t i = 0; i < engine->faults.count; i++)
        change_traps(engine, &engine->faults.items[i], true);
    struct planted_fault *fired = NULL;
    bool ok = run_to_timed_fault(engine, &fired, error);
    const struct tile_program *first =
        ok ? NULL
           : diagnose_first_fault(engine->executable, simulation_machine(engine->simulation));
    if (fired && (!first || first->tile != fired->tile))
        fired = NULL;
    for (size_t i = 0; i < engine->faults.count; i++) {
        struct planted_fault *fault = &engine->faults.items[i];
        if (change_traps(engine, fault, false) && !fired && first && first->tile == fault->tile)
            fired = fault;
    }
    if (fired)
        return report_planted(engine, fired, error);
    if (first && error->status == IPUSIM_PROGRAM_FAILED)
        return fail_with_code(code_of(&tile_of(engine, first->tile)->fault), error);
    if (error->status == IPUSIM_PROGRAM_FAILED && !error->recovery)
        error->recovery = IPUSIM_RECOVERY_IPU_RESET;
    return ok;
}
