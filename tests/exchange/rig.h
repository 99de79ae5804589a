/* A chip on which tests run exchange rows and see what arrives. */
#pragma once

#include "sim/chip.h"
#include "src/exchange/schedule.h"
#include "tests/support/testing.h"

enum { RIG_CODE = SIM_MEMORY_BASE, RIG_REFERENCE = 0, RIG_FAST = 1, RIG_ENGINES = 2 };

struct rig {
    struct sim_engine *engine;
    struct sim_chip *chip;
};

/* A null target is the default one. */
struct rig rig_create(const struct sim_target *target, int engine);
void rig_destroy(struct rig *rig);

/* The word of an instruction; operands left out are 0. */
#define INSN(op, ...)                                                                              \
    isa_encode(isa_first_form(ISA_OP_##op), (int64_t[ISA_MAX_OPERANDS]){__VA_ARGS__})

/* Adds a tile that starts with these words, at RIG_CODE. */
struct sim_tile *rig_load_rows(struct rig *rig, unsigned tile, const uint32_t *words, size_t count);
#define RIG_LOAD(rig, tile, ...)                                                                   \
    rig_load_rows(rig, tile, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / 4)

/* Runs through the barriers to the end. */
enum sim_stop rig_run_rows(struct rig *rig);

/* What rig_fill puts at an address: never 0, and different for each tile and address. */
static inline uint32_t rig_pattern(unsigned tile, uint32_t address) {
    return tile << 19 | address >> 2;
}
void rig_fill(struct rig *rig, unsigned tile, uint32_t address, uint32_t words);
uint32_t rig_word(const struct rig *rig, unsigned tile, uint32_t address);

void rig_fill_transfers(struct rig *rig, const struct exchange_transfer *transfers, size_t count);

/* True if every destination holds its source's pattern and the chip stored no word besides. */
bool rig_delivered(const struct rig *rig, const struct exchange_transfer *transfers, size_t count);
