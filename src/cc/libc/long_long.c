/* 64-bit multiplication, division and shifts. */
#include "arithmetic.h"

INLINE uint64_t multiply(uint64_t a, uint64_t b) {
    uint64_t lowest = wide_product(low(a), low(b));
    return join(high(lowest) + high(a) * low(b) + low(a) * high(b), low(lowest));
}

uint64_t __muldi3(uint64_t a, uint64_t b) { return multiply(a, b); }

/* One 16-bit digit of (*left, next) / divisor, by Knuth's algorithm D. The divisor's top bit is
 * set, and *left, which becomes the remainder, is below it. */
INLINE uint32_t divide_digit(uint32_t *left, uint32_t next, uint32_t divisor) {
    uint32_t digit = *left / (divisor >> 16);
    uint32_t rest = (*left - digit * (divisor >> 16)) << 16 | next;
    uint32_t owed = digit * (divisor & 0xffff);
    /* The estimate is at most 2 too large. A sum that wraps round has paid what is owed. */
    for (bool is_short = rest < owed; is_short; digit--) {
        rest += divisor;
        is_short = rest >= divisor && rest < owed;
    }
    *left = rest - owed;
    return digit;
}

/* The divisor's top bit is set, and the quotient fits a word. */
static uint32_t divide_by_word(uint64_t dividend, uint32_t divisor) {
    uint32_t left = high(dividend);
    uint32_t first = divide_digit(&left, low(dividend) >> 16, divisor);
    return first << 16 | divide_digit(&left, low(dividend) & 0xffff, divisor);
}

__attribute__((noinline)) uint64_t __udivdi3(uint64_t a, uint64_t b) {
    if (high(b)) {
        if (a < b)
            return 0;
        /* The divisor's leading word gives the quotient, or one more. */
        int places = __builtin_clz(high(b));
        uint32_t quotient = divide_by_word(a >> 1, high(b << places)) >> (31 - places);
        quotient -= quotient != 0;
        return quotient + (a - multiply(b, quotient) >= b);
    }
    uint32_t divisor = low(b), upper = 0;
    if (!high(a))
        return low(a) / divisor;
    if (high(a) >= divisor) {
        upper = high(a) / divisor;
        a = join(high(a) - upper * divisor, low(a));
    }
    int places = __builtin_clz(divisor);
    return join(upper, divide_by_word(a << places, divisor << places));
}

uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - multiply(__udivdi3(a, b), b); }

uint64_t __udivmoddi4(uint64_t a, uint64_t b, uint64_t *remainder) {
    uint64_t quotient = __udivdi3(a, b);
    if (remainder)
        *remainder = a - multiply(quotient, b);
    return quotient;
}

INLINE uint64_t negate_if(bool condition, uint64_t value) { return condition ? -value : value; }
INLINE uint64_t magnitude(int64_t value) { return negate_if(value < 0, (uint64_t)value); }

int64_t __divdi3(int64_t a, int64_t b) {
    return (int64_t)negate_if((a ^ b) < 0, __udivdi3(magnitude(a), magnitude(b)));
}

int64_t __moddi3(int64_t a, int64_t b) {
    return (int64_t)negate_if(a < 0, __umoddi3(magnitude(a), magnitude(b)));
}

int32_t __mulosi4(int32_t a, int32_t b, int *overflows) {
    *overflows =
        wide_product(low(magnitude(a)), low(magnitude(b))) > (uint32_t)INT32_MAX + ((a ^ b) < 0);
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

int64_t __mulodi4(int64_t a, int64_t b, int *overflows) {
    uint64_t most = (uint64_t)INT64_MAX + ((a ^ b) < 0);
    *overflows = b && magnitude(a) > __udivdi3(most, magnitude(b));
    return (int64_t)multiply((uint64_t)a, (uint64_t)b);
}

uint64_t __ashldi3(uint64_t value, int places) {
    if (places >= 32)
        return join(low(value) << (places - 32), 0);
    return join(high(value) << places | low(value) >> 1 >> (31 - places), low(value) << places);
}

uint64_t __lshrdi3(uint64_t value, int places) {
    if (places >= 32)
        return high(value) >> (places - 32);
    return join(high(value) >> places, low(value) >> places | high(value) << 1 << (31 - places));
}

int64_t __ashrdi3(int64_t value, int places) {
    uint64_t signs = (uint64_t)(value >> 63);
    return (int64_t)(__lshrdi3((uint64_t)value ^ signs, places) ^ signs);
}
