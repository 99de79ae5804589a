/* What get and put do. */
#include "isa/csr.h"
#include "isa/integer.h"
#include "sim/port.h"

enum { CR_CLEAR_CONSENSUS = 1, CR_SET_CONSENSUS = 2, CR_ZERO_WEIGHTS = 4 };
enum { STATUS_INACTIVE, STATUS_ACTIVE, STATUS_TRAPPED, STATUS_FAULTED };
enum { WSR_FAULT_IN_RPT = 1 << 9, SSR_SANS = 4, SSR_RUNALL_ERROR = 8, ECSR_BREAK_ON_SYNC = 1 << 5 };

static bool exists(const struct sim_tile *tile, unsigned context, unsigned csr) {
    return isa_csr_exists(context == SIM_SUPERVISOR ? ISA_SUPERVISOR : ISA_WORKER, ISA_CSR_LOWER,
                          csr, tile->target->arch);
}

static uint32_t fault_field(const struct sim_tile *tile, unsigned context) {
    if (tile->fault.context != context || tile->fault.kind == SIM_UNIMPLEMENTED)
        return 0;
    return (uint32_t)tile->fault.kind << 4;
}

static bool get_worker_csr(const struct sim_tile *tile, unsigned id, unsigned csr,
                           uint32_t *value) {
    const struct sim_worker *worker = &tile->workers[id];
    switch (csr) {
    case CSR_PC: *value = worker->pc; return true;
    case CSR_WSR:
        *value = id | fault_field(tile, id);
        *value |= fault_field(tile, id) && worker->repeat_count ? WSR_FAULT_IN_RPT : 0;
        return true;
    case CSR_VERTEX_BASE: *value = worker->m[ISA_M_VERTEX_BASE]; return true;
    case CSR_WORKER_BASE: *value = worker->m[ISA_M_WORKER_BASE]; return true;
    case CSR_REPEAT_COUNT: *value = worker->repeat_count; return true;
    case CSR_REPEAT_FIRST: *value = worker->repeat_first; return true;
    case CSR_REPEAT_END: *value = worker->repeat_end; return true;
    case CSR_COUNT_L: *value = (uint32_t)tile->now; return true;
    case CSR_COUNT_U: *value = (uint32_t)(tile->now >> 32); return true;
    default: *value = tile->plain_csrs[csr & 255]; return exists(tile, id, csr);
    }
}

static uint32_t status_of(const struct sim_tile *tile, unsigned context) {
    bool is_trap = tile->fault.kind == SIM_PBRK0 || tile->fault.kind == SIM_PBRK1;
    if (fault_field(tile, context))
        return is_trap ? STATUS_TRAPPED : STATUS_FAULTED;
    bool is_active = context == SIM_SUPERVISOR || tile->workers[context].running;
    return is_active ? STATUS_ACTIVE : STATUS_INACTIVE;
}

static uint32_t context_status(const struct sim_tile *tile) {
    uint32_t status = status_of(tile, SIM_SUPERVISOR);
    for (unsigned id = 0; id < tile->target->workers; id++)
        status |= status_of(tile, id) << (2 * id + 2);
    return status;
}

bool sim_tile_get_csr(const struct sim_tile *tile, unsigned context, unsigned csr,
                      uint32_t *value) {
    if (context != SIM_SUPERVISOR)
        return get_worker_csr(tile, context, csr, value);
    const struct sim_port *port = tile->port;
    switch (csr) {
    case CSR_PC: *value = tile->supervisor.pc; return true;
    case CSR_SSR:
        *value = tile->local_consensus | (tile->sans_credits ? SSR_SANS : 0) |
                 (tile->fault.is_runall_error ? SSR_RUNALL_ERROR : 0) | fault_field(tile, context);
        return true;
    case CSR_TILE_ID: *value = tile->physical; return true;
    case CSR_SCOUNT_L: *value = (uint32_t)tile->now; return true;
    case CSR_SCOUNT_U: *value = (uint32_t)(tile->now >> 32); return true;
    case CSR_CTXT_STS: *value = context_status(tile); return true;
    case CSR_INCOMING_MUX:
    case CSR_INCOMING_MUXPAIR: *value = port->mux; return true;
    case CSR_INCOMING_DELTA: *value = port->pointer; return true;
    case CSR_INCOMING_FORMAT: *value = port->format; return true;
    case CSR_INCOMING_BASE: *value = port->incoming_base; return true;
    case CSR_INCOMING_DCOUNT: *value = port->words_due; return true;
    case CSR_OUTGOING_BASE: *value = port->outgoing_base; return true;
    case CSR_OUTGOING_DELTA: *value = port->cursor; return true;
    case CSR_EXCHANGE_CTL: *value = sim_sctl_operand(port->sctl) << 1; return true;
    case CSR_ANS_DCOUNT: *value = tile->sans_credits; return true;
    default:
        *value = csr - CSR_WORKER0_BASE < SIM_REAL_WORKERS
                     ? tile->worker_base[csr - CSR_WORKER0_BASE]
                     : tile->plain_csrs[csr & 255];
        return exists(tile, context, csr);
    }
}

