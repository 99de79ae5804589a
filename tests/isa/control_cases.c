/* Short programs for the control, system and exchange forms, with the results worked out. */
#include <string.h>

#include "isa/csr.h"
#include "tests/isa/model.h"

static bool is(const struct isa_form *form, const char *mnemonic) {
    return strcmp(form->mnemonic, mnemonic) == 0;
}

static const uint32_t conditions[] = {0, 1, 0x7fffffff, 0x80000000, 0xffffffff};
enum { CONDITIONS = sizeof conditions / sizeof *conditions };

/* Whether a mnemonic that ends in z, nz, pos or neg finds its condition true. */
static bool holds(const char *mnemonic, uint32_t value) {
    if (strstr(mnemonic, "nz"))
        return value != 0;
    if (strchr(mnemonic, 'z'))
        return value == 0;
    if (strstr(mnemonic, "neg"))
        return (int32_t)value < 0;
    return !strstr(mnemonic, "pos") || (int32_t)value >= 0;
}

/* A taken branch skips the setting of $m1. */
static void check_branch(struct rig *rig, const struct isa_form *form, enum rig_runner runner) {
    const char *operands = is(form, "br") ? "$m2" : is(form, "bri") ? "1f" : "$m0, 1f";
    rig_load(rig, runner,
             rig_assemble("%s %s\n setzi $m1, 1\n 1: setzi $m3, 3", form->mnemonic, operands));
    for (unsigned index = 0; index < CONDITIONS; index++) {
        struct rig_state before = {.contexts[0].m = {conditions[index], 0, RIG_CODE + 8}};
        struct rig_state after = before;
        uint32_t *m = after.contexts[0].m;
        m[1] = !holds(form->mnemonic, m[0]);
        m[0] = is(form, "call") ? RIG_CODE + 4 : m[0] - is(form, "brnzdec");
        m[3] = 3;
        rig_expect(rig, &before, &after, SIM_NO_FAULT);
    }
}

static void check_trap(struct rig *rig, enum rig_runner runner) {
    struct rig_state state = {0};
    for (unsigned number = 0; number < 4; number++) {
        rig_load(rig, runner, rig_assemble("trap %u\n setzi $m1, 1", number));
        rig_expect(rig, &state, &state, number % 2 ? SIM_PBRK1 : SIM_PBRK0);
    }
}

static void check_repeat(struct rig *rig, const struct isa_form *form) {
    static const uint32_t counts[] = {0, 1, 2, 4095};
    for (unsigned index = 0; index < sizeof counts / sizeof *counts; index++) {
        uint32_t count = counts[index];
        struct rig_code code = rig_assemble("{rpt %u, 1; fnop}\n {add $m1, $m1, 3; fnop}\n"
                                            "{add $m2, $m2, $m1; fnop}\n add $m3, $m3, 1",
                                            count);
        if (!form->has_immediate)
            code.words[0] = rig_assemble("{rpt $m0, 1; fnop}\n {nop; fnop}\n {nop; fnop}").words[0];
        struct rig_state before = {.contexts[0].m = {count}};
        struct rig_state after = {
            .contexts[0].m = {count, 3 * count, 3 * count * (count + 1) / 2, 1}};
        rig_load(rig, RIG_ONE_WORKER, code);
        rig_expect(rig, &before, &after, SIM_NO_FAULT);
    }
}

static void check_csr_access(struct rig *rig) {
    struct rig_state before = {.contexts[0].m = {0xffffffff}}, after = before;
    after.contexts[0].m[1] = 0x180007;
    after.contexts[0].m[2] = RIG_CODE + 8;
    rig_load(rig, RIG_SUPERVISOR,
             rig_assemble(".supervisor\n put $FP_ICTL, $m0\n get $m1, $FP_ICTL\n get $m2, $PC"));
    rig_expect(rig, &before, &after, SIM_NO_FAULT);
    after.contexts[0].m[1] = RIG_VERTEX_BASE;
    after.contexts[0].m[2] = RIG_WORKER_BASE;
    rig_load(rig, RIG_ONE_WORKER, rig_assemble("get $m1, $VERTEX_BASE\n get $m2, $WORKER_BASE"));
    rig_expect(rig, &before, &after, SIM_NO_FAULT);
}

