#include "sim/events.h"

const char *sim_fault_name(enum sim_fault_kind kind) {
    switch (kind) {
    case SIM_PBRK0: return "PBRK0";
    case SIM_PBRK1: return "PBRK1";
    case SIM_FP: return "FP";
    case SIM_CONFLICT: return "CONFLICT";
    case SIM_EXCONF: return "EXCONF";
    case SIM_INVALID_ADDR: return "INVALID_ADDR";
    case SIM_INVALID_OP: return "INVALID_OP";
    case SIM_INVALID_PC: return "INVALID_PC";
    case SIM_INVALID_INSTR: return "INVALID_INSTR";
    case SIM_EXERR: return "EXERR";
    case SIM_MEMERR: return "MEMERR";
    case SIM_UNIMPLEMENTED: return "UNIMPLEMENTED";
    default: return "NONE";
    }
}

const char *sim_context_name(unsigned context) {
    static const char *const workers[SIM_MAX_WORKERS] = {
        "worker0", "worker1", "worker2", "worker3", "worker4", "worker5", "worker6", "worker7"};
    return context < SIM_MAX_WORKERS ? workers[context] : "supervisor";
}

const char *sim_stall_name(enum sim_stall stall) {
    static const char *const names[SIM_STALL_COUNT] = {
        "hazard", "branch", "csr", "launch", "worker_get", "multi_turn", "split_bundle"};
    return names[stall];
}
