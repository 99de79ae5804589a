#include "tests/isa/real.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <string.h>

const struct real_format REAL_F32 = {32, 23, 127, FLT_MAX, 0x7fd9c07e};
const struct real_format REAL_F16 = {16, 10, 15, 65504, 0x7ece};
const struct real_format REAL_F8[2] = {{8, 2, 16, 57344, 0x80}, {8, 3, 8, 240, 0x80}};

static uint32_t sign_bit(const struct real_format *format) { return 1U << (format->bits - 1); }
static uint32_t hidden_bit(const struct real_format *format) { return 1U << format->fraction_bits; }

double real_decode(const struct real_format *format, uint32_t bits) {
    uint32_t magnitude = bits % sign_bit(format), fraction = bits % hidden_bit(format);
    int exponent = (int)(magnitude / hidden_bit(format));
    double value = ldexp(exponent ? hidden_bit(format) + fraction : 2 * fraction,
                         exponent - format->bias - (int)format->fraction_bits);
    if (format->bits == 8 && bits == format->nan)
        return NAN;
    if (value > format->largest)
        value = fraction ? NAN : INFINITY;
    if (format->bits == 32 && exponent == 0)
        value = 0;
    return bits & sign_bit(format) ? -value : value;
}

bool real_is_signalling(const struct real_format *format, uint32_t bits) {
    return isnan(real_decode(format, bits)) && !(bits & hidden_bit(format) / 2);
}

/* The exponent of the format's last bit near a finite value. */
static int last_bit(const struct real_format *format, double value) {
    int lowest = 1 - format->bias, exponent = value == 0 ? lowest : ilogb(value);
    return (exponent < lowest ? lowest : exponent) - (int)format->fraction_bits;
}

uint32_t real_encode(const struct real_format *format, double value) {
    if (isnan(value))
        return format->nan;
    uint32_t sign = signbit(value) && (value != 0 || format->bits != 8) ? sign_bit(format) : 0;
    if (isinf(value))
        return sign + sign_bit(format) - hidden_bit(format);
    int last = last_bit(format, value);
    uint32_t binades = (uint32_t)(last - last_bit(format, 0));
    return sign + binades * hidden_bit(format) + (uint32_t)ldexp(fabs(value), -last);
}

double real_round(const struct real_format *format, double value) {
    if (!isfinite(value))
        return value;
    int last = last_bit(format, value);
    return ldexp(rint(ldexp(value, -last)), last);
}

double real_round_with_noise(const struct real_format *format, const struct real_format *source,
                             double value, uint32_t noise) {
    if (!isfinite(value))
        return value;
    double unit = ldexp(1, last_bit(format, value));
    if (fabs(value) < unit / 2)
        return copysign(0, value);
    double added = fmod(ldexp(noise, ilogb(value) - (int)source->fraction_bits), unit);
    return copysign(floor((fabs(value) + added) / unit) * unit, value);
}

static int reciprocal(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    return mpfr_ui_div(result, 1, x, mode);
}

/* MPFR's own gives +infinity at -0. */
static int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    return mpfr_zero_p(x) ? reciprocal(result, x, mode) : mpfr_rec_sqrt(result, x, mode);
}

static int sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    MPFR_DECL_INIT(divisor, 120);
    mpfr_neg(divisor, x, MPFR_RNDN);
    mpfr_exp(divisor, divisor, MPFR_RNDN);
    mpfr_add_ui(divisor, divisor, 1, MPFR_RNDN);
    return reciprocal(result, divisor, mode);
}

typedef int function(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

static function *find_function(const char *name) {
    static const struct {
        const char *name;
        function *apply;
    } functions[] = {{"exp", mpfr_exp},   {"exp2", mpfr_exp2},       {"ln", mpfr_log},
                     {"log2", mpfr_log2}, {"tanh", mpfr_tanh},       {"sigm", sigmoid},
                     {"sqrt", mpfr_sqrt}, {"oorx", reciprocal_root}, {"oox", reciprocal}};
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++)
        if (strcmp(name, functions[index].name) == 0)
            return functions[index].apply;
    return NULL;
}

bool real_is_function(const char *name) { return find_function(name) != NULL; }

/* A truncated result moves half a place outwards, so that it cannot be taken for a tie. */
double real_function(const char *name, double x) {
    MPFR_DECL_INIT(argument, 53);
    MPFR_DECL_INIT(result, 40);
    mpfr_set_d(argument, x, MPFR_RNDN);
    bool inexact = find_function(name)(result, argument, MPFR_RNDZ) != 0;
    double value = mpfr_get_d(result, MPFR_RNDZ);
    if (!inexact || value == 0 || fabs(value) == DBL_MAX)
        return fabs(value) == DBL_MAX ? 0x1p200 : value;
    return value + copysign(ldexp(1, ilogb(value) - 40), value);
}