static void put_control(struct sim_tile *tile, uint32_t value) {
    if (value & (CR_CLEAR_CONSENSUS | CR_SET_CONSENSUS))
        tile->local_consensus = value & CR_SET_CONSENSUS;
    if (value & CR_ZERO_WEIGHTS)
        memset(tile->weights, 0, sizeof tile->weights);
}

const char *sim_why_put_is_unmodelled(unsigned csr, uint32_t value) {
    if (!value)
        return NULL;
    switch (csr) {
    case CSR_DBG_IBRK0_CTL:
    case CSR_DBG_DBRK0_CTL:
        return "the hardware's breakpoints never fire; ipusim debug has its own";
    case CSR_DBG_ECSR:
        return value & ECSR_BREAK_ON_SYNC ? "the hardware's break on sync never fires" : NULL;
    case CSR_INCOMING_SINIT:
    case CSR_EXCHANGE_CTL:
    case CSR_ANS_DCOUNT:
    case CSR_EXCHANGE_ADJ: return "what a value other than 0 does in this CSR is not public";
    default: return NULL;
    }
}

static void take_note(struct sim_tile *tile, unsigned context, uint32_t word) {
    uint32_t kind = word >> 24;
    if (kind != SIM_NOTE_TEXT && (kind != SIM_NOTE_REGION || !tile->records_spans))
        return;
    struct sim_note *note = ARRAY_PUSH(tile->notes[kind]);
    sim_note_allocation(tile, note);
    if (note)
        *note = (struct sim_note){tile->now, word & 0xffffff, context};
}

/* A put to a CSR that only reports state changes nothing. */
bool sim_tile_put_csr(struct sim_tile *tile, unsigned context, unsigned csr, uint32_t value) {
    if (csr == CSR_DBG_BRK_ID && context < SIM_CONTEXTS) {
        take_note(tile, context, value);
        return true;
    }
    if (context != SIM_SUPERVISOR && csr != CSR_DBG_DATA)
        return context < SIM_MAX_WORKERS && exists(tile, context, csr);
    struct sim_port *port = tile->port;
    uint32_t address = value & sim_address_mask(tile->target->memory_bytes);
    uint32_t word_address = address & ~3U;
    switch (csr) {
    case CSR_CR: put_control(tile, value); return true;
    case CSR_CCCSLOAD: tile->plain_csrs[csr] = address; return true;
    case CSR_FP_ICTL: tile->plain_csrs[csr] = value & ISA_FP_CTL_MASK; return true;
    case CSR_FP_INFMT: value &= 3; break;
    case CSR_FP_ISCL: value &= 0x3f; break;
    case CSR_INCOMING_MUX:
    case CSR_INCOMING_MUXPAIR:
    case CSR_INCOMING_FORMAT: sim_port_control(tile, csr - CSR_INCOMING_MUX, value); return true;
    case CSR_INCOMING_DELTA: sim_port_control(tile, SIM_CONTROL_POINTER, word_address); return true;
    case CSR_INCOMING_BASE: port->incoming_base = word_address; return true;
    case CSR_INCOMING_DCOUNT: port->words_due = value & ISA_ADDRESS_MASK; return true;
    case CSR_OUTGOING_BASE: port->outgoing_base = word_address; return true;
    case CSR_OUTGOING_DELTA: port->cursor = word_address; return true;
    default: break;
    }
    if (!exists(tile, context, csr))
        return false;
    unsigned worker = csr - CSR_WORKER0_BASE;
    if (worker < SIM_REAL_WORKERS)
        tile->workers[worker].m[ISA_M_WORKER_BASE] = tile->worker_base[worker] = address;
    else
        tile->plain_csrs[csr] = value;
    return true;
}
