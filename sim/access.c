/* Loads and stores: their addresses, checks and results. */
#include "isa/csr.h"
#include "isa/pace.h"
#include "sim/effect.h"
#include "sim/port.h"

struct plan {
    const struct sim_tile *tile;
    const struct isa_insn *insn;
    const uint32_t *m, *a;
    struct sim_effect *effect;
    const struct sim_access *interleaved; /* a narrow access that must be in region 1 */
};

static const char *why_bad_address(const struct sim_tile *tile, struct sim_access access) {
    if (!sim_in_memory(tile, access.address, access.bytes))
        return "the address is outside the tile's memory";
    if (access.address & (access.bytes - 1U))
        return "the address is not a multiple of the access's size";
    if (access.bytes == 16 && access.address < SIM_REGION1_BASE)
        return "a 128-bit load needs interleaved memory, from 0x80000 on";
    return NULL;
}

static struct sim_access note_access(struct plan *plan, uint32_t address, unsigned bytes,
                                     bool is_store) {
    struct sim_issue *issue = &plan->effect->issue;
    return issue->accesses[issue->access_count++] =
               (struct sim_access){address, (uint8_t)bytes, is_store};
}

/* Gives the first eight bytes; zero from a bad address, which faults later. */
static uint64_t load(struct plan *plan, uint32_t address, unsigned bytes) {
    if (why_bad_address(plan->tile, note_access(plan, address, bytes, false)))
        return 0;
    uint64_t value;
    memcpy(&value, sim_at(plan->tile, address & ~7U), sizeof value);
    return bytes >= 8 ? value : (value >> 8 * (address & 7)) & ((UINT64_C(1) << 8 * bytes) - 1);
}

static void load_a(struct plan *plan, unsigned reg, uint32_t address, unsigned bytes) {
    uint64_t value = load(plan, address, bytes);
    value *= bytes == 1 ? 0x01010101 : bytes == 2 ? 0x00010001 : 1;
    sim_effect_set_a(plan->effect, reg, bytes >= 8 ? 2 : 1, value);
    if (bytes == 16 && sim_in_memory(plan->tile, address, 16)) {
        memcpy(&value, sim_at(plan->tile, address + 8), sizeof value);
        sim_effect_set_a(plan->effect, reg + 2, 2, value);
    }
}

static void store_a(struct plan *plan, unsigned reg, uint32_t address, unsigned bytes) {
    note_access(plan, address, bytes, true);
    plan->effect->store_value = plan->a[reg] | (bytes == 8 ? (uint64_t)plan->a[reg + 1] << 32 : 0);
}

static void plan_single(struct plan *plan) {
    const struct isa_insn *insn = plan->insn;
    const struct isa_form *form = insn->form;
    const uint32_t *m = plan->m;
    unsigned bytes = form->access_bytes;
    uint32_t address = m[insn->b];
    if (form->action == ISA_DO_LOAD_STEP || form->action == ISA_DO_STORE_STEP) {
        address += m[insn->p];
        sim_effect_set_m(plan->effect, insn->p,
                         m[insn->p] + bytes * (form->has_immediate ? insn->i : m[insn->k]));
    } else {
        address += m[insn->e] + bytes * (form->has_immediate ? insn->i : m[insn->o]);
    }
    if (form->classes & ISA_CLASS_STORE) {
        if (form->data_words) {
            store_a(plan, insn->v, address, bytes);
        } else {
            note_access(plan, address, bytes, true);
            plan->effect->store_value = m[insn->v];
        }
    } else if (form->data_words) {
        load_a(plan, insn->d, address, bytes);
    } else {
        uint32_t value = (uint32_t)load(plan, address, bytes);
        uint32_t sign = form->widening == ISA_WIDEN_SIGNED ? 1U << (8 * bytes - 1) : 0;
        sim_effect_set_m(plan->effect, insn->d, (value ^ sign) - sign);
    }
}

static void plan_pace(struct plan *plan) {
    const struct isa_insn *insn = plan->insn;
    uint32_t pointers[3];
    isa_unpack_pointers(plan->m[insn->p], plan->m[insn->p + 1], pointers);
    struct isa_pace_access accesses[3];
    unsigned count = isa_pace_accesses(insn, accesses);
    for (const struct isa_pace_access *access = accesses; access < accesses + count; access++) {
        if (isa_pace_needs_interleaved(insn, *access))
            plan->interleaved = &plan->effect->issue.accesses[access - accesses];
        if (access->pointer == ISA_STORE_POINTER)
            store_a(plan, access->reg, pointers[access->pointer], access->bytes);
        else
            load_a(plan, access->reg, pointers[access->pointer], access->bytes);
        pointers[access->pointer] +=
            (uint32_t)(isa_pace_step(plan->m[insn->k], access->selector) * access->bytes);
    }
    uint64_t packed = isa_pack_pointers(pointers[0], pointers[1], pointers[2]);
    sim_effect_set_m(plan->effect, insn->p, (uint32_t)packed);
    sim_effect_set_m(plan->effect, insn->p + 1U, (uint32_t)(packed >> 32));
}

