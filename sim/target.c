#include "sim/target.h"

#include "isa/isa.h"
#include "sim/memory.h"

const struct sim_parameter sim_parameters[SIM_PARAMETER_COUNT] = {
#define SIM_PARAMETER(field, name, standard, least, most, provenance, description)                 \
    {name, standard, least, most, SIM_##provenance, description},
#include "sim/parameters.def"
#undef SIM_PARAMETER
};

void sim_target_init(struct sim_target *target) {
    *target = (struct sim_target){.name = "gc200"};
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++)
        target->values[id] = sim_parameters[id].standard;
}

static const char *why_out_of_range(enum sim_parameter_id id, bool too_large) {
    if (id == SIM_PARAMETER_tiles && too_large)
        return "the exchange mux addresses 1472 tiles; its higher values mean the host or nobody";
    if (id == SIM_PARAMETER_memory_bytes && too_large)
        return "packed pointers have 21 bits, so memory must end by address 0x200000";
    if (id == SIM_PARAMETER_workers && too_large)
        return "$WSR has three bits for a worker's number";
    if (id == SIM_PARAMETER_exchange_latency && !too_large)
        return "a word would be stored before it is sent";
    return too_large ? "the value is too large" : "the value is too small";
}

static const char *check_pod(const struct sim_target *target, enum sim_parameter_id *culprit) {
    *culprit = SIM_PARAMETER_pod_x;
    if (target->pod_x * target->pod_y * target->pod_z > SIM_MAX_CHIPS)
        return "a pod has at most 65536 chips in all";
    *culprit = SIM_PARAMETER_pod_cubes;
    if (target->pod_cubes && (target->pod_x | target->pod_y | target->pod_z) % SIM_CUBE_SIDE)
        return "a pod of cubes needs a multiple of 4 chips along each of its three axes";
    *culprit = SIM_PARAMETER_pod_spare_cubes;
    if (target->pod_spare_cubes && !target->pod_cubes)
        return "only a pod of cubes has switches to bring in a spare; set pod.cubes to 1";
    *culprit = SIM_PARAMETER_sync_group1;
    if (target->sync_group1 && sim_pod_chips(target) % target->sync_group1)
        return "the pod's chips do not divide into groups of that size";
    return NULL;
}

const char *sim_target_check(const struct sim_target *target, enum sim_parameter_id *culprit) {
    for (unsigned id = 0; id < SIM_PARAMETER_COUNT; id++) {
        uint64_t value = target->values[id];
        *culprit = id;
        if (value < sim_parameters[id].least || value > sim_parameters[id].most)
            return why_out_of_range(id, value > sim_parameters[id].most);
    }
    *culprit = SIM_PARAMETER_arch;
    if (target->arch != ISA_IPU2 && target->arch != ISA_IPU21)
        return "the architecture is 2 or 21";
    *culprit = SIM_PARAMETER_memory_bytes;
    if ((target->memory_bytes - SIM_REGION0_BYTES) % (2 * (uint64_t)SIM_ELEMENT_BYTES))
        return "region 1 is made of 32 KiB pairs of elements, after 208 KiB of region 0";
    *culprit = SIM_PARAMETER_exchange_bytes_per_cycle;
    if (target->exchange_bytes_per_cycle & (target->exchange_bytes_per_cycle - 1))
        return "a lane is 4, 8 or 16 bytes wide";
    return check_pod(target, culprit);
}
