/* The four operations on doubles, and their square root. */
#include "arithmetic.h"

__attribute__((noinline)) uint64_t __round_extreme_double(uint32_t sign, int exponent,
                                                          uint64_t significand) {
    if (exponent > 0)
        return join(sign, 0) | INFINITY_BITS;
    return round_normal(sign, 1, exponent < -61 ? 1 : shift_sticky(significand, 1U - exponent));
}

static uint64_t first_nan(uint64_t a, uint64_t b) { return (is_nan(a) ? a : b) | QUIET; }

/* `large` is finite, and its magnitude is at least that of `small`. */
INLINE uint64_t add_ordered(uint32_t sign, bool subtracts, int exponent, unsigned distance,
                            uint64_t large, uint64_t small) {
    large <<= EXTRA_BITS;
    small <<= EXTRA_BITS;
    if (distance)
        small = shift_sticky(small, distance);
    if (!subtracts) {
        uint64_t sum = large + small;
        if (sum >> 63)
            return round_double(sign, exponent + 1, sum >> 1 | (sum & 1));
        return round_double(sign, exponent, sum);
    }
    uint64_t difference = large - small;
    if (RARELY(!high(difference))) {
        if (!difference)
            return 0;
        int places = __builtin_clzll(difference) - 1;
        return round_double(sign, exponent - places, difference << places);
    }
    int places = __builtin_clz(high(difference)) - 1;
    uint32_t upper = high(difference) << places | low(difference) >> 1 >> (31 - places);
    return round_double(sign, exponent - places, join(upper, low(difference) << places));
}

enum { NEGLIGIBLE_DISTANCE = 55 };

__attribute__((noinline)) static uint64_t add_unusual(uint64_t large, uint64_t small) {
    bool subtracts = sign_of(large ^ small);
    if (exponent_of(large) == SPECIAL_EXPONENT)
        return is_nan(large)                     ? large | QUIET
               : is_infinite(small) && subtracts ? DEFAULT_NAN
                                                 : large;
    if (is_zero(small))
        return is_zero(large) ? large & small : large;
    uint64_t x, y;
    int exponent = unpack(large, &x), distance = exponent - unpack(small, &y);
    if (distance >= NEGLIGIBLE_DISTANCE)
        return large;
    return add_ordered(sign_of(large), subtracts, exponent, (unsigned)distance, x, y);
}

__attribute__((noinline)) uint64_t __adddf3(uint64_t a, uint64_t b) {
    uint32_t top_a = high(a) << 1, top_b = high(b) << 1;
    uint64_t large = a, small = b;
    if (RARELY(top_a == top_b) ? low(a) < low(b) : top_a < top_b) {
        large = b;
        small = a;
    }
    int exponent = exponent_of(large), distance = exponent - exponent_of(small);
    if (RARELY(exponent == SPECIAL_EXPONENT || !exponent_of(small)))
        return add_unusual(large, small);
    if (distance >= NEGLIGIBLE_DISTANCE)
        return large;
    return add_ordered(sign_of(large), sign_of(a ^ b), exponent, (unsigned)distance,
                       fraction_of(large) | IMPLICIT_ONE, fraction_of(small) | IMPLICIT_ONE);
}

uint64_t __subdf3(uint64_t a, uint64_t b) { return __adddf3(a, b ^ SIGN); }
uint64_t __negdf2(uint64_t a) { return a ^ SIGN; }

/* With limbs of 14 bits, a column of the product cannot overflow a word. */
INLINE uint64_t multiply(uint32_t sign, int exponent, uint64_t a, uint64_t b) {
    enum { MASK = (1 << 14) - 1 };
    uint32_t a0 = low(a) & MASK, a1 = low(a) >> 14 & MASK, a2 = low(a >> 28) & MASK;
    uint32_t b0 = low(b) & MASK, b1 = low(b) >> 14 & MASK, b2 = low(b >> 28) & MASK;
    uint32_t a3 = high(a) >> 10, b3 = high(b) >> 10;
    uint32_t c0 = a0 * b0;
    uint32_t c1 = a0 * b1 + a1 * b0 + (c0 >> 14);
    uint32_t c2 = a0 * b2 + a1 * b1 + a2 * b0 + (c1 >> 14);
    uint32_t c3 = a0 * b3 + a1 * b2 + a2 * b1 + a3 * b0 + (c2 >> 14);
    uint32_t c4 = a1 * b3 + a2 * b2 + a3 * b1 + (c3 >> 14);
    uint32_t c5 = a2 * b3 + a3 * b2 + (c4 >> 14);
    uint32_t lower = (c3 & MASK) | (c4 & MASK) << 14 | c5 << 28 | (((c0 | c1 | c2) & MASK) != 0);
    uint64_t product = join((a3 * b3 << 10) + (c5 >> 4), lower);
    if (product >> 63)
        return round_double(sign, exponent + 1, product >> 1 | (product & 1));
    return round_double(sign, exponent, product);
}

