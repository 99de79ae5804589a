/* Conversions between f32, f16, FP8 and integers. */
#include "isa/fpu/rounding.h"

static uint32_t widen(struct isa_fpu *fpu, uint16_t x) {
    return f32_operand(fpu, f16_to_f32_bits(x));
}

HANDLER(f16tof32) { return widen(fpu, half_lane(s, 0)); }
HANDLER(f16v2tof32) { return word_pair(widen(fpu, half_lane(s, 0)), widen(fpu, half_lane(s, 1))); }

SPECIALISED uint64_t f32_to_f16(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes) {
    struct rounding rounding = configured_rounding(fpu);
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t x = word_lane(lane < 2 ? s : t, lane % 2);
        x = f32_is_infinite(x) ? invalid(fpu) : f32_operand(fpu, x);
        result |= (uint64_t)round_to_f16(fpu, x, rounding, lane) << 16 * lane;
    }
    return result;
}

static uint64_t in_both_halves(uint64_t half) { return half << 16 | half; }

HANDLER(f32tof16) { return in_both_halves(f32_to_f16(fpu, s, t, 1)); }
HANDLER(f32v2tof16) { return f32_to_f16(fpu, s, t, 2); }
HANDLER(f32v4tof16) { return f32_to_f16(fpu, s, t, 4); }

static uint64_t f16_to_f8(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes) {
    struct rounding rounding = configured_rounding(fpu);
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        float x = f16_value(fpu, half_lane(lane < 4 ? s : t, lane % 4)) * f8_scale(fpu);
        result |= (uint64_t)round_to_f8(fpu, f32_to_bits(x), rounding, lane) << 8 * lane;
    }
    return result;
}

HANDLER(f16v2tof8) { return in_both_halves(f16_to_f8(fpu, s, t, 2)); }
HANDLER(f16v8tof8) { return f16_to_f8(fpu, s, t, 8); }

static uint64_t f8_to_f16(struct isa_fpu *fpu, uint64_t s, unsigned lanes) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        float x = f8_value(fpu, byte_lane(s, lane), f8_register_format(fpu)) * f8_scale(fpu);
        result |= (uint64_t)round_to_f16(fpu, f32_to_bits(x), ROUND_TO_NEAREST, lane) << 16 * lane;
    }
    return result;
}

HANDLER(f8v2tof16) { return f8_to_f16(fpu, s, 2); }
HANDLER(f8v4tof16) { return f8_to_f16(fpu, s, 4); }

enum { ROUND_UP = 1, ROUND_DOWN, ROUND_TO_ZERO, ROUND_TIES_AWAY, ROUND_MODE_MASK = 7 };

HANDLER(f32int) {
    float x = f32_from_bits(f32_operand(fpu, word_lane(s, 0)));
    switch (immediate & ROUND_MODE_MASK) {
    case ROUND_UP: return f32_result(ceilf(x));
    case ROUND_DOWN: return f32_result(floorf(x));
    case ROUND_TO_ZERO: return f32_result(truncf(x));
    case ROUND_TIES_AWAY: return f32_result(roundf(x));
    default: return f32_result(rintf(x));
    }
}

/* Does not saturate: whatever is out of range gives the type's lowest value. */
static uint32_t to_integer(struct isa_fpu *fpu, uint32_t x, int64_t lowest, int64_t highest) {
    double rounded = rintf(f32_value(x));
    if (rounded >= (double)lowest && rounded <= (double)highest)
        return (uint32_t)(int64_t)rounded;
    fpu->raised |= ISA_FP_INV;
    return (uint32_t)lowest;
}

HANDLER(f32toi32) { return to_integer(fpu, word_lane(s, 0), INT32_MIN, INT32_MAX); }
HANDLER(f32toui32) { return to_integer(fpu, word_lane(s, 0), 0, UINT32_MAX); }
HANDLER(f32fromi32) { return f32_to_bits((float)(int32_t)word_lane(s, 0)); }
HANDLER(f32fromui32) { return f32_to_bits((float)word_lane(s, 0)); }

/* The middle of the x-th of 2^n equal parts of [-1/2, 1/2]. */
static uint32_t f32_symmetric(uint32_t x) {
    return f32_to_bits((float)((x + 0.5) * 0x1p-32 - 0.5));
}

static uint64_t f16_symmetric(uint64_t s, unsigned lanes) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        float exact = ((float)half_lane(s, lane) + 0.5F) * 0x1p-16F - 0.5F;
        result |= (uint64_t)f16_from_float(exact) << 16 * lane;
    }
    return result;
}

HANDLER(f32sufromui) { return f32_symmetric(word_lane(s, 0)); }
HANDLER(f32v2sufromui) {
    return word_pair(f32_symmetric(word_lane(s, 0)), f32_symmetric(word_lane(s, 1)));
}
HANDLER(f16v2sufromui) { return f16_symmetric(s, 2); }
HANDLER(f16v4sufromui) { return f16_symmetric(s, 4); }
