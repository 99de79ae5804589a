/* The footprint's loops on vectors of 32 bytes. */
#include "sim/fast/x86/frame.h"

#define VECTOR_CODE USES_AVX2
typedef uint8_t byte_vector __attribute__((vector_size(32), aligned(1), may_alias));

static const byte_vector lane_numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

USES_AVX2 static inline byte_vector lanes_below(byte_vector values, size_t limit) {
    return (byte_vector)_mm256_cmpgt_epi8(_mm256_set1_epi8((char)limit), (__m256i)values);
}

USES_AVX2 static inline byte_vector wrap(byte_vector phases, unsigned period) {
    return (byte_vector)_mm256_min_epu8((__m256i)phases, (__m256i)(phases - (uint8_t)period));
}

USES_AVX2 static inline uint32_t clear_lanes(byte_vector mask) {
    return ~(uint32_t)_mm256_movemask_epi8((__m256i)mask);
}

#include "sim/fast/footprint_loops.h"

const struct footprint_loops avx2_footprint_loops = {touch_granule, add_stream, close_marks};
