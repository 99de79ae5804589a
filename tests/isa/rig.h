/* Runs a few words of code on a real tile, in both engines, from a state that the test chooses. */
#pragma once

#include "sim/chip.h"
#include "tests/support/testing.h"

enum {
    RIG_CODE = SIM_MEMORY_BASE,
    RIG_MAX_WORDS = 64,
    /* Three pieces of region 1, in different elements, that a trial may read and write. */
    RIG_WINDOWS = 3,
    RIG_WINDOW_BYTES = 64,
    RIG_WINDOW_SPACING = 0x8000,
    RIG_WORKER_BASE = 0xa0000,
    RIG_VERTEX_BASE = 0xa1000
};

/* The fast engine has different code for each width of host vector. */
enum { RIG_REFERENCE, RIG_FAST, RIG_FAST_AVX2, RIG_ENGINES };

enum rig_runner { RIG_SUPERVISOR, RIG_ONE_WORKER, RIG_SIX_WORKERS };

struct rig_code {
    uint32_t words[RIG_MAX_WORDS];
    unsigned count;
};

struct rig_context {
    uint32_t m[16], a[16];
    struct isa_fpu fpu;
};

/* Only six workers use more than the first context. All take its $FP_CTL, $FP_NFMT and $FP_SCL. */
struct rig_state {
    struct rig_context contexts[SIM_REAL_WORKERS];
    uint64_t weights[ISA_WEIGHT_WORDS];
    uint8_t windows[RIG_WINDOWS][RIG_WINDOW_BYTES];
};

struct rig_outcome {
    struct rig_state state;
    struct sim_fault fault;
    uint64_t cycles;
};

struct rig {
    struct sim_engine *engines[RIG_ENGINES];
    struct sim_chip *chips[RIG_ENGINES];
    struct sim_tile *tiles[RIG_ENGINES];
    struct sim_observer observer;
    enum rig_runner runner;
    struct rig_code launchers[3], endings[3]; /* by runner */
    struct rig_code code;
    /* What the reference engine issued, or faulted on, in the code under test. */
    bool executed[ISA_FORM_COUNT];
};

/* For Check's assertions, which cost a system call even when they hold. */
#define rig_require(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

static inline uint32_t rig_window(unsigned window) {
    return SIM_REGION1_BASE + window * RIG_WINDOW_SPACING;
}

void rig_open(struct rig *rig, enum isa_arch arch);
void rig_close(struct rig *rig);

/* The code is linked to run at RIG_CODE. */
struct rig_code rig_assemble(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Adds an instruction that ends the context. */
void rig_load(struct rig *rig, enum rig_runner runner, struct rig_code code);

/* Fails the test unless the engines agree. */
void rig_run(struct rig *rig, const struct rig_state *state, struct rig_outcome *outcome);

/* Runs, and fails the test unless it ends in the expected state with the expected fault. */
void rig_expect(struct rig *rig, const struct rig_state *state, const struct rig_state *expected,
                enum sim_fault_kind fault);

/* A chip for a test that needs more tiles. Each starts its program; the caller destroys it. */
struct sim_chip *rig_new_chip(struct rig *rig, unsigned engine, const unsigned *tiles,
                              const struct rig_code *programs, unsigned count);
