/* Four lanes at a time, in the compiler's own vectors. */
#pragma once

#include "sim/fast/quick.h"

typedef float f32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16))); /* bits, or the masks of a comparison */
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef int16_t i16x4 __attribute__((vector_size(8)));
typedef uint8_t u8x4 __attribute__((vector_size(4)));
typedef int16_t i16x8 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef double f64x4 __attribute__((vector_size(32), may_alias));

#define LARGEST_HALF 65504.0F