static void plan_delta(struct plan *plan) {
    const struct isa_insn *insn = plan->insn;
    struct sim_effect *effect = plan->effect;
    uint32_t base = plan->m[insn->b];
    uint32_t pointer = plan->m[insn->p];
    uint32_t delta = plan->m[insn->e];
    enum isa_op op = insn->form->op;
    if (op == ISA_OP_LDB16B16) {
        load_a(plan, insn->d, base + (pointer >> 16), 2);
        load_a(plan, insn->d + 1U, base + (pointer & 0xffff), 2);
        uint32_t low = (pointer + 2 * ((delta & 15) + 1)) & 0xffff;
        sim_effect_set_m(effect, insn->e, delta >> 4);
        sim_effect_set_m(effect, insn->p, ((pointer >> 16) + 2) << 16 | low);
    } else if (op == ISA_OP_LD64A32) {
        load_a(plan, insn->d + 2U, pointer, 8);
        load_a(plan, insn->d + 1U, base + (delta & 0xffff), 4);
        sim_effect_set_m(effect, insn->p, pointer + 8);
    } else {
        bool is_pair = op == ISA_OP_LDD16V2A32;
        unsigned data_bytes = op == ISA_OP_LDD16A64 ? 8 : op == ISA_OP_LDD16B16 ? 2 : 4;
        load_a(plan, insn->d, base + (is_pair ? delta >> 16 : delta & 0xffff), data_bytes);
        sim_effect_set_m(effect, insn->p, pointer + (is_pair ? 4 : 2));
        sim_effect_set_m(effect, insn->e, (uint32_t)load(plan, pointer, is_pair ? 4 : 2));
    }
}

static const char *why_conflict(const struct sim_tile *tile, const struct sim_issue *issue,
                                unsigned index, struct sim_fetch_range fetch, uint32_t *met) {
    struct sim_access access = issue->accesses[index];
    for (unsigned other = 0; other < index; other++) {
        *met = issue->accesses[other].address;
        if (sim_element(*met) == sim_element(access.address))
            return "two accesses of one instruction are in one memory element";
    }
    *met = sim_element(fetch.first) == sim_element(access.address) ? fetch.first : fetch.last;
    if (sim_fetch_clashes(fetch, access.address))
        return "the data is in the memory element that instructions are being fetched from";
    *met = 0;
    if (tile->port_busy && sim_port_is_storing_to(tile, access))
        return "the exchange is storing to this memory element (CLASH_INSTR)";
    return NULL;
}

static bool check_accesses(struct sim_tile *tile, const struct plan *plan,
                           struct sim_fetch_range fetch) {
    const struct sim_issue *issue = &plan->effect->issue;
    for (unsigned index = 0; index < issue->access_count; index++) {
        const char *cause = why_bad_address(tile, issue->accesses[index]);
        if (!cause && plan->interleaved == &issue->accesses[index] &&
            plan->interleaved->address < SIM_REGION1_BASE)
            cause = "the second load of ld2xst64pace needs interleaved memory, from 0x80000 on";
        if (cause) {
            sim_raise_at(tile, issue->context, SIM_INVALID_ADDR, issue->accesses[index].address,
                         cause);
            return false;
        }
    }
    for (unsigned index = 0; index < issue->access_count; index++) {
        uint32_t met;
        const char *cause = why_conflict(tile, issue, index, fetch, &met);
        if (cause) {
            sim_raise_at(tile, issue->context, SIM_CONFLICT, issue->accesses[index].address, cause);
            tile->fault.other_address = met;
            tile->fault.met_fetch = met && sim_fetch_clashes(fetch, issue->accesses[index].address);
            return false;
        }
    }
    return true;
}

bool sim_access_memory(struct sim_tile *tile, struct sim_stepper *stepper,
                       const struct isa_insn *insn, const uint32_t *m, const uint32_t *a,
                       struct sim_fetch_range fetch, struct sim_effect *effect) {
    struct plan plan = {tile, insn, m, a, effect, NULL};
    const struct sim_issue *issue = &effect->issue;
    switch (insn->form->action) {
    case ISA_DO_PACE:
        if (isa_pace_destinations_overlap(insn)) {
            sim_raise(tile, issue->context, SIM_INVALID_OP, "the two loads have one destination");
            return false;
        }
        plan_pace(&plan);
        break;
    case ISA_DO_LOAD_DELTA: plan_delta(&plan); break;
    case ISA_DO_LOAD_WEIGHTS:
        note_access(&plan, tile->plain_csrs[CSR_CCCSLOAD], insn->form->access_bytes, false);
        break;
    default: plan_single(&plan); break;
    }
    for (unsigned index = 0; index < issue->access_count; index++) {
        struct sim_access access = issue->accesses[index];
        if ((!access.is_store && !stepper->before_access) || why_bad_address(tile, access))
            continue;
        if (stepper->before_access)
            stepper->before_access(stepper->watcher, issue->context, access);
        if (access.is_store && access.bytes == 8)
            memcpy(sim_at(tile, access.address), &effect->store_value, 8);
        else if (access.is_store)
            memcpy(sim_at(tile, access.address), &effect->store_value, 4);
    }
    return check_accesses(tile, &plan, fetch);
}
