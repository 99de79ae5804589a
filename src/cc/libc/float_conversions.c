/* Conversions between float or half and the 64-bit types, which only workers can ask for. */
#include "arithmetic.h"

int64_t __fixdfdi(uint64_t bits);
uint64_t __fixunsdfdi(uint64_t bits);

enum { FLOAT_EXPONENT = 8, FLOAT_FRACTION = 23, HALF_EXPONENT = 5, HALF_FRACTION = 10 };

INLINE float as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
INLINE __fp16 as_half(uint32_t bits) { return __builtin_bit_cast(__fp16, (uint16_t)bits); }

uint64_t __extendsfdf2(float value) {
    uint32_t bits = __builtin_bit_cast(uint32_t, value);
    uint32_t sign = bits & high(SIGN), magnitude = bits ^ sign, rebias = BIAS - 127;
    if (RARELY((magnitude >> FLOAT_FRACTION) - 1 >= 254)) {
        if (!magnitude)
            return join(sign, 0);
        if (magnitude >> FLOAT_FRACTION) {
            rebias = SPECIAL_EXPONENT - 255;
            magnitude |= (uint32_t)(magnitude << 9 != 0) << (FLOAT_FRACTION - 1);
        } else {
            uint32_t places = (uint32_t)__builtin_clz(magnitude) - FLOAT_EXPONENT;
            magnitude <<= places;
            rebias -= places;
        }
    }
    return join(sign + (magnitude >> 3) + (rebias << 20), magnitude << 29);
}

uint64_t __extendhfdf2(__fp16 value) { return __extendsfdf2(value); }

INLINE uint32_t narrow_double(uint64_t bits, int exponent_bits, int fraction_bits) {
    uint32_t rounded = round_narrow(sign_of(bits), exponent_of(bits),
                                    (fraction_of(bits) | IMPLICIT_ONE) << EXTRA_BITS, exponent_bits,
                                    fraction_bits);
    if (RARELY(exponent_of(bits) == SPECIAL_EXPONENT) && fraction_of(bits))
        return rounded | 1U << (fraction_bits - 1);
    return rounded;
}

float __truncdfsf2(uint64_t bits) {
    return as_float(narrow_double(bits, FLOAT_EXPONENT, FLOAT_FRACTION));
}

__fp16 __truncdfhf2(uint64_t bits) {
    return as_half(narrow_double(bits, HALF_EXPONENT, HALF_FRACTION));
}

INLINE uint32_t narrow_integer(bool is_negative, uint64_t value, int exponent_bits,
                               int fraction_bits) {
    if (!value)
        return 0;
    uint64_t magnitude = is_negative ? -value : value;
    int exponent = normalise_integer(&magnitude);
    return round_narrow(is_negative, exponent, magnitude, exponent_bits, fraction_bits);
}

float __floatundisf(uint64_t value) {
    if (!high(value))
        return (float)low(value);
    return as_float(narrow_integer(false, value, FLOAT_EXPONENT, FLOAT_FRACTION));
}

float __floatdisf(int64_t value) {
    if (value == (int32_t)value)
        return (float)(int32_t)value;
    return as_float(narrow_integer(value < 0, (uint64_t)value, FLOAT_EXPONENT, FLOAT_FRACTION));
}

__fp16 __floatundihf(uint64_t value) {
    return as_half(narrow_integer(false, value, HALF_EXPONENT, HALF_FRACTION));
}

__fp16 __floatdihf(int64_t value) {
    return as_half(narrow_integer(value < 0, (uint64_t)value, HALF_EXPONENT, HALF_FRACTION));
}

int64_t __fixsfdi(float value) { return __fixdfdi(__extendsfdf2(value)); }
uint64_t __fixunssfdi(float value) { return __fixunsdfdi(__extendsfdf2(value)); }
int64_t __fixhfdi(__fp16 value) { return __fixsfdi(value); }
uint64_t __fixunshfdi(__fp16 value) { return __fixunssfdi(value); }
