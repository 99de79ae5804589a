/* The functions of struct footprint_loops, for a file to include after it has defined these:
 *
 *   byte_vector, lane_numbers  a vector of 16 or 32 bytes, and one that counts up from 0
 *   VECTOR_CODE                the attributes of a function that uses such vectors
 *   lanes_below(values, limit) all ones in each lane that is less than the limit; both are below
 * 128 wrap(phases, period)       takes the period from each lane that has reached it
 *   clear_lanes(mask)          a bit for each lane of a comparison's result that is 0 */
#pragma once

#include "sim/fast/footprint.h"

enum { VECTOR = sizeof(byte_vector), SHORTEST_PATTERN_RUN = 4 };

/* The counts stay in locals: byte stores would make the compiler reload them. */
VECTOR_CODE static inline void touch(struct footprint *footprint, const struct sim_tile *tile,
                                     uint32_t first, uint32_t last, bool is_store) {
    size_t touched = footprint->touched_count;
    size_t saved = footprint->saved_count;
    const byte_vector *original = (const byte_vector *)sim_at(tile, first * GRANULE_BYTES);
    for (uint32_t granule = first; granule <= last; granule++, original += GRANULE_BYTES / VECTOR) {
        uint8_t state = footprint->states[granule];
        if (state == GRANULE_UNTOUCHED)
            footprint->touched[touched++] = (uint16_t)granule;
        footprint->states[granule] = state | (is_store ? GRANULE_SAVED : GRANULE_READ);
        if (!is_store || state == GRANULE_SAVED)
            continue;
        byte_vector *copy = (byte_vector *)footprint->undo[saved];
#pragma GCC unroll 8
        for (unsigned index = 0; index < GRANULE_BYTES / VECTOR; index++)
            copy[index] = original[index];
        footprint->saved[saved++] = (uint16_t)granule;
    }
    footprint->touched_count = touched;
    footprint->saved_count = saved;
}

VECTOR_CODE static void touch_granule(struct footprint *footprint, const struct sim_tile *tile,
                                      uint32_t granule, bool is_store) {
    touch(footprint, tile, granule, granule, is_store);
}

VECTOR_CODE static inline byte_vector first_lanes(size_t count) {
    return lanes_below(lane_numbers, count);
}

/* Whole aligned vectors, so that one run can read what the last has just written. */
VECTOR_CODE static inline void mark_run(uint8_t *marks, size_t first, size_t last, uint8_t bit) {
    byte_vector *vector = (byte_vector *)marks + first / VECTOR;
    byte_vector bits = ~first_lanes(first % VECTOR) & bit;
    for (; vector < (byte_vector *)marks + last / VECTOR; vector++) {
        *vector |= bits;
        bits = (byte_vector){0} | bit;
    }
    *vector |= bits & first_lanes(last % VECTOR + 1);
}

/* Marks the first `words` of every `period`, over `total` words. */
VECTOR_CODE static void mark_pattern(uint8_t *marks, size_t total, unsigned words, unsigned period,
                                     uint8_t bit) {
    byte_vector phases = lane_numbers;
    for (unsigned multiple = period << (__builtin_clz(period) - __builtin_clz(VECTOR));
         multiple >= period; multiple /= 2)
        phases = wrap(phases, multiple);
    uint8_t step = VECTOR % period;
    for (;; total -= VECTOR, marks += VECTOR) {
        byte_vector pattern = lanes_below(phases, words) & bit;
        if (total <= VECTOR) {
            *(byte_vector *)marks |= pattern & first_lanes(total);
            return;
        }
        *(byte_vector *)marks |= pattern;
        phases = wrap(phases + step, period);
    }
}

VECTOR_CODE static void add_stream(struct footprint *footprint, const struct sim_tile *tile,
                                   unsigned worker, const struct stream *stream) {
    uint32_t stride = stream->stride < 0 ? -(uint32_t)stream->stride : (uint32_t)stream->stride;
    uint32_t extent = stride * (stream->count - 1);
    uint32_t first = stream->stride < 0 ? stream->first - extent : stream->first;
    uint32_t last = first + extent + stream->bytes - 1;
    uint8_t *marks = stream->is_store ? footprint->writers : footprint->readers;
    uint8_t bit = (uint8_t)(1U << worker);
    if (stride <= GRANULE_BYTES)
        touch(footprint, tile, first / GRANULE_BYTES, last / GRANULE_BYTES, stream->is_store);
    if (stride <= max_u64(stream->bytes, 4)) {
        mark_run(marks, first / 4, last / 4, bit);
    } else if (stride % 4 == 0 && stride / 4 <= VECTOR && stream->count >= SHORTEST_PATTERN_RUN) {
        mark_pattern(marks + first / 4, last / 4 - first / 4 + 1,
                     (first % 4 + stream->bytes + 3) / 4, stride / 4, bit);
    } else {
        for (uint32_t address = first; address <= last; address += stride) {
            uint32_t end = address + stream->bytes - 1;
            if (stride > GRANULE_BYTES)
                touch(footprint, tile, address / GRANULE_BYTES, end / GRANULE_BYTES,
                      stream->is_store);
            mark_run(marks, address / 4, end / 4, bit);
        }
    }
}

/* The new words are neighbours, so they all go in one place of the list. */
static void list_shared(struct shared_words *shared, size_t first, uint32_t lanes) {
    size_t place = shared->count, added = (size_t)__builtin_popcount(lanes);
    shared->count += added;
    if (shared->count > MOST_SHARED_WORDS)
        return;
    for (; place && shared->words[place - 1] > first; place--)
        shared->words[place - 1 + added] = shared->words[place - 1];
    for (; lanes; lanes &= lanes - 1)
        shared->words[place++] = (uint32_t)first + (uint32_t)__builtin_ctz(lanes);
}

VECTOR_CODE static bool close_marks(struct footprint *footprint, struct shared_words *shared) {
    shared->count = 0;
    for (size_t index = 0, count = footprint->saved_count; index < count; index++) {
        size_t word = (size_t)footprint->saved[index] * GRANULE_WORDS;

#pragma GCC unroll 2
        for (size_t end = word + GRANULE_WORDS; word < end; word += VECTOR) {
            byte_vector *writers = (byte_vector *)(footprint->writers + word);
            byte_vector users = *writers | *(byte_vector *)(footprint->readers + word);
            uint32_t unsafe =
                clear_lanes((byte_vector)(((users & (users - 1)) == 0) | (*writers == 0)));
            if (__builtin_expect(unsafe, 0))
                list_shared(shared, word, unsafe);
            *writers = (byte_vector){0};
        }
    }
    uint64_t data_elements = 0; /* counted from address 0 */
    for (size_t index = 0, count = footprint->touched_count; index < count; index++) {
        uint32_t granule = footprint->touched[index];
        byte_vector *readers =
            (byte_vector *)(footprint->readers + (size_t)granule * GRANULE_WORDS);
#pragma GCC unroll 4
        for (unsigned part = 0; part < GRANULE_WORDS / VECTOR; part++)
            readers[part] = (byte_vector){0};
        footprint->states[granule] = GRANULE_UNTOUCHED;
        data_elements |= (uint64_t)(granule < SIM_REGION1_BASE / GRANULE_BYTES)
                         << (granule / (SIM_ELEMENT_BYTES / GRANULE_BYTES) % 64);
    }
    return !((data_elements >> SIM_MEMORY_BASE / SIM_ELEMENT_BYTES) & footprint->code_elements);
}
