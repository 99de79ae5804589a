#include "src/support/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/array.h"

static char *claim(struct buffer *buffer, size_t size) {
    if (buffer->failed || size >= SIZE_MAX - buffer->size ||
        !array_reserve(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1)) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void *buffer_extend(struct buffer *buffer, size_t size) {
    char *room = claim(buffer, size);
    return room ? memset(room, 0, size) : NULL;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size) {
    char *room = claim(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

void buffer_puts(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *room = length < 0 ? NULL : claim(buffer, (size_t)length);
    if (room)
        vsnprintf(room, (size_t)length + 1, format, again);
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_take(struct buffer *buffer) {
    char *data = claim(buffer, 0) ? buffer->data : NULL;
    if (data)
        buffer->data = NULL;
    buffer_free(buffer);
    return data;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}
