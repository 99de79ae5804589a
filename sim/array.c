#include "sim/array.h"

#include <stdlib.h>
#include <string.h>

bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted <= *capacity)
        return true;
    size_t grown = max_u64(wanted, max_u64(*capacity * 2, 4));
    if (grown > PTRDIFF_MAX / item_size)
        return false;
    void *block;
    memcpy(&block, items, sizeof block);
    block = realloc(block, grown * item_size);
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}

void *array_push(void *items, size_t *count, size_t *capacity, size_t item_size) {
    if (!array_reserve(items, capacity, *count + 1, item_size))
        return NULL;
    char *block;
    memcpy(&block, items, sizeof block);
    return memset(block + (*count)++ * item_size, 0, item_size);
}
