/* The double functions that only pass their work on. A long double is a double. */
#include <math.h>

double lgamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

double tgamma(double x) {
    enum { LARGEST_FACTORIAL = 171 };
    if (x == 0)
        return 1 / x;
    if (x == floor(x) && x <= LARGEST_FACTORIAL) {
        double product = x < 0 ? NAN : 1;
        for (int factor = 2; factor < x; factor++)
            product *= factor;
        return product;
    }
    int sign;
    double magnitude = exp(lgamma_r(x, &sign));
    return sign < 0 ? -magnitude : magnitude;
}

void sincos(double x, double *sine, double *cosine) {
    *sine = sin(x);
    *cosine = cos(x);
}

double ldexp(double x, int power) { return scalbn(x, power); }
double exp10(double x) { return pow(10, x); }
double nearbyint(double x) { return rint(x); }

#define ONE(result, name)                                                                          \
    result name##l(long double x) { return (name)(x); }
#define TWO(name, second)                                                                          \
    long double name##l(long double x, second y) { return name(x, y); }

/* clang-format off */
ONE(long double, acos) ONE(long double, acosh) ONE(long double, asin) ONE(long double, asinh)
ONE(long double, atan) ONE(long double, atanh) ONE(long double, cbrt) ONE(long double, ceil)
ONE(long double, cos) ONE(long double, cosh) ONE(long double, erf) ONE(long double, erfc)
ONE(long double, exp) ONE(long double, exp2) ONE(long double, expm1) ONE(long double, fabs)
ONE(long double, floor) ONE(long double, lgamma) ONE(long double, log) ONE(long double, log10)
ONE(long double, log1p) ONE(long double, log2) ONE(long double, logb) ONE(long double, nearbyint)
ONE(long double, rint) ONE(long double, round) ONE(long double, sin) ONE(long double, sinh)
ONE(long double, sqrt) ONE(long double, tan) ONE(long double, tanh) ONE(long double, tgamma)
ONE(long double, trunc) ONE(int, ilogb) ONE(long, lrint) ONE(long, lround)
ONE(long long, llrint) ONE(long long, llround)
TWO(atan2, long double) TWO(copysign, long double) TWO(fdim, long double) TWO(fmax, long double)
TWO(fmin, long double) TWO(fmod, long double) TWO(hypot, long double) TWO(nextafter, long double)
TWO(pow, long double) TWO(remainder, long double) TWO(frexp, int *) TWO(ldexp, int) TWO(scalbn, int)

long double fmal(long double x, long double y, long double z) { return fma(x, y, z); }
/* clang-format on */

long double modfl(long double x, long double *whole) {
    double part, fraction = modf(x, &part);
    *whole = part;
    return fraction;
}

#define REAL double
#define POWER __powidf2
#define MULTIPLY __muldc3
#define DIVIDE __divdc3
#include "real_helpers.h"
