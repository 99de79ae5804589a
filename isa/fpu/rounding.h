/* How results become f16 or FP8: nearest even or stochastically, then the overflow rule. */
#pragma once

#include "isa/fpu/handler.h"
#include "isa/fpu/prng.h"

struct rounding {
    bool stochastic;
    struct prng_draw noise;
};

#define ROUND_TO_NEAREST ((struct rounding){0})

/* The mode in $FP_CTL. An instruction calls this once: it advances the PRNG when ESR is set. */
static inline struct rounding configured_rounding(struct isa_fpu *fpu) {
    if (!(fpu->ctl & ISA_FP_CTL_ESR))
        return ROUND_TO_NEAREST;
    return (struct rounding){true, prng_advance(fpu)};
}

/* Adds noise to the bits of a finite x that the narrow format drops, then clears them. */
static inline uint32_t round_stochastically(uint32_t x, uint32_t noise, int fraction_bits,
                                            int bias) {
    int denormal_bits = 1 - bias - f32_exponent(x);
    int dropped = F32_FRACTION_BITS - fraction_bits + (denormal_bits > 0 ? denormal_bits : 0);
    if (dropped > F32_FRACTION_BITS + 1)
        return x & F32_SIGN;
    uint32_t mask = (1U << dropped) - 1;
    if (dropped <= F32_FRACTION_BITS)
        return (x + (noise & mask)) & ~mask;
    /* Even the leading bit is dropped, so only a carry is left. */
    uint32_t fraction = x & (F32_MIN_NORMAL - 1);
    bool carries = (F32_MIN_NORMAL | fraction) + (noise & mask) > mask;
    return carries ? x - fraction + F32_MIN_NORMAL : x & F32_SIGN;
}

/* Raises the flags of an overflow; true if the result is a NaN instead of the largest value. */
static inline bool overflow_gives_nan(struct isa_fpu *fpu) {
    bool nanoo = fpu->ctl & ISA_FP_CTL_NANOO;
    fpu->raised |= nanoo ? ISA_FP_OFLO | ISA_FP_INV : ISA_FP_OFLO;
    return nanoo;
}

/* x is finite or a NaN; a NaN raises nothing here. */
static inline uint16_t round_to_f16(struct isa_fpu *fpu, uint32_t x, struct rounding rounding,
                                    unsigned lane) {
    if (f32_is_nan(x))
        return F16_NAN;
    if (rounding.stochastic) {
        uint32_t noise = half_lane(rounding.noise.first, lane) |
                         (uint32_t)byte_lane(rounding.noise.second, lane) << 16;
        x = round_stochastically(x, noise, F16_FRACTION_BITS, F16_BIAS);
    }
    uint16_t result = f16_from_float(f32_from_bits(x));
    if (f16_is_finite(result))
        return result;
    return overflow_gives_nan(fpu) ? F16_NAN : (result & F16_SIGN) | F16_MAX;
}

/* x is a NaN, or a scaled f16 value: its noise lines up with an 11-bit significand. */
static inline uint8_t round_to_f8(struct isa_fpu *fpu, uint32_t x, struct rounding rounding,
                                  unsigned lane) {
    enum f8_format format = f8_register_format(fpu);
    if (f32_is_nan(x))
        return F8_ERROR;
    if (rounding.stochastic) {
        uint32_t noise = byte_lane(rounding.noise.first, lane) |
                         (byte_lane(rounding.noise.second, lane) & 7U) << 8;
        x = round_stochastically(x, noise << (F32_FRACTION_BITS - F16_FRACTION_BITS),
                                 f8_fraction_bits(format), f8_bias(format));
    }
    uint8_t result = f8_from_float(f32_from_bits(x), format);
    if (result != F8_ERROR)
        return result;
    return overflow_gives_nan(fpu) ? F8_ERROR : (x >> 24 & F8_SIGN) | F8_MAX;
}

/* Packs consecutive accumulators as halves, the first into `first_lane`. */
static inline uint64_t accumulators_to_f16(struct isa_fpu *fpu, const uint32_t *sums,
                                           unsigned count, struct rounding rounding,
                                           unsigned first_lane) {
    uint64_t result = 0;
    for (unsigned lane = first_lane; lane < first_lane + count; lane++) {
        uint32_t sum = accumulator_to_f32(fpu, *sums++);
        if (f32_is_infinite(sum))
            sum = invalid(fpu);
        result |= (uint64_t)round_to_f16(fpu, sum, rounding, lane) << 16 * lane;
    }
    return result;
}
