/* What is simulated: a chip's size and its timing rules, as named parameters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sim_provenance { SIM_MEASURED, SIM_DOCUMENTED, SIM_ASSUMED };

enum sim_parameter_id {
#define SIM_PARAMETER(field, ...) SIM_PARAMETER_##field,
#include "sim/parameters.def"
#undef SIM_PARAMETER
    SIM_PARAMETER_COUNT
};

/* A set of parameters, such as the rules that a run relied on. */
typedef uint64_t sim_parameter_set;
_Static_assert(SIM_PARAMETER_COUNT <= 64, "sim_parameter_set has a bit for each parameter");
#define SIM_PARAMETER_BIT(field) ((sim_parameter_set)1 << SIM_PARAMETER_##field)

/* The real chip's workers, and the most that the parameter `workers` allows. */
enum { SIM_REAL_WORKERS = 6, SIM_MAX_WORKERS = 8 };

enum { SIM_MAX_CHIPS = 65536, SIM_MAX_FAILURES = 64, SIM_CUBE_SIDE = 4 };

enum sim_failure_kind { SIM_FAILED_LINK, SIM_FAILED_CHIP, SIM_FAILED_CUBE };

/* A part of a pod that stops working. */
struct sim_failure {
    uint64_t cycle;
    uint32_t kind;     /* enum sim_failure_kind */
    uint32_t part;     /* the chip, the cube, or one end of the link */
    uint32_t other;    /* the link's other end */
    uint32_t is_known; /* it happened before this run, and has been dealt with */
};

enum { SIM_MAX_CABLES = 4096, SIM_SWITCH_END = 0x8000 };

struct sim_cable {
    uint16_t ends[2];    /* a chip's number, or a switch's with SIM_SWITCH_END */
    uint16_t lanes;      /* each of which has the rate link.bytes_per_s */
    uint16_t latency_ns; /* beyond that of any hop */
};

/* Links that take the place of the grid's, if there are any. */
struct sim_wiring {
    uint32_t cable_count, switches;
    struct sim_cable cables[SIM_MAX_CABLES];
};

struct sim_target {
    char name[64];
    uint64_t failure_count;
    struct sim_failure failures[SIM_MAX_FAILURES];
    union {
        struct {
#define SIM_PARAMETER(field, ...) uint64_t field;
#include "sim/parameters.def"
#undef SIM_PARAMETER
        };
        uint64_t values[SIM_PARAMETER_COUNT];
    };
    struct sim_wiring wiring;
};

struct sim_parameter {
    const char *name;
    uint64_t standard, least, most;
    enum sim_provenance provenance;
    const char *description;
};

extern const struct sim_parameter sim_parameters[SIM_PARAMETER_COUNT];

/* Worker n owns the cycles that are n modulo the number of workers. The real number is tested
 * first, since dividing by a constant is several times quicker. */
static inline unsigned sim_slot_of(const struct sim_target *target, uint64_t cycle) {
    if (__builtin_expect(target->workers == SIM_REAL_WORKERS, 1))
        return cycle % SIM_REAL_WORKERS;
    return cycle % target->workers;
}

/* The turns that a worker has in so many cycles, if it owns the first of them. */
static inline uint64_t sim_turns_in(const struct sim_target *target, uint64_t cycles) {
    if (__builtin_expect(target->workers == SIM_REAL_WORKERS, 1))
        return (cycles + SIM_REAL_WORKERS - 1) / SIM_REAL_WORKERS;
    return (cycles + target->workers - 1) / target->workers;
}

/* Whether lanes are wider than the real chip's. */
static inline bool sim_has_wide_lanes(const struct sim_target *target) {
    return target->exchange_bytes_per_cycle > 4;
}

static inline unsigned sim_pod_chips(const struct sim_target *target) {
    return (unsigned)(target->pod_x * target->pod_y * target->pod_z);
}

/* Tile t of a pod is tile t % tiles of chip t / tiles. */
static inline uint32_t sim_pod_tiles(const struct sim_target *target) {
    return sim_pod_chips(target) * (uint32_t)target->tiles;
}

/* Every parameter at its default, which is the GC200. */
void sim_target_init(struct sim_target *target);

/* Null if the machine can take these values. Otherwise the reason, with *culprit set. */
const char *sim_target_check(const struct sim_target *target, enum sim_parameter_id *culprit);
