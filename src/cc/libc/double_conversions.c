/* Comparisons of doubles, and their conversions to and from integers. A value that is out of an
 * integer's range gives the nearest limit. */
#include "arithmetic.h"

/* -1, 0 or 1, or `unordered` for a NaN. */
INLINE int compare(uint64_t a, uint64_t b, int unordered) {
    if (RARELY(exponent_of(a) == SPECIAL_EXPONENT || exponent_of(b) == SPECIAL_EXPONENT) &&
        (is_nan(a) || is_nan(b)))
        return unordered;
    int direction = (int32_t)high(a) >> 31 | 1;
    if (sign_of(a ^ b))
        return is_zero(a | b) ? 0 : direction;
    if (high(a) != high(b))
        return high(a) > high(b) ? direction : -direction;
    return low(a) == low(b) ? 0 : low(a) > low(b) ? direction : -direction;
}

int __ledf2(uint64_t a, uint64_t b) { return compare(a, b, 1); }
int __gedf2(uint64_t a, uint64_t b) { return compare(a, b, -1); }
int __ltdf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));
int __gtdf2(uint64_t a, uint64_t b) __attribute__((alias("__gedf2")));
int __eqdf2(uint64_t a, uint64_t b) { return a == b ? is_nan(a) : !is_zero(a | b); }
int __nedf2(uint64_t a, uint64_t b) __attribute__((alias("__eqdf2")));
int __unorddf2(uint64_t a, uint64_t b) { return is_nan(a) || is_nan(b); }

INLINE uint64_t from_word(uint32_t sign, uint32_t magnitude) {
    if (!magnitude)
        return 0;
    int zeros = __builtin_clz(magnitude);
    magnitude <<= zeros;
    return join(sign + ((uint32_t)(BIAS + 30 - zeros) << 20) + (magnitude >> 11), magnitude << 21);
}

uint64_t __floatunsidf(uint32_t value) { return from_word(0, value); }

uint64_t __floatsidf(int32_t value) {
    return from_word((uint32_t)value & high(SIGN), value < 0 ? -(uint32_t)value : (uint32_t)value);
}

uint64_t __floatundidf(uint64_t value) {
    if (!high(value))
        return from_word(0, low(value));
    int exponent = normalise_integer(&value);
    return round_normal(0, exponent, value);
}

uint64_t __floatdidf(int64_t value) {
    return value < 0 ? __floatundidf(-(uint64_t)value) | SIGN : __floatundidf((uint64_t)value);
}

/* The magnitude of a value below 2^32. */
INLINE uint32_t whole_word(uint64_t bits) {
    int power = exponent_of(bits) - BIAS;
    return power < 0 ? 0 : (high(bits << 11) | high(SIGN)) >> (31 - power);
}

uint32_t __fixunsdfsi(uint64_t bits) {
    return sign_of(bits) ? 0 : exponent_of(bits) >= BIAS + 32 ? UINT32_MAX : whole_word(bits);
}

int32_t __fixdfsi(uint64_t bits) {
    if (RARELY(exponent_of(bits) >= BIAS + 31))
        return sign_of(bits) ? INT32_MIN : INT32_MAX;
    return sign_of(bits) ? -(int32_t)whole_word(bits) : (int32_t)whole_word(bits);
}

uint64_t __fixunsdfdi(uint64_t bits) {
    int power = exponent_of(bits) - BIAS;
    if (sign_of(bits) || power < 0)
        return 0;
    return power >= 64 ? UINT64_MAX : (bits << 11 | SIGN) >> (63 - power);
}

int64_t __fixdfdi(uint64_t bits) {
    if (RARELY(exponent_of(bits) >= BIAS + 63))
        return sign_of(bits) ? INT64_MIN : INT64_MAX;
    int64_t magnitude = (int64_t)__fixunsdfdi(bits & ~SIGN);
    return sign_of(bits) ? -magnitude : magnitude;
}
