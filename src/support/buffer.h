/* Growing bytes or text, kept null-terminated. Starts as {0}. A failed allocation sets `failed` and
 * makes later calls do nothing, so one check at the end is enough. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Adds `size` zero bytes and gives their address, or null. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

/* Gives the contents to the caller, who frees them; null if the buffer has failed. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}
