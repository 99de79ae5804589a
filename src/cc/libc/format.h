/* printf's work. It keeps nothing outside its caller's stack and allocates nothing, so all of a
 * tile's contexts can print at once, which newlib's would not allow. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Either the host, or `room` bytes at `text`. */
struct sink {
    int is_host;
    char *text;
    size_t room, count;
};

enum format_flags {
    FLAG_LEFT = 1,
    FLAG_PLUS = 2,
    FLAG_SPACE = 4,
    FLAG_ALTERNATE = 8,
    FLAG_ZEROS = 16,
    FLAG_CAPITALS = 32
};

struct conversion {
    unsigned flags;
    int width, precision; /* the second is negative if none is given */
    int letter;           /* in lower case */
};

/* The simulator takes a write to $DBG_BRK_ID with 1 in its top byte as text. */
static inline void send_to_host(int character) {
    __builtin_ipu_put(0x01000000 | (unsigned char)character, 0x71);
}

static inline int digit_character(const struct conversion *conversion, unsigned digit) {
    return (int)digit + (digit < 10                          ? '0'
                         : conversion->flags & FLAG_CAPITALS ? 'A' - 10
                                                             : 'a' - 10);
}

/* format.c */
void __format(struct sink *sink, const char *format, va_list arguments);
void __format_put(struct sink *sink, int character);
void __format_repeat(struct sink *sink, int character, int count);
/* Begins a number whose digits take `length` characters: its padding, its sign, and "0x" if it
 * `is_hex`. Gives the number of spaces that must follow it. */
int __format_open(struct sink *sink, const struct conversion *conversion, bool is_negative,
                  bool is_hex, int length);

/* format_real.c */
void __format_real(struct sink *sink, struct conversion conversion, uint64_t bits);
