#include "tests/isa/rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "isa/csr.h"
#include "src/toolchain/link/linker.h"

enum { LAUNCHER = RIG_CODE + 0x1000, CYCLE_LIMIT = 10000000 };

static const uint32_t worker_bases[SIM_MAX_WORKERS] = {RIG_WORKER_BASE, RIG_WORKER_BASE,
                                                       RIG_WORKER_BASE, RIG_WORKER_BASE,
                                                       RIG_WORKER_BASE, RIG_WORKER_BASE};

struct rig_code rig_assemble(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct object *object = NULL;
    struct image image = {0};
    struct error error = {0};
    bool built = assemble_text("trial", text, strlen(text),
                               &(struct assembler_options){.arch = ISA_IPU21}, &object, &error) &&
                 link_objects(&object, 1, &(struct link_options){.keep_all = true}, &image, &error);
    rig_require(built, "%s", error.message);
    struct rig_code code = {.count = image_section_at(&image, RIG_CODE)->size / 4};
    rig_require(code.count < RIG_MAX_WORDS, "too long: %s", text);
    image_read(&image, RIG_CODE, code.words, 4 * code.count);
    image_free(&image);
    object_free(object);
    return code;
}

static void record_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    (void)tile;
    struct rig *rig = user;
    if (issue->pc >= RIG_CODE + 4 * rig->code.count)
        return;
    if (issue->main)
        rig->executed[issue->main->form - isa_forms] = true;
    if (issue->aux)
        rig->executed[issue->aux->form - isa_forms] = true;
}

static void record_breakpoint(struct rig *rig, const struct sim_fault *fault) {
    struct isa_insn insn;
    if ((fault->kind == SIM_PBRK0 || fault->kind == SIM_PBRK1) &&
        isa_decode(rig->code.words[(fault->pc - RIG_CODE) / 4], &insn))
        rig->executed[insn.form - isa_forms] = true;
}

static void write_code(struct sim_tile *tile, uint32_t address, const struct rig_code *code) {
    memcpy(sim_tile_bytes(tile, address, 4 * code->count), code->words, 4 * code->count);
}

static struct sim_tile *add_tile(struct rig *rig, unsigned engine, struct sim_chip *chip,
                                 unsigned logical) {
    struct sim_tile *tile = sim_chip_add_tile(chip, logical);
    rig_require(tile, "no tile");
    /* An observer would keep the fast engine off its fast paths. */
    tile->observer = engine == RIG_REFERENCE ? &rig->observer : NULL;
    return tile;
}

void rig_open(struct rig *rig, enum isa_arch arch) {
    *rig = (struct rig){.observer = {.user = rig, .issued = record_issue}};
    struct sim_target target;
    sim_target_init(&target);
    target.arch = arch;
    for (unsigned engine = 0; engine < RIG_ENGINES; engine++) {
        struct sim_engine_options options = {.reference = engine == RIG_REFERENCE,
                                             .is_eager = true,
                                             .threads = 1,
                                             .host_isa = engine == RIG_FAST_AVX2 ? SIM_HOST_AVX2
                                                                                 : SIM_HOST_BEST};
        rig->engines[engine] = sim_engine_create(&target, &options);
        rig->chips[engine] = sim_chip_create(rig->engines[engine], &(struct sim_chip_options){0});
        rig->tiles[engine] = add_tile(rig, engine, rig->chips[engine], 0);
    }
    const char *launch =
        ".supervisor\n setzi $m0, %u\n setzi $m1, %u\n %s $m0, $m1, 0\n sync 2\n br $lr";
    rig->launchers[RIG_ONE_WORKER] =
        rig_assemble(launch, RIG_CODE, RIG_VERTEX_BASE - SIM_MEMORY_BASE, "run");
    rig->launchers[RIG_SIX_WORKERS] = rig_assemble(launch, RIG_CODE, RIG_VERTEX_BASE, "runall");
    rig->endings[RIG_SUPERVISOR] = rig_assemble("bri %u", SIM_HALT_ADDRESS);
    rig->endings[RIG_ONE_WORKER] = rig->endings[RIG_SIX_WORKERS] = rig_assemble("exitz $mzero");
}

void rig_close(struct rig *rig) {
    for (unsigned engine = 0; engine < RIG_ENGINES; engine++) {
        sim_chip_destroy(rig->chips[engine]);
        sim_engine_destroy(rig->engines[engine]);
    }
}

