/* What the software arithmetic shares. A double is handled as its 64 bits, and all rounding is to
 * nearest even. The tile multiplies 32 bits by 32 and keeps only the low 32, so wider products are
 * built from pieces of at most 16 bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define SIGN (UINT64_C(1) << 63)
#define INFINITY_BITS (UINT64_C(0x7ff) << 52)
#define QUIET (UINT64_C(1) << 51)
#define DEFAULT_NAN (INFINITY_BITS | QUIET)
#define IMPLICIT_ONE (UINT64_C(1) << 52)

enum { BIAS = 1023, SPECIAL_EXPONENT = 0x7ff };

/* Unrounded significands have their leading one here. Bit 0 is set if any lower bit would be. */
enum { LEADING_BIT = 62, EXTRA_BITS = LEADING_BIT - 52 };

INLINE uint32_t high(uint64_t value) { return (uint32_t)(value >> 32); }
INLINE uint32_t low(uint64_t value) { return (uint32_t)value; }
INLINE uint64_t join(uint32_t upper, uint32_t lower) { return (uint64_t)upper << 32 | lower; }

INLINE uint32_t sign_of(uint64_t bits) { return high(bits) & high(SIGN); }
INLINE int exponent_of(uint64_t bits) { return (int)(high(bits) << 1 >> 21); }
INLINE uint64_t fraction_of(uint64_t bits) { return bits & (IMPLICIT_ONE - 1); }
INLINE bool is_normal(int exponent) { return (unsigned)exponent - 1 < SPECIAL_EXPONENT - 1; }
INLINE bool is_nan(uint64_t bits) { return (bits & ~SIGN) > INFINITY_BITS; }
INLINE bool is_infinite(uint64_t bits) { return (bits & ~SIGN) == INFINITY_BITS; }
INLINE bool is_zero(uint64_t bits) { return !(bits & ~SIGN); }

/* The low 64 bits of the product, for a factor below 2^16. */
INLINE uint64_t times_short(uint64_t value, uint32_t factor) {
    uint32_t middle = (low(value) >> 16) * factor + ((low(value) & 0xffff) * factor >> 16);
    return join(high(value) * factor + (middle >> 16), low(value) * factor);
}

INLINE uint64_t wide_product(uint32_t a, uint32_t b) {
    uint32_t a0 = a & 0xffff, a1 = a >> 16, b0 = b & 0xffff, b1 = b >> 16;
    uint32_t first = a1 * b0 + (a0 * b0 >> 16);
    uint32_t second = a0 * b1 + (first & 0xffff);
    return join(a1 * b1 + (first >> 16) + (second >> 16), a * b);
}

/* By 1 to 63 places. What falls off sets bit 0. */
INLINE uint64_t shift_sticky(uint64_t value, unsigned places) {
    uint32_t upper = high(value), lower = low(value);
    if (places < 32) {
        unsigned back = 32 - places;
        return join(upper >> places, upper << back | lower >> places | (lower << back != 0));
    }
    uint32_t kept = upper >> (places - 32);
    return kept | ((kept << (places - 32) ^ upper) != 0 || lower != 0);
}

/* For a finite value other than zero: moves the leading one to bit 52, and gives the exponent. */
INLINE int unpack(uint64_t bits, uint64_t *significand) {
    int exponent = exponent_of(bits);
    int places = exponent ? 0 : __builtin_clzll(fraction_of(bits)) - 11;
    *significand = fraction_of(bits) << places | IMPLICIT_ONE;
    return exponent ? exponent : 1 - places;
}

/* A carry out of the significand raises the exponent, up to infinity. */
INLINE uint64_t round_normal(uint32_t sign, int exponent, uint64_t significand) {
    uint32_t increment = (1U << (EXTRA_BITS - 1)) - 1 + (low(significand) >> EXTRA_BITS & 1);
    uint64_t rounded = (significand + increment) >> EXTRA_BITS;
    return join(high(rounded) + sign + ((uint32_t)(exponent - 1) << 20), low(rounded));
}

uint64_t __round_extreme_double(uint32_t sign, int exponent, uint64_t significand);

INLINE uint64_t round_double(uint32_t sign, int exponent, uint64_t significand) {
    if (RARELY(!is_normal(exponent)))
        return __round_extreme_double(sign, exponent, significand);
    return round_normal(sign, exponent, significand);
}

/* Rounds to a narrower format. The significand is not zero, and the exponent has a double's bias.
 */
INLINE uint32_t round_narrow(bool is_negative, int exponent, uint64_t significand,
                             int exponent_bits, int fraction_bits) {
    int most = (1 << exponent_bits) - 1;
    uint32_t sign = (uint32_t)is_negative << (exponent_bits + fraction_bits);
    uint32_t bits = high(significand) | (low(significand) != 0);
    exponent += most / 2 - BIAS;
    if (RARELY(exponent >= most))
        return sign | (uint32_t)most << fraction_bits;
    if (RARELY(exponent < 1)) {
        bits = exponent < -30 ? 1 : low(shift_sticky(bits, (unsigned)(1 - exponent)));
        exponent = 1;
    }
    int extra = LEADING_BIT - 32 - fraction_bits;
    bits += (1U << (extra - 1)) - 1 + (bits >> extra & 1);
    return sign + ((uint32_t)(exponent - 1) << fraction_bits) + (bits >> extra);
}

/* For a value other than zero: moves its leading one to LEADING_BIT, and gives the exponent that it
 * has as an integer. */
INLINE int normalise_integer(uint64_t *value) {
    int zeros = __builtin_clzll(*value);
    *value = zeros ? *value << (zeros - 1) : shift_sticky(*value, 1);
    return BIAS + 63 - zeros;
}
