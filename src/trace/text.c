#include "src/trace/text.h"

#include <stdio.h>
#include <string.h>

#include "sim/array.h"

enum { MAX_DIGITS = 20, NUMBERS_AT_ONCE = 128 };

static size_t format_number(char *to, uint64_t value) {
    size_t length = 1;
    for (uint64_t bound = 10; length < MAX_DIGITS && value >= bound; bound *= 10)
        length++;
    for (size_t at = length; at-- > 0; value /= 10)
        to[at] = (char)('0' + value % 10);
    return length;
}

void put_number(struct buffer *out, uint64_t value) {
    char digits[MAX_DIGITS];
    buffer_append(out, digits, format_number(digits, value));
}

void put_labelled(struct buffer *out, const char *before, uint64_t value) {
    buffer_puts(out, before);
    put_number(out, value);
}

void put_numbers(struct buffer *out, const uint64_t *values, size_t count) {
    /* Neighbouring tiles mostly have equal values, so the latest one's text is kept. */
    char latest[24] = "0,";
    size_t length = 2;
    uint64_t value = 0;
    buffer_puts(out, "[");
    for (size_t at = 0; at < count;) {
        char chunk[NUMBERS_AT_ONCE * sizeof latest];
        size_t used = 0;
        for (size_t stop = min_u64(count, at + NUMBERS_AT_ONCE); at < stop; at++) {
            if (values[at] != value) {
                value = values[at];
                length = format_number(latest, value);
                latest[length++] = ',';
            }
            memcpy(chunk + used, latest, sizeof latest);
            used += length;
        }
        buffer_append(out, chunk, at == count ? used - 1 : used);
    }
    buffer_puts(out, "]");
}

size_t utf8_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[at] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

void put_json_string(struct buffer *out, const char *text) {
    const char *plain = text;
    buffer_puts(out, "\"");
    while (*text) {
        unsigned char first = (unsigned char)*text;
        size_t length = utf8_length(text);
        if (length && first >= ' ' && first != '"' && first != '\\' && first != '<') {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        if (first == '"' || first == '\\')
            buffer_printf(out, "\\%c", first);
        else
            buffer_printf(out, "\\u%04x", length ? first : 0xfffd);
        plain = ++text;
    }
    buffer_puts(out, plain);
    buffer_puts(out, "\"");
}

void put_csv_text(struct buffer *out, const char *text) {
    bool is_formula = text[0] && strchr("=+-@\t\r\n", text[0]);
    if (!is_formula && !strpbrk(text, ",;\"\t\r\n")) {
        buffer_puts(out, text);
        return;
    }
    buffer_puts(out, is_formula ? "\"'" : "\"");
    for (; *text; text++)
        buffer_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_puts(out, "\"");
}

void put_separator(struct buffer *out) {
    if (out->size && !strchr("[{", out->data[out->size - 1]))
        buffer_puts(out, ",");
}

static struct figure figure_between(const char *before, struct figure middle, const char *after) {
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1s%.32s%.14s", before, middle.text, after);
    return figure;
}

struct figure figure_change(int64_t value) {
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    return figure_between(value < 0 ? "-" : value ? "+" : "", figure_count(magnitude), "");
}

struct figure figure_decimal(double value, unsigned places) {
    uint64_t scale = 1;
    for (unsigned place = 0; place < places; place++)
        scale *= 10;
    double exact = (value < 0 ? -value : value) * (double)scale + 0.5;
    uint64_t scaled = exact < 1e19 ? (uint64_t)exact : UINT64_MAX;
    char fraction[MAX_DIGITS + 1] = {0};
    if (places) {
        format_number(fraction, scale + scaled % scale);
        fraction[0] = '.';
    }
    return figure_between(value < 0 ? "-" : "", figure_count(scaled / scale), fraction);
}

struct figure figure_percent(double share) {
    return figure_between("", figure_decimal(100 * share, 1), "%");
}

struct figure figure_bytes(uint64_t bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    return figure_between("", figure_decimal(value, unit ? 1 : 0), units[unit]);
}