static void check_weight_load(struct rig *rig, const struct isa_form *form) {
    unsigned size = is(form, "ld64putcs") ? 8 : 16;
    uint64_t seed = size;
    struct rig_state before = {.contexts[0].m = {rig_window(0)}};
    for (unsigned at = 0; at < RIG_WINDOW_BYTES; at++)
        before.windows[0][at] = (uint8_t)test_random(&seed);
    struct rig_state after = before;
    memcpy(&after.weights[62], before.windows[0], size);
    memcpy(&after.weights[6], before.windows[0] + size, size);
    after.contexts[0].m[1] = rig_window(0) + 2 * size;
    rig_load(rig, RIG_SUPERVISOR,
             rig_assemble(".supervisor\n put $CCCSLOAD, $m0\n %s 62\n %s 6\n get $m1, $CCCSLOAD",
                          form->mnemonic, form->mnemonic));
    rig_expect(rig, &before, &after, SIM_NO_FAULT);
}

/* Each worker stores its vertex base there, and exits on the word that follows the six. */
static struct rig_code launching_program(const char *launch, const char *leave) {
    return rig_assemble(".supervisor\n setzi $m0, worker\n put $CR, $m2\n %s $m0, $m1, 1\n sync 2\n"
                        "get $m3, $SSR\n bri %u\n"
                        ".worker\n worker: st32 $mvertex_base, $mvertex_base, $mzero, 0\n"
                        "ld32 $m0, $mvertex_base, $mzero, 8\n %s $m0\n trap 0",
                        launch, SIM_HALT_ADDRESS, leave);
}

/* Gives $SSR, after the supervisor has first written `control` to $CR. */
static uint32_t launch_workers(struct rig *rig, bool all, uint32_t control, uint32_t condition) {
    uint32_t base = rig_window(0), first = all ? base : base + 4;
    struct rig_state before = {.contexts[0].m = {0, all ? base : base - SIM_MEMORY_BASE, control}};
    for (unsigned at = 32; at < RIG_WINDOW_BYTES; at += 4)
        memcpy(before.windows[0] + at, &condition, 4);
    struct rig_state after = before;
    for (uint32_t address = first; address < first + 4 * (all ? SIM_REAL_WORKERS : 1); address += 4)
        memcpy(after.windows[0] + address - base, &address, 4);
    struct rig_outcome outcome;
    rig_run(rig, &before, &outcome);
    ck_assert_int_eq(outcome.fault.kind, SIM_NO_FAULT);
    ck_assert_mem_eq(outcome.state.windows, after.windows, sizeof after.windows);
    return outcome.state.contexts[0].m[3];
}

static void check_launch(struct rig *rig, const struct isa_form *form) {
    rig_load(rig, RIG_SUPERVISOR, launching_program(form->mnemonic, "exitz"));
    launch_workers(rig, is(form, "runall"), 0, 0);
}

/* A worker always exits, and a false condition clears the local consensus bit of $SSR. */
static void check_exit(struct rig *rig, const struct isa_form *form) {
    enum { CLEAR_CONSENSUS = 1, SET_CONSENSUS = 2 };
    rig_load(rig, RIG_SUPERVISOR, launching_program("run", form->mnemonic));
    for (unsigned index = 0; index < CONDITIONS; index++) {
        uint32_t cleared = launch_workers(rig, false, CLEAR_CONSENSUS, conditions[index]);
        uint32_t set = launch_workers(rig, false, SET_CONSENSUS, conditions[index]);
        ck_assert_int_eq(set != cleared, holds(form->mnemonic, conditions[index]));
    }
}

