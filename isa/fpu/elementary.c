#include "isa/fpu/elementary.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static const double LN2 = 0x1.62e42fefa39efp-1, LOG2_E = 0x1.71547652b82fep+0;
/* The sum is ln 2, and a small multiple of the first part is exact. */
static const double LN2_HEAD = 0x1.62e42feep-1, LN2_TAIL = 0x1.a39ef35793c76p-33;
static const double SQRT2 = 0x1.6a09e667f3bcdp+0;

enum { DOUBLE_BIAS = 1023, DOUBLE_FRACTION_BITS = 52, ARGUMENT_LIMIT = 200 };

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static int exponent_of(double positive) {
    uint64_t bits;
    memcpy(&bits, &positive, sizeof bits);
    return (int)(bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS;
}

static int nearest_integer(double x) { return (int)(x < 0 ? x - 0.5 : x + 0.5); }

static double limited(double x) {
    return x > ARGUMENT_LIMIT ? ARGUMENT_LIMIT : x < -ARGUMENT_LIMIT ? -ARGUMENT_LIMIT : x;
}

/* Twelve coefficients, lowest power first. Even and odd powers are two chains that overlap. */
static double polynomial(const double coefficients[12], double x) {
    double square = x * x, even = coefficients[10], odd = coefficients[11];
    for (int power = 8; power >= 0; power -= 2) {
        even = even * square + coefficients[power];
        odd = odd * square + coefficients[power + 1];
    }
    return even + odd * x;
}

/* e^x - 1 by Taylor's series, for |x| up to ln(2) / 2. */
static double small_expm1(double x) {
    static const double inverse_factorials[] = {1.0 / 2,        1.0 / 6,         1.0 / 24,
                                                1.0 / 120,      1.0 / 720,       1.0 / 5040,
                                                1.0 / 40320,    1.0 / 362880,    1.0 / 3628800,
                                                1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    return x + x * x * polynomial(inverse_factorials, x);
}

/* e^x = scale * (1 + the result). */
static double split_exp(double x, double *scale) {
    x = limited(x);
    int doublings = nearest_integer(x * LOG2_E);
    *scale = power_of_two(doublings);
    return small_expm1(x - doublings * LN2_HEAD - doublings * LN2_TAIL);
}

double elementary_exp(double x) {
    double scale, excess = split_exp(x, &scale);
    return scale * (1 + excess);
}

double elementary_exp2(double x) {
    x = limited(x);
    int doublings = nearest_integer(x);
    return power_of_two(doublings) * (1 + small_expm1((x - doublings) * LN2));
}

/* ln x = exponent * ln 2 + the result, which comes from the series of 2 artanh. */
static double split_ln(double x, int *exponent) {
    static const double inverse_odds[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,
                                          2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                          2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25};
    *exponent = exponent_of(x * SQRT2);
    double near_one = x * power_of_two(-*exponent);
    double ratio = (near_one - 1) / (near_one + 1), square = ratio * ratio;
    return 2 * ratio + ratio * square * polynomial(inverse_odds, square);
}

double elementary_ln(double x) {
    int exponent;
    double rest = split_ln(x, &exponent);
    return exponent * LN2_HEAD + (exponent * LN2_TAIL + rest);
}

double elementary_log2(double x) {
    int exponent;
    double rest = split_ln(x, &exponent);
    return exponent + rest * LOG2_E;
}

double elementary_tanh(double x) {
    double scale, excess = split_exp(2 * fabs(x), &scale);
    double growth = (scale - 1) + scale * excess; /* e^2x - 1, with no cancellation near 0 */
    return copysign(growth / (growth + 2), x);
}

double elementary_sigmoid(double x) {
    if (x == 0 || fabs(x) > 0x1p-12)
        return 1 / (1 + elementary_exp(-x));
    /* 1/2 + x/4 can be a tie between two floats. The next term settles it, so it must not be lost
     * below the double's last bit. */
    double cubic = x * x * x / 48;
    return 0.5 + x / 4 - (fabs(cubic) > 0x1p-53 ? cubic : copysign(0x1p-53, x));
}
