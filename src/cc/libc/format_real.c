/* printf's conversions of a double. They work out all of its decimal digits, so they round exactly.
 */
#include "arithmetic.h"
#include "format.h"

/* A double has at most 767 significant digits, and rounding may add one. */
enum { LIMB = 10000, LIMB_DIGITS = 4, MOST_LIMBS = 768 / LIMB_DIGITS + 1 };

/* The limbs, lowest first, make an integer, which is multiplied by 10^scale. */
struct decimal {
    int count, scale;
    uint32_t limbs[MOST_LIMBS];
};

static const uint32_t powers_of_ten[LIMB_DIGITS] = {1, 10, 100, 1000};

/* Multiplies the limbs from `first` on by a factor of up to 2^18, and adds to them. */
static void multiply_add(struct decimal *number, int first, uint32_t factor, uint32_t carry) {
    for (int at = first; at < number->count || carry; at++) {
        if (at == number->count)
            number->limbs[number->count++] = 0;
        uint32_t sum = number->limbs[at] * factor + carry;
        carry = sum / LIMB;
        number->limbs[at] = sum - carry * LIMB;
    }
}

static void expand(struct decimal *number, uint64_t bits) {
    number->count = number->scale = 0;
    if (is_zero(bits))
        return;
    uint64_t significand;
    int power = unpack(bits, &significand) - BIAS - 52, zeros = __builtin_ctzll(significand);
    significand >>= zeros;
    power += zeros;
    for (int shift = 48; shift >= 0; shift -= 16)
        multiply_add(number, 0, 1 << 16, low(significand >> shift) & 0xffff);
    /* Halving is multiplying by 5 and moving the point. */
    number->scale = power < 0 ? power : 0;
    for (int left = power < 0 ? -power : power; left;) {
        uint32_t factor = 1;
        for (; left && factor < 1 << 15; left--)
            factor *= power < 0 ? 5 : 2;
        multiply_add(number, 0, factor, 0);
    }
}

/* The digit that counts 10^place. */
static unsigned digit_at(const struct decimal *number, int place) {
    unsigned index = (unsigned)(place - number->scale);
    if (index / LIMB_DIGITS >= (unsigned)number->count)
        return 0;
    return number->limbs[index / LIMB_DIGITS] / powers_of_ten[index % LIMB_DIGITS] % 10;
}

static int leading_place(const struct decimal *number) {
    if (!number->count)
        return 0;
    int place = number->scale + number->count * LIMB_DIGITS - 1;
    while (!digit_at(number, place))
        place--;
    return place;
}

/* Rounds to a multiple of 10^place. The digits below that place then mean nothing. */
static void round_at(struct decimal *number, int place) {
    unsigned next = digit_at(number, place - 1);
    bool goes_up = next > 5 || (next == 5 && digit_at(number, place) % 2);
    for (int below = place - 2; next == 5 && !goes_up && below >= number->scale; below--)
        goes_up = digit_at(number, below) != 0;
    int index = place - number->scale;
    if (goes_up)
        multiply_add(number, index / LIMB_DIGITS, 1, powers_of_ten[index % LIMB_DIGITS]);
}

static int exponent_digits(int exponent, int least) {
    int magnitude = exponent < 0 ? -exponent : exponent;
    return magnitude >= 1000 ? 4 : magnitude >= 100 ? 3 : magnitude >= 10 ? 2 : least;
}

static void put_exponent(struct sink *sink, const struct conversion *conversion, int letter,
                         int exponent, int digits) {
    unsigned magnitude = (unsigned)(exponent < 0 ? -exponent : exponent);
    __format_put(sink, conversion->flags & FLAG_CAPITALS ? letter + 'A' - 'a' : letter);
    __format_put(sink, exponent < 0 ? '-' : '+');
    while (digits--)
        __format_put(sink, '0' + (int)(magnitude / powers_of_ten[digits] % 10));
}

static void put_decimal(struct sink *sink, const struct conversion *conversion, uint64_t bits) {
    struct decimal number;
    expand(&number, bits);
    int decimals = conversion->precision < 0 ? 6 : conversion->precision;
    if (conversion->letter == 'g' && decimals)
        decimals--;
    round_at(&number, (conversion->letter == 'f' ? 0 : leading_place(&number)) - decimals);
    int leading = leading_place(&number);
    bool has_exponent = conversion->letter == 'e' ||
                        (conversion->letter == 'g' && (leading < -4 || leading > decimals));
    int units = has_exponent ? leading : 0, first = leading > units ? leading : units;
    int last = (conversion->letter == 'f' ? 0 : leading) - decimals;
    bool is_alternate = conversion->flags & FLAG_ALTERNATE;
    while (conversion->letter == 'g' && !is_alternate && last < units && !digit_at(&number, last))
        last++;
    bool has_point = last < units || is_alternate;
    int digits = exponent_digits(leading, 2);
    int length = first - last + 1 + has_point + (has_exponent ? 2 + digits : 0);
    int after = __format_open(sink, conversion, sign_of(bits), false, length);
    for (int place = first; place >= last; place--) {
        __format_put(sink, '0' + (int)digit_at(&number, place));
        if (place == units && has_point)
            __format_put(sink, '.');
    }
    if (has_exponent)
        put_exponent(sink, conversion, 'e', leading, digits);
    __format_repeat(sink, ' ', after);
}

static void put_hexadecimal(struct sink *sink, const struct conversion *conversion, uint64_t bits) {
    enum { ALL_DIGITS = 13 };
    uint64_t significand = fraction_of(bits) | (exponent_of(bits) ? IMPLICIT_ONE : 0);
    int exponent = is_zero(bits) ? 0 : exponent_of(bits) + !exponent_of(bits) - BIAS;
    int count = conversion->precision;
    if (count < 0)
        count = ALL_DIGITS - __builtin_ctzll(significand | IMPLICIT_ONE) / 4;
    if (count < ALL_DIGITS) {
        int dropped = 4 * (ALL_DIGITS - count);
        significand += (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    bool has_point = count || conversion->flags & FLAG_ALTERNATE;
    int digits = exponent_digits(exponent, 1);
    int after =
        __format_open(sink, conversion, sign_of(bits), true, count + has_point + digits + 3);
    for (int at = 0; at <= count; at++, significand <<= 4) {
        __format_put(sink, digit_character(conversion, high(significand) >> 20 & 15));
        if (at == 0 && has_point)
            __format_put(sink, '.');
    }
    put_exponent(sink, conversion, 'p', exponent, digits);
    __format_repeat(sink, ' ', after);
}

static void put_special(struct sink *sink, struct conversion *conversion, uint64_t bits) {
    conversion->flags &= ~(unsigned)FLAG_ZEROS;
    int after = __format_open(sink, conversion, sign_of(bits), false, 3);
    for (const char *name = is_nan(bits) ? "nan" : "inf"; *name; name++)
        __format_put(sink, conversion->flags & FLAG_CAPITALS ? *name + 'A' - 'a' : *name);
    __format_repeat(sink, ' ', after);
}

void __format_real(struct sink *sink, struct conversion conversion, uint64_t bits) {
    if (exponent_of(bits) == SPECIAL_EXPONENT)
        put_special(sink, &conversion, bits);
    else if (conversion.letter == 'a')
        put_hexadecimal(sink, &conversion, bits);
    else
        put_decimal(sink, &conversion, bits);
}
