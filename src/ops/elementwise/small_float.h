/* Conversions between float and the formats of 8 bits or fewer. They work on the bits, so they
 * run on every target, and serve formats that the tile's own instructions do not know. */
#pragma once

#include "src/ops/elementwise/expr.h"

enum small_float_specials {
    SMALL_FLOAT_NAN_AT_SIGN, /* the code of -0 is the only NaN, as on the tile */
    SMALL_FLOAT_NAN_AT_TOP,  /* the code after the largest number is NaN */
    SMALL_FLOAT_IEEE,        /* that code is infinity, and those after it are NaN */
    SMALL_FLOAT_ALL_FINITE
};

struct small_float {
    int fraction_bits, bias;
    unsigned sign_bit, largest; /* codes */
    enum small_float_specials specials;
};

enum small_float_overflow {
    SMALL_FLOAT_OVERFLOWS,        /* to infinity, or else to NaN */
    SMALL_FLOAT_SATURATES_FINITE, /* but an infinity overflows */
    SMALL_FLOAT_SATURATES
};

/* Of IPUSIM_FP8_143 or IPUSIM_FP8_152. */
const struct small_float *small_float_of(ipusim_type type);
/* From uint8 codes to float. */
const struct expr *small_float_decode(const struct small_float *format, const struct expr *codes);
/* From any other type to uint8 codes. It rounds to nearest even. */
const struct expr *small_float_encode(const struct small_float *format, const struct expr *x,
                                      enum small_float_overflow overflow);