enum { SOURCE = 0x50000, DESTINATION = 0x60000, SENDER_POINTER = 0x1234 };

/* Three words go east in cycles 135 to 137, in one or two instructions. */
static struct rig_code sender_program(const struct isa_form *form) {
    const char *frame =
        ".supervisor\n sync 3\n delay 134\n %s\n br $lr\n .set from, %u\n .set pointer, %u";
    const char *sends = "send 2, from, 1";
    if (is(form, "sendoff"))
        sends = "send 0, from, 1\n sendoff 1, 0, 1";
    else if (is(form, "sendpic"))
        sends = "send 0, from, 1\n sendpic 1, 2, pointer";
    else if (is(form, "sendpicp"))
        sends = "sendpicp 2, from, 1, 0\n .word (0x640 << 18) | pointer";
    return rig_assemble(frame, sends, SOURCE / 4, SENDER_POINTER);
}

/* From tile 0 to tile 1286 the delay is -23 cycles, so the mux opens in cycle 112 and the pointer
 * is due 52 cycles later. Tile 7 sits the barrier out. A late receiver must lose the first word. */
static void check_exchange(struct rig *rig, const struct isa_form *form, unsigned engine,
                           unsigned lateness) {
    static const unsigned tiles[] = {0, 1286, 7};
    static const uint32_t words[5] = {0x11111111, 0x22222222, 0x33333333};
    const struct rig_code programs[] = {sender_program(form),
                                        rig_assemble(".supervisor\n sync 3\n delayxpic %u, 0, 0\n "
                                                     "delayxpic 2, 0, 0x640\n delaypic 48, 0, %u\n"
                                                     "delay 7\n br $lr",
                                                     112 + lateness, DESTINATION / 4),
                                        rig_assemble(".supervisor\n sans 0\n sync 1\n br $lr")};
    struct sim_chip *chip = rig_new_chip(rig, engine, tiles, programs, 3);
    struct sim_tile *sender = sim_chip_tile(chip, 0);
    memcpy(sim_tile_bytes(sender, SOURCE, sizeof words), words, sizeof words);
    ck_assert_int_eq(sim_chip_run(chip, 10000), SIM_STOP_SUPERSTEP);
    ck_assert_int_ne(sim_chip_tile(chip, 7)->state, SIM_TILE_HALTED);
    ck_assert_int_eq(sim_chip_run(chip, 10000), SIM_STOP_HALTED);
    ck_assert_mem_eq(sim_tile_peek(sim_chip_tile(chip, 1286), DESTINATION, 16), words + lateness,
                     16);
    uint32_t pointer = 1;
    sim_tile_get_csr(sender, SIM_SUPERVISOR, CSR_INCOMING_DELTA, &pointer);
    ck_assert_uint_eq(pointer, strstr(form->mnemonic, "sendpic") ? 4 * SENDER_POINTER : 0);
    sim_chip_destroy(chip);
}

void check_control_form(struct rig *rig, const struct isa_form *form) {
    switch (form->action) {
    case ISA_DO_BRANCH:
        check_branch(rig, form, RIG_SUPERVISOR);
        check_branch(rig, form, RIG_ONE_WORKER);
        break;
    case ISA_DO_TRAP:
        check_trap(rig, RIG_SUPERVISOR);
        check_trap(rig, RIG_ONE_WORKER);
        break;
    case ISA_DO_RPT: check_repeat(rig, form); break;
    case ISA_DO_GET:
    case ISA_DO_PUT: check_csr_access(rig); break;
    case ISA_DO_LOAD_WEIGHTS: check_weight_load(rig, form); break;
    case ISA_DO_LAUNCH: check_launch(rig, form); break;
    case ISA_DO_EXIT: check_exit(rig, form); break;
    default:
        for (unsigned trial = 0; trial < 2 * RIG_ENGINES; trial++)
            check_exchange(rig, form, trial / 2, trial % 2);
    }
}
