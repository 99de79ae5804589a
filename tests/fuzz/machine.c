/* Random code on both engines. After its header an input is either the code itself, or changes to
 * a generated program, which gets further before it faults. */
#include <string.h>

#include "tests/fuzz/targets.h"
#include "tests/sim/pair.h"

enum { LONGEST_RUN = 6000, MOST_TILES = 3 };
enum kind { RAW_CODE, COMPUTE_PROGRAM, EXCHANGE_PROGRAM, KIND_COUNT };

struct header {
    uint8_t kind, tiles, host_isa, wildness;
    uint32_t seed;
};

struct change {
    uint16_t word;
    uint16_t tile;
    uint32_t flipped_bits;
};

static void change_program(struct random_program *program, unsigned tile, unsigned tiles,
                           const uint8_t *data, size_t size) {
    struct change change;
    for (size_t at = 0; at + sizeof change <= size; at += sizeof change) {
        memcpy(&change, data + at, sizeof change);
        if (change.tile % tiles == tile)
            program->words[change.word % program->count] ^= change.flipped_bits;
    }
}

void fuzz_machine(const uint8_t *data, size_t size) {
    struct header header;
    if (size < sizeof header)
        return;
    memcpy(&header, data, sizeof header);
    data += sizeof header;
    size -= sizeof header;
    enum kind kind = header.kind % KIND_COUNT;
    unsigned tiles = kind == EXCHANGE_PROGRAM  ? 2 + header.tiles % (MOST_TILES - 1)
                     : kind == COMPUTE_PROGRAM ? 1
                                               : 1 + header.tiles % MOST_TILES;
    struct pair pair;
    pair_start(&pair, header.host_isa % (SIM_HOST_AVX512 + 1), 1);
    pair.longest_run = LONGEST_RUN;
    pair.compares_all_memory = true;
    pair_create_chips(&pair, header.seed, tiles);
    for (unsigned tile = 0; tile < tiles; tile++) {
        struct random_program program = {.seed = header.seed + tile, .wildness = header.wildness};
        if (kind == RAW_CODE) {
            program.count = min_u64(size / 4, RANDOM_CODE_WORDS);
            memcpy(program.words, data, 4 * program.count);
        } else if (kind == COMPUTE_PROGRAM) {
            random_compute_program(&program);
        } else {
            random_exchange_program(&program, tiles);
        }
        if (kind != RAW_CODE)
            change_program(&program, tile, tiles, data, size);
        pair_load(&pair, tile, &program);
    }
    pair_run(&pair);
    pair_stop(&pair);
}
