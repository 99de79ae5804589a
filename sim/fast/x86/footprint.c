#include "sim/fast/x86/footprint.h"

typedef uint8_t byte_vector __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t wide_vector __attribute__((vector_size(32)));

enum { VECTOR = sizeof(byte_vector), SHORTEST_PATTERN_RUN = 24 };

USES_AVX2 static inline void touch(struct footprint *footprint, const struct sim_tile *tile,
                                   uint32_t granule, bool is_store) {
    uint8_t *state = &footprint->states[granule];
    if (*state >= (is_store ? GRANULE_SAVED : GRANULE_READ))
        return;
    if (*state == GRANULE_UNTOUCHED)
        footprint->touched[footprint->touched_count++] = (uint16_t)granule;
    *state = is_store ? GRANULE_SAVED : GRANULE_READ;
    if (is_store) {
        byte_vector *copy = (byte_vector *)footprint->undo[footprint->saved_count];
        const byte_vector *original = (const byte_vector *)sim_at(tile, granule * GRANULE_BYTES);
#pragma GCC unroll 8
        for (unsigned index = 0; index < GRANULE_BYTES / VECTOR; index++)
            copy[index] = original[index];
        footprint->saved[footprint->saved_count++] = (uint16_t)granule;
    }
}

USES_AVX2 void footprint_touch(struct footprint *footprint, const struct sim_tile *tile,
                               uint32_t granule, bool is_store) {
    touch(footprint, tile, granule, is_store);
}

USES_AVX2 static void mark_run(uint8_t *marks, size_t words, uint8_t bit) {
    uint64_t bits = bit * UINT64_C(0x0101010101010101);
    for (; words >= VECTOR; words -= VECTOR, marks += VECTOR)
        *(byte_vector *)marks |= bit;
    for (uint64_t old; words; marks += sizeof old, words -= min_u64(words, sizeof old)) {
        memcpy(&old, marks, sizeof old);
        old |= words >= sizeof old ? bits : bits >> 8 * (sizeof old - words);
        memcpy(marks, &old, sizeof old);
    }
}

/* Marks the first `words` of every `period`, over `total` words. */
USES_AVX2 static void mark_pattern(uint8_t *marks, size_t total, unsigned words, unsigned period,
                                   uint8_t bit) {
    uint8_t pattern[2 * VECTOR];
    for (unsigned index = 0, phase = 0; index < period + VECTOR;
         index++, phase = phase + 1 == period ? 0 : phase + 1)
        pattern[index] = phase < words ? bit : 0;
    unsigned step = VECTOR % period;
    unsigned phase = 0;
    for (; total >= VECTOR; total -= VECTOR, marks += VECTOR) {
        *(byte_vector *)marks |= *(const byte_vector *)(pattern + phase);
        phase += phase + step >= period ? step - period : step;
    }
    for (size_t index = 0; index < total; index++)
        marks[index] |= pattern[phase + index];
}

USES_AVX2 void footprint_add(struct footprint *footprint, const struct sim_tile *tile,
                             unsigned worker, struct stream stream) {
    uint32_t stride = stream.stride < 0 ? -(uint32_t)stream.stride : (uint32_t)stream.stride;
    uint32_t extent = stride * (stream.count - 1);
    uint32_t first = stream.stride < 0 ? stream.first - extent : stream.first;
    uint32_t last = first + extent + stream.bytes - 1;
    uint8_t *marks = stream.is_store ? footprint->writers : footprint->readers;
    uint8_t bit = (uint8_t)(1U << worker);
    if (stride <= GRANULE_BYTES)
        for (uint32_t granule = first / GRANULE_BYTES; granule <= last / GRANULE_BYTES; granule++)
            touch(footprint, tile, granule, stream.is_store);
    if (stride <= max_u64(stream.bytes, 4)) {
        mark_run(marks + first / 4, last / 4 - first / 4 + 1, bit);
    } else if (stride % 4 == 0 && stride / 4 <= VECTOR && stream.count >= SHORTEST_PATTERN_RUN) {
        mark_pattern(marks + first / 4, last / 4 - first / 4 + 1,
                     (first % 4 + stream.bytes + 3) / 4, stride / 4, bit);
    } else {
        for (uint32_t address = first; address <= last; address += stride) {
            uint32_t end = address + stream.bytes - 1;
            for (uint32_t granule = address / GRANULE_BYTES;
                 stride > GRANULE_BYTES && granule <= end / GRANULE_BYTES; granule++)
                touch(footprint, tile, granule, stream.is_store);
            mark_run(marks + address / 4, end / 4 - address / 4 + 1, bit);
        }
    }
}

bool footprint_clashes(const struct footprint *footprint, struct sim_access access) {
    for (uint32_t word = access.address / 4; word <= (access.address + access.bytes - 1) / 4;
         word++)
        if (footprint->writers[word] || (access.is_store && footprint->readers[word]))
            return true;
    return false;
}

USES_AVX2 bool footprint_close(struct footprint *footprint, struct sim_tile *tile, bool wanted) {
    byte_vector shared = {0};
    for (size_t index = 0; index < footprint->saved_count; index++) {
        size_t word = (size_t)footprint->saved[index] * GRANULE_WORDS;
        for (size_t end = word + GRANULE_WORDS; word < end; word += VECTOR) {
            byte_vector *writers = (byte_vector *)(footprint->writers + word);
            byte_vector users = *writers | *(byte_vector *)(footprint->readers + word);
            shared |= users & (users - 1) & (byte_vector)(*writers != 0);
            *writers = (byte_vector){0};
        }
    }
    uint32_t data_elements = 0;
    for (size_t index = 0; index < footprint->touched_count; index++) {
        uint32_t granule = footprint->touched[index];
        byte_vector *readers =
            (byte_vector *)(footprint->readers + (size_t)granule * GRANULE_WORDS);
        readers[0] = readers[1] = (byte_vector){0};
        footprint->states[granule] = GRANULE_UNTOUCHED;
        if (granule < SIM_REGION1_BASE / GRANULE_BYTES)
            data_elements |= 1U << sim_element(granule * GRANULE_BYTES);
    }
    /* Data beside a worker's code may be a fetch clash, or code that patches itself. */
    wide_vector words = (wide_vector)shared;
    bool keeps = wanted && !(words[0] | words[1] | words[2] | words[3]) &&
                 !(data_elements & footprint->code_elements);
    for (size_t index = 0; !keeps && index < footprint->saved_count; index++)
        memcpy(sim_at(tile, (uint32_t)footprint->saved[index] * GRANULE_BYTES),
               footprint->undo[index], GRANULE_BYTES);
    footprint->touched_count = footprint->saved_count = footprint->code_elements = 0;
    return keeps;
}
