/* The text of a printed tensor. */
#include <inttypes.h>
#include <stdio.h>

#include "isa/fpu/formats.h"
#include "src/runtime/host_state.h"

/* Whatever the locale's decimal mark is, it becomes a point. */
static void format_real(double value, int digits, struct buffer *text) {
    char plain[64];
    snprintf(plain, sizeof plain, "%.*g", digits, value);
    for (const char *at = plain; *at;) {
        size_t length = strspn(at, "0123456789+-einfa");
        buffer_append(text, at, length);
        at += length;
        if (*at)
            buffer_puts(text, ".");
        at += strcspn(at, "0123456789");
    }
}

static void format_element(ipusim_type type, const uint8_t *bytes, struct buffer *text) {
    uint64_t bits = 0;
    float real;
    memcpy(&bits, bytes, type_size(type));
    memcpy(&real, &bits, sizeof real);
    switch (type) {
    case IPUSIM_FLOAT: format_real(real, 9, text); break;
    case IPUSIM_HALF: format_real(f16_to_float((uint16_t)bits), 5, text); break;
    case IPUSIM_FP8_143: format_real(f8_to_float((uint8_t)bits, F8_143), 5, text); break;
    case IPUSIM_FP8_152: format_real(f8_to_float((uint8_t)bits, F8_152), 5, text); break;
    case IPUSIM_INT64: buffer_printf(text, "%lld", (long long)bits); break;
    case IPUSIM_INT32: buffer_printf(text, "%d", (int32_t)bits); break;
    case IPUSIM_INT16: buffer_printf(text, "%d", (int16_t)bits); break;
    case IPUSIM_INT8: buffer_printf(text, "%d", (int8_t)bits); break;
    case IPUSIM_BOOL: buffer_puts(text, bits ? "true" : "false"); break;
    default: buffer_printf(text, "%llu", (unsigned long long)bits); break;
    }
}

static void format_level(const struct action *action, unsigned level, const uint8_t **next,
                         struct buffer *text) {
    if (level == action->shape.rank) {
        format_element(action->type, *next, text);
        *next += type_size(action->type);
        return;
    }
    buffer_puts(text, "[");
    for (uint64_t i = 0; i < action->shape.sizes[level]; i++) {
        buffer_puts(text, i ? ", " : "");
        format_level(action, level + 1, next, text);
    }
    buffer_puts(text, "]");
}

void format_tensor(const struct action *action, const void *data, struct buffer *text) {
    const uint8_t *next = data;
    buffer_printf(text, "%s: ", action->name);
    if (action_elements(action))
        format_level(action, 0, &next, text);
    else
        buffer_puts(text, "[]");
}
