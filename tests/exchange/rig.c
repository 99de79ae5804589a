#include "tests/exchange/rig.h"

#include <string.h>

#include "sim/geometry.h"

struct rig rig_create(const struct sim_target *target, int engine) {
    struct sim_target standard;
    sim_target_init(&standard);
    struct sim_engine_options options = {.reference = engine == RIG_REFERENCE, .threads = 1};
    struct rig rig = {.engine = sim_engine_create(target ? target : &standard, &options)};
    ck_assert_ptr_nonnull(rig.engine);
    rig.chip = sim_chip_create(rig.engine, &(struct sim_chip_options){0});
    ck_assert_ptr_nonnull(rig.chip);
    return rig;
}

void rig_destroy(struct rig *rig) {
    sim_chip_destroy(rig->chip);
    sim_engine_destroy(rig->engine);
}

struct sim_tile *rig_load_rows(struct rig *rig, unsigned number, const uint32_t *words,
                               size_t count) {
    struct sim_tile *tile = sim_chip_add_tile(rig->chip, number);
    if (!tile)
        ck_abort_msg("no memory for tile %u", number);
    memcpy(sim_tile_bytes(tile, RIG_CODE, 4 * count), words, 4 * count);
    sim_tile_start(tile, RIG_CODE, 0, (uint32_t[SIM_MAX_WORKERS]){0});
    return tile;
}

enum sim_stop rig_run_rows(struct rig *rig) {
    enum sim_stop stop;
    do
        stop = sim_chip_run(rig->chip, 100000000);
    while (stop == SIM_STOP_SUPERSTEP);
    return stop;
}

void rig_fill(struct rig *rig, unsigned tile, uint32_t address, uint32_t words) {
    uint8_t *bytes = sim_tile_bytes(sim_chip_tile(rig->chip, tile), address, 4 * (size_t)words);
    for (uint32_t at = 0; at < 4 * words; at += 4)
        memcpy(bytes + at, &(uint32_t){rig_pattern(tile, address + at)}, 4);
}

uint32_t rig_word(const struct rig *rig, unsigned tile, uint32_t address) {
    uint32_t word;
    memcpy(&word, sim_tile_peek(sim_chip_tile(rig->chip, tile), address, 4), 4);
    return word;
}

void rig_fill_transfers(struct rig *rig, const struct exchange_transfer *transfers, size_t count) {
    for (size_t at = 0; at < count; at++)
        rig_fill(rig, transfers[at].from_tile, transfers[at].from_address, transfers[at].words);
}

bool rig_delivered(const struct rig *rig, const struct exchange_transfer *transfers, size_t count) {
    uint64_t expected = 0, stored = 0;
    for (const struct exchange_transfer *copy = transfers; copy < transfers + count; copy++) {
        for (uint32_t at = 0; at < 4 * copy->words; at += 4)
            if (rig_word(rig, copy->to_tile, copy->to_address + at) !=
                rig_pattern(copy->from_tile, copy->from_address + at))
                return false;
        if (copy->from_tile != copy->to_tile || copy->from_address != copy->to_address)
            expected += 4 * copy->words;
    }
    for (unsigned number = 0; number < SIM_MAX_TILES; number++) {
        const struct sim_tile *tile = sim_chip_tile(rig->chip, number);
        stored += tile ? sim_chip_counters(rig->chip, tile).bytes_received : 0;
    }
    return stored == expected;
}
