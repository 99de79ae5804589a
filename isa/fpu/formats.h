/* The number formats f32, f16 and FP8: their bit patterns and exact conversions to and from the
 * host's. Nothing here raises a flag or depends on how the host treats denormal inputs. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define F32_SIGN 0x80000000U
enum {
    F32_MAGNITUDE = 0x7fffffff,
    F32_INFINITY = 0x7f800000, /* also the mask of the exponent */
    F32_QUIET = 0x00400000,
    F32_MIN_NORMAL = 0x00800000,
    F32_ONE = 0x3f800000,
    F32_NAN = 0x7fd9c07e, /* the only NaN that a tile produces */
    F32_FRACTION_BITS = 23,
    F32_BIAS = 127
};

enum {
    F16_SIGN = 0x8000,
    F16_MAGNITUDE = 0x7fff,
    F16_INFINITY = 0x7c00,
    F16_QUIET = 0x0200,
    F16_MIN_NORMAL = 0x0400,
    F16_MAX = 0x7bff,
    F16_NAN = 0x7ece,
    F16_FRACTION_BITS = 10,
    F16_BIAS = 15
};

/* Values are those of a format bit in $FP_NFMT. */
enum f8_format { F8_152, F8_143 };
enum { F8_SIGN = 0x80, F8_ERROR = 0x80, F8_MAX = 0x7f };

static inline float f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t f32_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* For exponents from -126 to 127. */
static inline float f32_power_of_two(int exponent) {
    return f32_from_bits((uint32_t)(exponent + F32_BIAS) << F32_FRACTION_BITS);
}

static inline int f32_exponent(uint32_t x) {
    return (int)((x & F32_INFINITY) >> F32_FRACTION_BITS) - F32_BIAS;
}

static inline bool f32_is_zero(uint32_t x) { return !(x & F32_INFINITY); } /* denormals too */
static inline bool f32_is_finite(uint32_t x) { return (x & F32_INFINITY) != F32_INFINITY; }
static inline bool f32_is_infinite(uint32_t x) { return (x & F32_MAGNITUDE) == F32_INFINITY; }
static inline bool f32_is_nan(uint32_t x) { return (x & F32_MAGNITUDE) > F32_INFINITY; }
static inline bool f32_is_signalling(uint32_t x) { return f32_is_nan(x) && !(x & F32_QUIET); }
static inline uint32_t f32_flush(uint32_t x) { return f32_is_zero(x) ? x & F32_SIGN : x; }

static inline bool f16_is_finite(uint16_t x) { return (x & F16_INFINITY) != F16_INFINITY; }
static inline bool f16_is_nan(uint16_t x) { return (x & F16_MAGNITUDE) > F16_INFINITY; }

/* Exact. An infinity stays one, and a NaN keeps its quiet bit. */
static inline uint32_t f16_to_f32_bits(uint16_t x) {
    uint32_t sign = (uint32_t)(x & F16_SIGN) << 16, magnitude = x & F16_MAGNITUDE;
    if (magnitude < F16_MIN_NORMAL)
        return sign | f32_to_bits((float)magnitude * 0x1p-24F);
    uint32_t rebias = f16_is_finite(x) ? F32_BIAS - F16_BIAS : 2 * (F32_BIAS - F16_BIAS);
    return sign | ((magnitude << 13) + (rebias << F32_FRACTION_BITS));
}

static inline float f16_to_float(uint16_t x) { return f32_from_bits(f16_to_f32_bits(x)); }

/* The magnitude's code in a narrower format, rounded to nearest even. It may be past the largest
 * code of the format. */
static inline uint32_t f32_narrow_magnitude(uint32_t x, int fraction_bits, int bias) {
    uint32_t magnitude = x & F32_MAGNITUDE;
    int dropped = F32_FRACTION_BITS - fraction_bits;
    if (f32_exponent(x) < 1 - bias) {
        /* The last bit of this sum is worth the format's smallest denormal. */
        float aligner = f32_power_of_two(1 - bias + dropped);
        return f32_to_bits(f32_from_bits(magnitude) + aligner) - f32_to_bits(aligner);
    }
    uint32_t rebiased = magnitude - ((uint32_t)(F32_BIAS - bias) << F32_FRACTION_BITS);
    return (rebiased + (1U << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped;
}

/* As IEEE 754 has it: nearest even, and overflow gives infinity. Any NaN gives F16_NAN. */
static inline uint16_t f16_from_float(float value) {
    uint32_t bits = f32_to_bits(value);
    if (f32_is_nan(bits))
        return F16_NAN;
    uint32_t code = f32_narrow_magnitude(bits, F16_FRACTION_BITS, F16_BIAS);
    return (uint16_t)((bits >> 16 & F16_SIGN) | (code > F16_MAX ? F16_INFINITY : code));
}

/* Rounds to odd, so that a second rounding to a narrower format is as good as a single one. */
static inline float f32_round_to_odd(double value) {
    float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    return f32_from_bits((f32_to_bits(nearest) - (fabsf(nearest) > fabs(value))) | 1);
}

static inline uint16_t f16_from_double(double value) {
    return f16_from_float(f32_round_to_odd(value));
}

static inline int f8_fraction_bits(enum f8_format format) { return format == F8_143 ? 3 : 2; }
static inline int f8_bias(enum f8_format format) { return format == F8_143 ? 8 : 16; }

/* Exact. The error code gives a NaN. */
static inline float f8_to_float(uint8_t x, enum f8_format format) {
    if (x == F8_ERROR)
        return f32_from_bits(F32_NAN);
    int fraction_bits = f8_fraction_bits(format), exponent = (x & F8_MAX) >> fraction_bits;
    int significand = (x & ((1 << fraction_bits) - 1)) | (exponent != 0) << fraction_bits;
    float unit = f32_power_of_two((exponent ? exponent : 1) - f8_bias(format) - fraction_bits);
    return (float)(x & F8_SIGN ? -significand : significand) * unit;
}

/* Nearest even. Overflow, infinity and NaN give F8_ERROR; there is no negative zero. */
static inline uint8_t f8_from_float(float value, enum f8_format format) {
    uint32_t bits = f32_to_bits(value);
    uint32_t code = f32_narrow_magnitude(bits, f8_fraction_bits(format), f8_bias(format));
    if (code > F8_MAX)
        return F8_ERROR;
    return (uint8_t)(code ? (bits >> 24 & F8_SIGN) | code : 0);
}
