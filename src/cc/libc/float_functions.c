/* The float functions that are instructions, or that newlib does not round as C asks. Compiled code
 * mostly has the instructions in line, and comes here through a pointer. */
#include <math.h>
#include <stdint.h>

#define ROUNDING(name, mode)                                                                       \
    float name(float x) { return __IPU_RESULT(float, , "f32int %0, %1, " #mode, "r"(x)); }
ROUNDING(rintf, 0)
ROUNDING(nearbyintf, 0)
ROUNDING(ceilf, 1)
ROUNDING(floorf, 2)
ROUNDING(truncf, 3)
ROUNDING(roundf, 4)

float expf(float x) { return __builtin_ipu_f32exp(x); }
float exp2f(float x) { return __builtin_ipu_f32exp2(x); }
float logf(float x) { return __builtin_ipu_f32ln(x); }
float(log2f)(float x) { return __builtin_ipu_f32log2(x); }
float sqrtf(float x) { return __builtin_ipu_f32sqrt(x); }
float tanhf(float x) { return __builtin_ipu_f32tanh(x); }
float fabsf(float x) { return __builtin_fabsf(x); }
float fmaxf(float x, float y) { return __builtin_ipu_f32max(x, y); }
float fminf(float x, float y) { return __builtin_ipu_f32min(x, y); }

void sincosf(float x, float *sine, float *cosine) {
    *sine = sinf(x);
    *cosine = cosf(x);
}

/* The product is exact. An inexact sum is made odd, so that its second rounding is no tie. */
float fmaf(float x, float y, float z) {
    double product = (double)x * y, sum = product + z;
    uint64_t bits = __builtin_bit_cast(uint64_t, sum);
    if (!(bits & 0xfffffff) && isfinite(sum)) {
        double part = sum - product, lost = (product - (sum - part)) + (z - part);
        if (lost != 0)
            bits = (lost < 0) == (sum < 0) ? bits + 1 : bits - 1;
    }
    return (float)__builtin_bit_cast(double, bits);
}

float lgammaf(float x) {
    int sign;
    return lgammaf_r(x, &sign);
}

float tgammaf(float x) { return (float)tgamma(x); }
float ldexpf(float x, int power) { return scalbnf(x, power); }
float exp10f(float x) { return powf(10, x); }

/* Newlib's results for arguments that are out of range. */
float __math_oflowf(uint32_t is_negative) { return is_negative ? -INFINITY : INFINITY; }
float __math_divzerof(uint32_t is_negative) { return __math_oflowf(is_negative); }
float __math_invalidf(float) { return NAN; }

#define REAL float
#define POWER __powisf2
#define MULTIPLY __mulsc3
#define DIVIDE __divsc3
#include "real_helpers.h"
