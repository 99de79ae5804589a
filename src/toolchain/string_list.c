#include "src/toolchain/string_list.h"

#include <stdlib.h>

#include "sim/array.h"
#include "src/support/buffer.h"

const char *string_list_add(struct string_list *list, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (text.failed || !ARRAY_RESERVE(*list, list->count + 2)) {
        buffer_free(&text);
        list->failed = true;
        return NULL;
    }
    list->items[list->count++] = text.data;
    list->items[list->count] = NULL;
    return text.data;
}

void string_list_free(struct string_list *list) {
    for (size_t index = 0; index < list->count; index++)
        free(list->items[index]);
    free((void *)list->items);
    *list = (struct string_list){0};
}
