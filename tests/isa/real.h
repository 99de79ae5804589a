/* The tile's number formats in terms of real numbers, for the tests' own arithmetic. Nothing here
 * shares code with isa/fpu: it works on values with libm and MPFR, where that works on bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct real_format {
    unsigned bits, fraction_bits;
    int bias;
    double largest;
    uint32_t nan;
};

extern const struct real_format REAL_F32, REAL_F16, REAL_F8[2];

/* An f32 denormal is zero. */
double real_decode(const struct real_format *format, uint32_t bits);
bool real_is_signalling(const struct real_format *format, uint32_t bits);

/* The value must be one that the format holds. */
uint32_t real_encode(const struct real_format *format, double value);

/* To nearest even, with no upper limit on the exponent. */
double real_round(const struct real_format *format, double value);

/* Truncates after adding noise, whose lowest bit has the weight of the last bit of `source`. */
double real_round_with_noise(const struct real_format *format, const struct real_format *source,
                             double value, uint32_t noise);

/* exp, exp2, ln, log2, tanh, sigm, sqrt, oorx or oox by MPFR, in a form that rounds correctly. */
bool real_is_function(const char *name);
double real_function(const char *name, double x);
