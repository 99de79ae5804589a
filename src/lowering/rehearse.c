/* Times the steps of a pipeline's stages while it is compiled, by running each compute set on a few
 * of its tiles with zeros for data. The times only decide an order: a wrong one costs cycles. */
#include "sim/chip.h"
#include "sim/pod/topology.h"
#include "src/lowering/interleave.h"
#include "src/lowering/layout.h"
#include "src/lowering/pack.h"
#include "src/lowering/steps.h"
#include "src/toolchain/builder/code.h"

enum { LONGEST_REHEARSAL = 1 << 24 };

static void store(struct sim_tile *tile, uint64_t address, const void *bytes, size_t size) {
    uint8_t *memory = size ? sim_tile_bytes(tile, (uint32_t)address, size) : NULL;
    if (memory)
        memcpy(memory, bytes, size);
}

static bool load(const struct layout *layout, const struct code_sample *sample,
                 struct sim_tile *tile) {
    const struct tile_plan *plan = &layout->tiles[sample->tile];
    const struct image *image = plan->image;
    for (size_t i = 0; i < image->segments.count; i++)
        store(tile, image->segments.items[i].address, image->segments.items[i].data,
              image->segments.items[i].size);
    uint32_t state = address_of(layout, (struct location){plan->state_chunk, 0});
    store(tile, state, plan->state.data, plan->state.size);
    apply_fixups(layout, plan, (char *)sim_tile_bytes(tile, state, plan->state.size));

    uint32_t entry = plan->code_start + 4 * sample->start,
             bytes = 4 * (sample->end - sample->start);
    struct code halt = {.context = ISA_SUPERVISOR};
    EMIT(&halt, ISA_OP_SETZI, REG_LR, imm(SIM_HALT_ADDRESS));
    EMIT(&halt, ISA_OP_BR, REG_LR);
    store(tile, entry, plan->code.items + sample->start, bytes);
    store(tile, entry + bytes, halt.words.items, 4 * halt.words.count);
    bool ok = !halt.error.status;
    code_free(&halt);
    sim_tile_start(tile, entry, image->stack_pointer, image->worker_bases);
    return ok;
}

static bool rehearse(const struct layout *layout, struct sim_engine *engine,
                     struct lowered_step *step) {
    for (unsigned i = 0; i < step->sample_count; i++) {
        struct sim_chip *chip = sim_chip_create(engine, &(struct sim_chip_options){0});
        struct sim_tile *tile = chip ? sim_chip_add_tile(chip, 0) : NULL;
        bool ran = tile && load(layout, &step->samples[i], tile) &&
                   sim_chip_run(chip, LONGEST_REHEARSAL) != SIM_STOP_NO_MEMORY;
        if (ran)
            step->cycles = max_u64(step->cycles, sim_chip_cycle(chip));
        sim_chip_destroy(chip);
        if (!ran)
            return false;
    }
    return true;
}

static uint64_t host_cycles(const struct layout *layout, const struct action *action) {
    const struct sim_target *target = &layout->graph->target;
    uint64_t bytes = action_elements(action) * type_size(action->type);
    return sim_cycles_of_ns(target, target->host_latency_ns +
                                        bytes * 1000000000 / target->host_bytes_per_s);
}

/* The writer of the code has already noted the length of each exchange's rows. */
bool time_stages(struct layout *layout, struct lowered_programs *lowered,
                 ipusim_executable *executable) {
    struct sim_target target = layout->graph->target;
    target.tiles = 1;
    struct sim_engine *engine =
        sim_engine_create(&target, &(struct sim_engine_options){.threads = 1});
    bool ok = engine != NULL;
    for (size_t i = 0; ok && i < lowered->steps.count; i++) {
        struct lowered_step *step = &lowered->steps.items[i];
        if (step->stage && step->kind == STEP_HOST)
            step->cycles = host_cycles(layout, &executable->manifest.actions.items[step->actions]);
        ok = rehearse(layout, engine, step);
    }
    if (engine)
        sim_engine_destroy(engine);
    return ok || out_of_memory(layout);
}
