/* Reads a format, and converts integers and strings. */
#include "format.h"

__attribute__((noinline)) void __format_put(struct sink *sink, int character) {
    if (sink->is_host)
        send_to_host(character);
    else if (sink->count < sink->room)
        sink->text[sink->count] = (char)character;
    sink->count++;
}

__attribute__((noinline)) void __format_repeat(struct sink *sink, int character, int count) {
    for (; count > 0; count--)
        __format_put(sink, character);
}

int __format_open(struct sink *sink, const struct conversion *conversion, bool is_negative,
                  bool is_hex, int length) {
    unsigned flags = conversion->flags;
    int sign = is_negative ? '-' : flags & FLAG_PLUS ? '+' : flags & FLAG_SPACE ? ' ' : 0;
    int padding = conversion->width - length - (sign != 0) - 2 * is_hex;
    if (!(flags & (FLAG_LEFT | FLAG_ZEROS)))
        __format_repeat(sink, ' ', padding);
    if (sign)
        __format_put(sink, sign);
    if (is_hex) {
        __format_put(sink, '0');
        __format_put(sink, flags & FLAG_CAPITALS ? 'X' : 'x');
    }
    if (flags & FLAG_LEFT)
        return padding;
    if (flags & FLAG_ZEROS)
        __format_repeat(sink, '0', padding);
    return 0;
}

static void put_integer(struct sink *sink, struct conversion *conversion, uint64_t magnitude,
                        bool is_negative) {
    unsigned base = conversion->letter == 'x' ? 16 : conversion->letter == 'o' ? 8 : 10;
    unsigned digits[22];
    int count = 0;
    for (uint64_t left = magnitude, next; left; left = next) {
        next = left / base;
        digits[count++] = (unsigned)left - (unsigned)next * base;
    }
    bool is_alternate = conversion->flags & FLAG_ALTERNATE;
    int length = conversion->precision < 0 ? 1 : conversion->precision;
    if (length <= count)
        length = count + (base == 8 && is_alternate);
    if (conversion->precision >= 0)
        conversion->flags &= ~(unsigned)FLAG_ZEROS;
    int after =
        __format_open(sink, conversion, is_negative, base == 16 && is_alternate && count, length);
    __format_repeat(sink, '0', length - count);
    while (count)
        __format_put(sink, digit_character(conversion, digits[--count]));
    __format_repeat(sink, ' ', after);
}

static void put_text(struct sink *sink, struct conversion *conversion, const char *text,
                     int length) {
    conversion->flags &= FLAG_LEFT;
    int after = __format_open(sink, conversion, false, false, length);
    for (int at = 0; at < length; at++)
        __format_put(sink, text[at]);
    __format_repeat(sink, ' ', after);
}

static void put_string(struct sink *sink, struct conversion *conversion, const char *text) {
    int length = 0;
    text = text ? text : "(null)";
    while (length != conversion->precision && text[length])
        length++;
    put_text(sink, conversion, text, length);
}

static unsigned flag_of(int character) {
    static const char flags[] = "-+ #0"; /* in the order of their bits */
    for (unsigned at = 0; flags[at]; at++)
        if (flags[at] == character)
            return 1U << at;
    return 0;
}

static int read_number(const char **format, va_list *arguments) {
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int number = 0;
    for (; **format >= '0' && **format <= '9'; ++*format)
        number = 10 * number + **format - '0';
    return number;
}

/* Gives the bits of an integer argument. */
static int read_size(const char **format) {
    int bits = 32;
    for (int previous = 0;; previous = *(*format)++) {
        switch (**format) {
        case 'h': bits /= 2; break;
        case 'l': bits = previous == 'l' ? 64 : 32; break;
        case 'j':
        case 'L': bits = 64; break;
        case 'z':
        case 't': break;
        default: return bits < 8 ? 8 : bits;
        }
    }
}

static uint64_t take_integer(va_list *arguments, int bits, bool is_signed) {
    if (bits == 64)
        return va_arg(*arguments, uint64_t);
    uint32_t word = va_arg(*arguments, uint32_t) << (32 - bits);
    return is_signed ? (uint64_t)((int32_t)word >> (32 - bits)) : word >> (32 - bits);
}

static void store_count(void *place, int bits, size_t count) {
    if (bits == 64)
        *(int64_t *)place = count;
    else if (bits == 32)
        *(int32_t *)place = (int32_t)count;
    else if (bits == 16)
        *(int16_t *)place = (int16_t)count;
    else
        *(int8_t *)place = (int8_t)count;
}

static void convert(struct sink *sink, struct conversion *conversion, int bits,
                    va_list *arguments) {
    switch (conversion->letter) {
    case 'd':
    case 'i': {
        uint64_t value = take_integer(arguments, bits, true);
        put_integer(sink, conversion, value >> 63 ? -value : value, value >> 63);
        break;
    }
    case 'p':
        conversion->letter = 'x';
        conversion->flags |= FLAG_ALTERNATE;
        __attribute__((fallthrough));
    case 'o':
    case 'u':
    case 'x':
        conversion->flags &= ~(unsigned)(FLAG_PLUS | FLAG_SPACE);
        put_integer(sink, conversion, take_integer(arguments, bits, false), false);
        break;
    case 'a':
    case 'e':
    case 'f':
    case 'g':
        __format_real(sink, *conversion, __builtin_bit_cast(uint64_t, va_arg(*arguments, double)));
        break;
    case 'c': {
        int character = va_arg(*arguments, int); /* its first byte is the character */
        put_text(sink, conversion, (const char *)&character, 1);
        break;
    }
    case 's': put_string(sink, conversion, va_arg(*arguments, const char *)); break;
    case 'n': store_count(va_arg(*arguments, void *), bits, sink->count); break;
    default: __format_put(sink, conversion->letter); break;
    }
}

void __format(struct sink *sink, const char *format, va_list given) {
    va_list arguments;
    va_copy(arguments, given);
    while (*format) {
        if (*format++ != '%') {
            __format_put(sink, format[-1]);
            continue;
        }
        struct conversion conversion = {.precision = -1};
        for (; flag_of(*format); format++)
            conversion.flags |= flag_of(*format);
        conversion.width = read_number(&format, &arguments);
        if (conversion.width < 0) {
            conversion.width = -conversion.width;
            conversion.flags |= FLAG_LEFT;
        }
        if (*format == '.') {
            format++;
            conversion.precision = read_number(&format, &arguments);
        }
        int bits = read_size(&format);
        if (!*format)
            break;
        conversion.letter = *format++;
        if (conversion.letter >= 'A' && conversion.letter <= 'Z') {
            conversion.letter += 'a' - 'A';
            conversion.flags |= FLAG_CAPITALS;
        }
        convert(sink, &conversion, bits, &arguments);
    }
    va_end(arguments);
}
