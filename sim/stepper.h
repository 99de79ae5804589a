/* Issuing one instruction at a time: all of the reference engine, and the fast one's fall-back. */
#pragma once

#include <string.h>

#include "sim/tile.h"

#define SIM_NEVER UINT64_MAX

enum {
    SIM_DECODE_CACHE_BITS = 11,
    SIM_EPOCH_CYCLES = 65536 /* tiles meet this often, so that a fault elsewhere stops them */
};

struct sim_decoded {
    struct isa_insn insn; /* its form is null if the word is no instruction */
    uint32_t word;
    bool filled;
    bool suits_supervisor; /* alone, and whatever the architecture */
    uint8_t action;
};

/* A host thread's own state, used for every tile that it advances. */
struct sim_stepper {
    /* Keyed by the instruction word, so code that changes needs no invalidation. A bundle's second
     * word has a table of its own, so that it cannot evict the first. */
    struct sim_decoded decoded[2][1 << SIM_DECODE_CACHE_BITS];
    /* If set, told of each valid data access before it happens. */
    void (*before_access)(void *watcher, unsigned context, struct sim_access access);
    void *watcher;
    /* If set, stands in for isa_call_handler. */
    uint64_t (*call_aux)(struct sim_stepper *stepper, struct isa_fpu *fpu, const uint32_t *a,
                         const struct isa_insn *insn);
};

static inline uint8_t *sim_at(const struct sim_tile *tile, uint32_t address) {
    return tile->sram + (address - SIM_MEMORY_BASE);
}

static inline uint32_t sim_word_at(const struct sim_tile *tile, uint32_t address) {
    uint32_t word;
    memcpy(&word, sim_at(tile, address), sizeof word);
    return word;
}

static inline bool sim_in_memory(const struct sim_tile *tile, uint32_t address, uint64_t size) {
    return address >= SIM_MEMORY_BASE && size <= tile->target->memory_bytes &&
           address - SIM_MEMORY_BASE <= tile->target->memory_bytes - size;
}

void sim_fill_decoded(struct sim_decoded *entry, uint32_t word);

static inline const struct sim_decoded *sim_decoded_of(struct sim_stepper *stepper, unsigned half,
                                                       uint32_t word) {
    struct sim_decoded *entry =
        &stepper->decoded[half][(word * 0x9e3779b1U) >> (32 - SIM_DECODE_CACHE_BITS)];
    /* Otherwise gcc works out the entry's address again for each field. */
    __asm__("" : "+r"(entry));
    if (__builtin_expect(entry->word != word || !entry->filled, 0))
        sim_fill_decoded(entry, word);
    return entry;
}

static inline const struct isa_insn *sim_decode(struct sim_stepper *stepper, unsigned half,
                                                uint32_t word) {
    return &sim_decoded_of(stepper, half, word)->insn;
}

/* Null if the context may execute the instruction on this target; otherwise why not. */
static inline const char *sim_why_invalid(const struct sim_target *target,
                                          const struct isa_insn *insn, enum isa_context context) {
    if (!insn->form)
        return "the word is not an instruction";
    if (!(insn->form->contexts & context))
        return context == ISA_WORKER ? "only the supervisor has this instruction"
                                     : "only workers have this instruction";
    if (insn->form->arch > target->arch)
        return "the instruction needs IPU21 (target c600)";
    return NULL;
}

/* Null if we know what the supervisor's put of this value does; otherwise why not. */
const char *sim_why_put_is_unmodelled(unsigned csr, uint32_t value);

/* Stops the tile, in the cycle that it has reached. */
void sim_raise(struct sim_tile *tile, unsigned context, enum sim_fault_kind kind,
               const char *cause);
void sim_raise_at(struct sim_tile *tile, unsigned context, enum sim_fault_kind kind,
                  uint32_t address, const char *cause);

/* What a worker issues in one turn. */
struct sim_group {
    const struct isa_insn *main, *aux; /* either may be null */
    uint32_t bytes;
};

/* Null, or why the words at `pc` are not an issue group that a worker can execute there. */
const char *sim_worker_fetch(const struct sim_tile *tile, struct sim_stepper *stepper, uint32_t pc,
                             bool in_rpt, struct sim_group *group);

/* These issue in cycle tile->now, and leave that to the caller to advance. */
void sim_worker_issue(struct sim_tile *tile, struct sim_stepper *stepper, unsigned id);
void sim_supervisor_issue(struct sim_tile *tile, struct sim_stepper *stepper);

/* What an exit instruction does in cycle tile->now, besides taking its turn. */
void sim_worker_leave(struct sim_tile *tile, unsigned id, bool status);

/* Issues until the limit, a wait, a launch or a use of the exchange. No worker may hold a slot.
 * False if it stopped for none of those, after `most` tries. */
bool sim_supervisor_run_alone(struct sim_tile *tile, struct sim_stepper *stepper, unsigned most);

/* The rule that sets the turns of an aux instruction, or SIM_PARAMETER_COUNT if it takes one. */
enum sim_parameter_id sim_aux_turns_rule(enum isa_op op);
uint32_t sim_aux_flop(const struct isa_insn *aux);

/* Only AMP and SLIC do this much and have an immediate. The instruction may be null. */
static inline bool sim_is_amp(const struct isa_insn *aux) {
    return aux && aux->form->has_immediate && aux->form->flop >= ISA_AMP_UNITS;
}

/* The turns that worker.load and worker.amp give a group, either half of which may be null. */
static inline uint32_t sim_unit_turns(const struct sim_target *target, const struct isa_insn *main,
                                      const struct isa_insn *aux) {
    bool loads = main && main->form->classes & ISA_CLASS_LOAD;
    return (uint32_t)max_u64(loads ? target->worker_load : 1,
                             sim_is_amp(aux) ? target->worker_amp : 1);
}

/* Whether a worker's branch to `target`, which is executable, costs extra turns. */
static inline bool sim_is_split_bundle(const struct sim_tile *tile, uint32_t target) {
    return target % 8 == 4 && sim_word_at(tile, target) & ISA_COISSUE_BIT;
}

static inline bool sim_supervisor_owns(const struct sim_tile *tile, uint64_t cycle) {
    const struct sim_worker *worker = &tile->workers[sim_slot_of(tile->target, cycle)];
    return !worker->running && cycle >= worker->slot_free;
}

/* Whether any context will issue without help from another tile. */
static inline bool sim_tile_is_live(const struct sim_tile *tile) {
    return tile->state == SIM_TILE_RUNNING ||
           (tile->workers_running && tile->state != SIM_TILE_HALTED &&
            tile->state != SIM_TILE_FAULTED);
}

/* Advances cycle by cycle up to `end` or the tile's limit. False if it stopped earlier to wait
 * for another tile's lane. */
bool sim_step_until(struct sim_tile *tile, struct sim_stepper *stepper, uint64_t end);

/* Lets a supervisor in sync 2 go on, once the last worker has exited. */
void sim_end_local_sync(struct sim_tile *tile);

/* The rest of a cycle after its issue, for a busy port whose slot is known. */
void sim_step_port(struct sim_tile *tile);

/* A null `allocation` ends the run after this round. */
static inline void sim_note_allocation(struct sim_tile *tile, const void *allocation) {
    if (!allocation)
        tile->out_of_memory = tile->has_news = true;
}