__attribute__((noinline)) static uint64_t multiply_unusual(uint64_t a, uint64_t b) {
    uint64_t sign = (a ^ b) & SIGN, x, y;
    if (is_nan(a) || is_nan(b))
        return first_nan(a, b);
    if (is_infinite(a) || is_infinite(b))
        return is_zero(a) || is_zero(b) ? DEFAULT_NAN : sign | INFINITY_BITS;
    if (is_zero(a) || is_zero(b))
        return sign;
    int exponent = unpack(a, &x) + unpack(b, &y) - BIAS;
    return multiply(high(sign), exponent, x, y);
}

uint64_t __muldf3(uint64_t a, uint64_t b) {
    if (RARELY(!is_normal(exponent_of(a)) || !is_normal(exponent_of(b))))
        return multiply_unusual(a, b);
    return multiply(sign_of(a ^ b), exponent_of(a) + exponent_of(b) - BIAS,
                    fraction_of(a) | IMPLICIT_ONE, fraction_of(b) | IMPLICIT_ONE);
}

/* Long division in digits of 11 bits. Each digit is estimated from a reciprocal that is a little
 * too small, so the remainder is never negative, and stays below twice the divisor. */
INLINE uint64_t divide(uint32_t sign, int exponent, uint64_t a, uint64_t b) {
    enum { DIGIT_BITS = 11, DIGITS = 5 };
    uint32_t reciprocal = (UINT32_C(1) << 31) / ((high(b) >> 5) + 1);
    if (a < b) {
        a <<= 1;
        exponent--;
    }
    uint64_t quotient = 0, left = a;
#pragma clang loop unroll(full)
    for (int count = 0; count < DIGITS; count++) {
        uint32_t digit = (high(left) >> 6) * reciprocal >> (30 - DIGIT_BITS);
        left = (left << DIGIT_BITS) - times_short(b, digit);
        quotient = (quotient << DIGIT_BITS) + digit;
    }
    if (left >= b) {
        left -= b;
        quotient++;
    }
    return round_double(sign, exponent,
                        quotient << (LEADING_BIT - DIGIT_BITS * DIGITS) | (left != 0));
}

__attribute__((noinline)) static uint64_t divide_unusual(uint64_t a, uint64_t b) {
    uint64_t sign = (a ^ b) & SIGN, x, y;
    if (is_nan(a) || is_nan(b))
        return first_nan(a, b);
    if (is_infinite(a) || is_zero(b))
        return is_infinite(b) || is_zero(a) ? DEFAULT_NAN : sign | INFINITY_BITS;
    if (is_zero(a) || is_infinite(b))
        return sign;
    int exponent = unpack(a, &x) - unpack(b, &y) + BIAS;
    return divide(high(sign), exponent, x, y);
}

uint64_t __divdf3(uint64_t a, uint64_t b) {
    if (RARELY(!is_normal(exponent_of(a)) || !is_normal(exponent_of(b))))
        return divide_unusual(a, b);
    return divide(sign_of(a ^ b), exponent_of(a) - exponent_of(b) + BIAS,
                  fraction_of(a) | IMPLICIT_ONE, fraction_of(b) | IMPLICIT_ONE);
}

/* Of a number from 2^30 up: a line, and two of Newton's steps. */
static uint32_t whole_root(uint32_t square) {
    uint32_t root = 23210 + (square >> 16) * 43690 / 65536;
    root = (root + square / root) / 2;
    root = (root + square / root) / 2;
    return root > 0xffff || root * root > square ? root - 1 : root;
}

/* The first 16 bits, and then digits of 10 bits as in division. */
static uint64_t square_root(uint64_t bits) {
    enum { DIGIT_BITS = 10, DIGITS = 4, ROOT_BITS = 16 + DIGIT_BITS * DIGITS };
    if (is_nan(bits) || is_zero(bits) || bits == INFINITY_BITS)
        return is_nan(bits) ? bits | QUIET : bits;
    if (sign_of(bits))
        return DEFAULT_NAN;
    uint64_t square;
    int doubled_exponent = unpack(bits, &square) + BIAS;
    square = doubled_exponent & 1 ? square << 11 : square << 10;
    uint64_t root = whole_root(high(square)), left = high(square) - low(root) * low(root);
    uint32_t reciprocal = (UINT32_C(1) << 30) / (low(root) + 2), unused = low(square);
#pragma clang loop unroll(full)
    for (int count = 0; count < DIGITS; count++) {
        uint32_t digit = low(left >> (DIGIT_BITS * count + 2)) * reciprocal >> (29 - DIGIT_BITS);
        root <<= DIGIT_BITS;
        left = (left << 2 * DIGIT_BITS | unused >> (32 - 2 * DIGIT_BITS)) -
               times_short(2 * root + digit, digit);
        unused <<= 2 * DIGIT_BITS;
        root += digit;
    }
    for (; left > 2 * root; root++)
        left -= 2 * root + 1;
    return round_normal(0, doubled_exponent / 2,
                        root << (LEADING_BIT + 1 - ROOT_BITS) | (left != 0));
}

double sqrt(double value) {
    union {
        double real;
        uint64_t bits;
    } number = {value};
    number.bits = square_root(number.bits);
    return number.real;
}