struct sim_chip *rig_new_chip(struct rig *rig, unsigned engine, const unsigned *tiles,
                              const struct rig_code *programs, unsigned count) {
    struct sim_chip *chip = sim_chip_create(rig->engines[engine], &(struct sim_chip_options){0});
    rig->code.count = RIG_MAX_WORDS;
    for (unsigned index = 0; index < count; index++) {
        struct sim_tile *tile = add_tile(rig, engine, chip, tiles[index]);
        write_code(tile, RIG_CODE, &programs[index]);
        sim_tile_start(tile, RIG_CODE, RIG_WORKER_BASE, worker_bases);
    }
    return chip;
}

void rig_load(struct rig *rig, enum rig_runner runner, struct rig_code code) {
    bool same_launcher = runner == rig->runner || runner == RIG_SUPERVISOR;
    rig->runner = runner;
    rig->code = code;
    code.words[code.count++] = rig->endings[runner].words[0];
    for (unsigned engine = 0; engine < RIG_ENGINES; engine++) {
        write_code(rig->tiles[engine], RIG_CODE, &code);
        if (!same_launcher)
            write_code(rig->tiles[engine], LAUNCHER, &rig->launchers[runner]);
    }
}

static unsigned context_count(const struct rig *rig) {
    return rig->runner == RIG_SIX_WORKERS ? SIM_REAL_WORKERS : 1;
}

static void set_state(const struct rig *rig, struct sim_tile *tile, const struct rig_state *state) {
    const struct rig_context *first = &state->contexts[0];
    sim_tile_start(tile, rig->runner == RIG_SUPERVISOR ? RIG_CODE : LAUNCHER, RIG_WORKER_BASE,
                   worker_bases);
    if (rig->runner == RIG_SUPERVISOR)
        memcpy(tile->supervisor.m, first->m, 4 * ISA_M_WRITABLE);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_FP_ICTL, first->fpu.ctl);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_FP_INFMT, first->fpu.nfmt);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_FP_ISCL, first->fpu.scl);
    /* A lone worker may be any of the six. */
    for (unsigned index = 0; index < SIM_REAL_WORKERS; index++) {
        const struct rig_context *context = &state->contexts[index % context_count(rig)];
        struct sim_worker *worker = &tile->workers[index];
        const uint64_t *weights = worker->fpu.weights;
        memcpy(worker->m, context->m, 4 * ISA_M_WRITABLE);
        memcpy(worker->a, context->a, 4 * ISA_A_WRITABLE);
        worker->fpu = context->fpu;
        worker->fpu.weights = weights;
        worker->entry = 0;
    }
    memcpy(tile->weights, state->weights, sizeof tile->weights);
    for (unsigned window = 0; window < RIG_WINDOWS; window++)
        memcpy(sim_tile_bytes(tile, rig_window(window), RIG_WINDOW_BYTES), state->windows[window],
               RIG_WINDOW_BYTES);
}

static void get_state(const struct rig *rig, const struct sim_tile *tile, struct rig_state *state) {
    struct rig_context *context = state->contexts;
    if (rig->runner == RIG_SUPERVISOR)
        memcpy(context->m, tile->supervisor.m, 4 * ISA_M_WRITABLE);
    for (unsigned index = 0; index < SIM_REAL_WORKERS && rig->runner != RIG_SUPERVISOR; index++) {
        const struct sim_worker *worker = &tile->workers[index];
        if (worker->entry != RIG_CODE)
            continue;
        memcpy(context->m, worker->m, 4 * ISA_M_WRITABLE);
        memcpy(context->a, worker->a, 4 * ISA_A_WRITABLE);
        context++->fpu = worker->fpu;
    }
    memcpy(state->weights, tile->weights, sizeof state->weights);
    for (unsigned window = 0; window < RIG_WINDOWS; window++)
        memcpy(state->windows[window], sim_tile_peek(tile, rig_window(window), RIG_WINDOW_BYTES),
               RIG_WINDOW_BYTES);
}

struct comparison {
    const struct rig *rig;
    const char *against;
    const struct rig_context *before;
};

