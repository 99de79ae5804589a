#include "src/executable/archive.h"

#include <stdlib.h>
#include <string.h>

/* Items in memory are at most this many times larger than in the file. */
enum { MOST_GROWTH = 32 };

static const char too_short[] = "it ends too early";

void archive_free(struct archive *archive) {
    names_free(&archive->numbers);
    free(archive->names.items);
}

bool archive_check(struct archive *archive, bool holds, const char *problem) {
    if (!holds && !archive->problem)
        archive->problem = problem;
    return !archive->problem;
}

bool archive_check_memory(struct archive *archive, const void *allocation) {
    archive->is_out_of_memory |= !allocation && !archive->problem;
    return archive_check(archive, allocation != NULL, "out of memory");
}

static bool has_bytes(struct archive *archive, uint64_t size) {
    return archive_check(archive, size <= (uint64_t)(archive->end - archive->next), too_short);
}

void archive_bytes(struct archive *archive, void *bytes, size_t size) {
    if (!size)
        return;
    if (archive->output) {
        buffer_append(archive->output, bytes, size);
    } else if (has_bytes(archive, size)) {
        memcpy(bytes, archive->next, size);
        archive->next += size;
    }
}

void archive_u32(struct archive *archive, uint32_t *value) {
    archive_bytes(archive, value, sizeof *value);
}

void archive_u64(struct archive *archive, uint64_t *value) {
    archive_bytes(archive, value, sizeof *value);
}

uint32_t archive_choice(struct archive *archive, uint32_t value, uint32_t most) {
    archive_u32(archive, &value);
    return archive_check(archive, value <= most, "a value is out of range") ? value : 0;
}

void archive_bool(struct archive *archive, bool *value) {
    bool stored = archive_choice(archive, *value, 1);
    if (!archive->output)
        *value = stored;
}

/* A name is the number of an earlier one, or else the next number, its length and its bytes. */
static void write_name(struct archive *archive, const char *name) {
    int32_t known = names_find(&archive->numbers, span_of(name));
    uint32_t number = known >= 0 ? (uint32_t)known : (uint32_t)archive->numbers.count;
    uint32_t length = (uint32_t)strlen(name);
    archive_u32(archive, &number);
    if (known >= 0)
        return;
    archive_u32(archive, &length);
    buffer_append(archive->output, name, length);
    if (!names_set(&archive->numbers, span_of(name), (int32_t)number))
        archive_check_memory(archive, NULL);
}

static const char *read_name(struct archive *archive) {
    uint32_t number = archive_choice(archive, 0, (uint32_t)archive->names.count), length = 0;
    if (number < archive->names.count)
        return archive->names.items[number];
    archive_u32(archive, &length);
    if (!has_bytes(archive, length))
        return "";
    char *text = strndup((const char *)archive->next, length);
    const char *name = text ? executable_intern(archive->executable, text) : NULL;
    const char **slot = name ? ARRAY_PUSH(archive->names) : NULL;
    archive->next += length;
    free(text);
    return archive_check_memory(archive, slot) ? *slot = name : "";
}

void archive_name(struct archive *archive, const char **name) {
    if (archive->output)
        write_name(archive, *name);
    else
        *name = read_name(archive);
}

void archive_string(struct archive *archive, char **string) {
    uint32_t length = archive->output ? (uint32_t)strlen(*string) : 0;
    archive_u32(archive, &length);
    archive_block(archive, (uint8_t **)string, length);
}

void archive_block(struct archive *archive, uint8_t **bytes, uint32_t size) {
    if (!archive->output && (!has_bytes(archive, size) ||
                             !archive_check_memory(archive, *bytes = calloc(size + 1ULL, 1))))
        return;
    archive_bytes(archive, *bytes, size);
}

void archive_array(struct archive *archive, void *items, size_t *count, size_t *capacity,
                   size_t item_size) {
    uint32_t length = (uint32_t)*count;
    archive_u32(archive, &length);
    if (archive->output || !has_bytes(archive, length * max_u64(4, item_size / MOST_GROWTH)))
        return;
    void *memory = calloc(length + 1ULL, item_size);
    if (!archive_check_memory(archive, memory))
        return;
    memcpy(items, &memory, sizeof memory);
    *count = *capacity = length;
}
