/* fma, with a single rounding. Newlib's rounds twice. */
#include "arithmetic.h"

struct wide {
    uint64_t upper, lower;
};

static struct wide product_of(uint64_t a, uint64_t b) {
    uint64_t lowest = wide_product(low(a), low(b));
    uint64_t first = wide_product(high(a), low(b)) + high(lowest);
    uint64_t second = wide_product(low(a), high(b)) + low(first);
    return (struct wide){wide_product(high(a), high(b)) + high(first) + high(second),
                         join(low(second), low(lowest))};
}

static struct wide shift_wide(struct wide value, unsigned places) {
    if (places >= 128)
        return (struct wide){0, 1};
    if (places >= 64) {
        value = (struct wide){0, value.upper | (value.lower != 0)};
        places -= 64;
    }
    if (!places)
        return value;
    return (struct wide){value.upper >> places,
                         value.upper << (64 - places) | shift_sticky(value.lower, places)};
}

static struct wide add_wide(struct wide a, struct wide b) {
    uint64_t lower = a.lower + b.lower;
    return (struct wide){a.upper + b.upper + (lower < a.lower), lower};
}

static struct wide negate_wide(struct wide value) {
    return (struct wide){~value.upper + !value.lower, -value.lower};
}

/* The operands are finite, and none is zero. Both terms get their leading ones near bit 124. */
static uint64_t fuse(uint64_t a, uint64_t b, uint64_t c) {
    uint64_t x, y, z;
    int exponent = unpack(a, &x) + unpack(b, &y) - BIAS, other_exponent = unpack(c, &z);
    struct wide sum = product_of(x << 10, y << 10), other = {z << 8, 0};
    if (exponent < other_exponent) {
        sum = shift_wide(sum, (unsigned)(other_exponent - exponent));
        exponent = other_exponent;
    } else {
        other = shift_wide(other, (unsigned)(exponent - other_exponent));
    }
    uint32_t sign = sign_of(a ^ b);
    sum = add_wide(sum, sign == sign_of(c) ? other : negate_wide(other));
    if (sum.upper >> 63) {
        sum = negate_wide(sum);
        sign ^= high(SIGN);
    }
    if (!(sum.upper | sum.lower))
        return 0;
    int leading = sum.upper ? 127 - __builtin_clzll(sum.upper) : 63 - __builtin_clzll(sum.lower);
    uint64_t significand = leading > LEADING_BIT
                               ? shift_wide(sum, (unsigned)(leading - LEADING_BIT)).lower
                               : sum.lower << (LEADING_BIT - leading);
    return round_double(sign, exponent + leading - 124, significand);
}

union number {
    double real;
    uint64_t bits;
};

static bool is_ordinary(union number value) {
    return exponent_of(value.bits) != SPECIAL_EXPONENT && !is_zero(value.bits);
}

double fma(double x, double y, double z) {
    union number a = {x}, b = {y}, c = {z};
    if (!is_ordinary(a) || !is_ordinary(b))
        return x * y + z;
    if (!is_ordinary(c))
        return is_zero(c.bits) ? x * y : z + z;
    return (union number){.bits = fuse(a.bits, b.bits, c.bits)}.real;
}