static void compare_words(const struct comparison *comparison, const char *name, const void *actual,
                          const void *expected, size_t bytes) {
    if (memcmp(actual, expected, bytes) == 0)
        return;
    size_t word = 0;
    while (memcmp((const char *)actual + 4 * word, (const char *)expected + 4 * word, 4) == 0)
        word++;
    uint32_t got, wanted;
    memcpy(&got, (const char *)actual + 4 * word, 4);
    memcpy(&wanted, (const char *)expected + 4 * word, 4);
    const struct rig_code *code = &comparison->rig->code;
    const uint32_t *a = comparison->before->a;
    struct isa_insn last;
    bool decoded = isa_decode(code->words[code->count - 1], &last);
    ck_abort_msg("code ending in %s (%08x): word %zu of %s is %08x, but %s has %08x; from $FP_CTL "
                 "%x and $a %08x %08x %08x %08x %08x %08x %08x %08x",
                 decoded ? last.form->mnemonic : "data", code->words[code->count - 1], word, name,
                 got, comparison->against, wanted, comparison->before->fpu.ctl, a[0], a[1], a[2],
                 a[3], a[4], a[5], a[6], a[7]);
}

#define COMPARE(field)                                                                             \
    compare_words(&comparison, #field, &actual->field, &expected->field, sizeof actual->field)

static void compare_contexts(struct comparison comparison, const struct rig_context *actual,
                             const struct rig_context *expected) {
    compare_words(&comparison, "$m", actual->m, expected->m, 4 * ISA_M_WRITABLE);
    compare_words(&comparison, "$a", actual->a, expected->a, 4 * ISA_A_WRITABLE);
    COMPARE(fpu.even);
    COMPARE(fpu.odd);
    COMPARE(fpu.prng);
    COMPARE(fpu.tas);
    COMPARE(fpu.ctl);
    COMPARE(fpu.sts);
    COMPARE(fpu.nfmt);
    COMPARE(fpu.scl);
}

static void compare_states(const struct rig *rig, const char *against,
                           const struct rig_state *before, const struct rig_state *actual,
                           const struct rig_state *expected) {
    struct comparison comparison = {rig, against, before->contexts};
    COMPARE(weights);
    COMPARE(windows);
    for (unsigned index = 0; index < context_count(rig); index++) {
        comparison.before = &before->contexts[index];
        compare_contexts(comparison, &actual->contexts[index], &expected->contexts[index]);
    }
}

static void run_engine(struct rig *rig, unsigned engine, const struct rig_state *state,
                       struct rig_outcome *outcome) {
    struct sim_chip *chip = rig->chips[engine];
    struct sim_tile *tile = rig->tiles[engine];
    sim_chip_rewind(chip);
    set_state(rig, tile, state);
    enum sim_stop stop = sim_chip_run(chip, CYCLE_LIMIT);
    rig_require(stop == SIM_STOP_HALTED || stop == SIM_STOP_FAULT, "the run stopped with %d", stop);
    outcome->state = *state;
    outcome->fault = stop == SIM_STOP_FAULT ? tile->fault : (struct sim_fault){0};
    outcome->cycles = sim_chip_cycle(chip);
    get_state(rig, tile, &outcome->state);
}

void rig_run(struct rig *rig, const struct rig_state *state, struct rig_outcome *outcome) {
    run_engine(rig, RIG_REFERENCE, state, outcome);
    record_breakpoint(rig, &outcome->fault);
    for (unsigned engine = RIG_FAST; engine < RIG_ENGINES; engine++) {
        struct rig_outcome fast;
        run_engine(rig, engine, state, &fast);
        compare_states(rig, engine == RIG_FAST ? "the fast engine" : "the fast engine with AVX2",
                       state, &outcome->state, &fast.state);
        rig_require(fast.cycles == outcome->cycles && fast.fault.kind == outcome->fault.kind &&
                        fast.fault.pc == outcome->fault.pc,
                    "the engines differ in cycles or fault on code that ends in %08x",
                    rig->code.words[rig->code.count - 1]);
    }
}

void rig_expect(struct rig *rig, const struct rig_state *state, const struct rig_state *expected,
                enum sim_fault_kind fault) {
    struct rig_outcome outcome;
    rig_run(rig, state, &outcome);
    rig_require(outcome.fault.kind == fault, "code that starts with %08x: fault %d (%s), not %d",
                rig->code.words[0], outcome.fault.kind,
                outcome.fault.cause ? outcome.fault.cause : "none", fault);
    compare_states(rig, "the test", state, &outcome.state, expected);
}
