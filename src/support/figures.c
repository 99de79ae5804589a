#include "src/support/figures.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "isa/fpu/formats.h"
#include "sim/array.h"
#include "src/support/document.h"

struct figure figure_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            figure.text[to++] = ',';
        figure.text[to++] = digits[from];
    }
    return figure;
}

struct figure figure_si(double value, const char *unit) {
    static const char *const prefixes[] = {"p", "n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 4;
    for (; value > 0 && value < 1 && prefix > 0; prefix--)
        value *= 1000;
    for (; value >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    int decimals = value < 10 ? 3 : value < 100 ? 2 : 1;
    unsigned scale = value < 10 ? 1000 : value < 100 ? 100 : 10;
    unsigned scaled = value < 1e6 ? (unsigned)__builtin_round(value * scale) : 0;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%u.%0*u %s%s", scaled / scale, decimals,
             scaled % scale, prefixes[prefix], unit);
    return figure;
}

struct figure figure_share(uint64_t part, uint64_t whole) {
    unsigned tenths = whole ? (unsigned)__builtin_round(1000.0 * (double)part / (double)whole) : 0;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%u.%u%%", tenths / 10, tenths % 10);
    return figure;
}

static bool reads_back(ipusim_type dtype, const char *text, double value) {
    double read = strtod(text, NULL);
    if (dtype == IPUSIM_HALF)
        return f16_from_double(read) == f16_from_double(value);
    return dtype == IPUSIM_FLOAT ? (float)read == (float)value : read == value;
}

static struct figure figure_real(ipusim_type dtype, double value) {
    enum { MOST_DIGITS = 17 };
    struct figure figure = {"nan"};
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t previous = uselocale(plain);
    for (int digits = 1; !__builtin_isnan(value) && digits <= MOST_DIGITS; digits++) {
        snprintf(figure.text, sizeof figure.text, "%.*g", digits, value);
        bool needless_exponent = __builtin_fabs(value) < 1e6 && strstr(figure.text, "e+");
        if (!needless_exponent && reads_back(dtype, figure.text, value))
            break;
    }
    uselocale(previous);
    if (plain)
        freelocale(plain);
    return figure;
}

struct figure figure_element(ipusim_type dtype, const void *element) {
    union {
        uint64_t bits;
        float single;
        double wide;
    } value = {0};
    memcpy(&value, element, type_size(dtype));
    unsigned spare_bits = 64 - 8 * type_size(dtype);
    struct figure figure;
    switch (dtype) {
    case IPUSIM_HALF: return figure_real(dtype, f16_to_float((uint16_t)value.bits));
    case IPUSIM_FLOAT: return figure_real(dtype, value.single);
    case IPUSIM_DOUBLE: return figure_real(dtype, value.wide);
    case IPUSIM_INT8:
    case IPUSIM_INT16:
    case IPUSIM_INT32:
    case IPUSIM_INT64:
        snprintf(figure.text, sizeof figure.text, "%" PRId64,
                 (int64_t)(value.bits << spare_bits) >> spare_bits);
        return figure;
    default: snprintf(figure.text, sizeof figure.text, "%" PRIu64, value.bits); return figure;
    }
}

static bool parse_real(ipusim_type dtype, const char *text, uint64_t *bits) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    double wide = strtod_l(text, &end, plain);
    freelocale(plain);
    float single = (float)wide;
    *bits = dtype == IPUSIM_HALF ? f16_from_double(wide) : 0;
    if (dtype == IPUSIM_FLOAT)
        memcpy(bits, &single, sizeof single);
    else if (dtype == IPUSIM_DOUBLE)
        memcpy(bits, &wide, sizeof wide);
    return end > text && !*end;
}

bool element_parse(ipusim_type dtype, const char *text, uint64_t *bits) {
    if (dtype == IPUSIM_HALF || dtype == IPUSIM_FLOAT || dtype == IPUSIM_DOUBLE)
        return parse_real(dtype, text, bits);
    uint64_t largest = UINT64_MAX >> (64 - 8 * type_size(dtype));
    bool is_negative = text[0] == '-';
    uint64_t size;
    if (!number_parse(text + is_negative, &size) ||
        size > (is_negative ? largest / 2 + 1 : largest))
        return false;
    *bits = (is_negative ? -size : size) & largest;
    return true;
}
