/* Writes a plain Cap'n Proto message of one segment, in the shape of the SDK's files. The metadata
 * stays null, since the objects declare their own classes. */
#include <stdio.h>
#include <string.h>

#include "src/toolchain/gp/gp.h"

enum { WORD = 8, POINTER_LIST = 1, ITEMS_BYTES = 2, ITEMS_POINTERS = 6, ITEMS_STRUCTS = 7 };
enum { SLOT_NAME, SLOT_ARCH, SLOT_METADATA, SLOT_OBJECTS, SLOT_COUNT };

/* Places are counted in words from the start of the file. */
static uint64_t add_words(struct buffer *file, uint64_t count) {
    uint64_t first = file->size / WORD;
    buffer_extend(file, count * WORD);
    return first;
}

static void set_word(struct buffer *file, uint64_t place, uint64_t value) {
    if (!file->failed)
        memcpy(file->data + place * WORD, &value, WORD);
}

static uint64_t struct_word(uint64_t offset, uint64_t pointers) {
    return offset << 2 | pointers << 48;
}

/* Makes the word at `pointer` lead to a list that starts at the file's end. */
static void point_to_list(struct buffer *file, uint64_t pointer, uint64_t items, uint64_t count) {
    uint64_t offset = file->size / WORD - pointer - 1;
    set_word(file, pointer, POINTER_LIST | offset << 2 | items << 32 | count << 35);
}

static void add_bytes(struct buffer *file, uint64_t pointer, const void *data, size_t size) {
    point_to_list(file, pointer, ITEMS_BYTES, size);
    buffer_append(file, data, size);
    buffer_extend(file, round_up(size, WORD) - size);
}

static bool add_variant(struct buffer *file, uint64_t slots, const struct gp_variant *variant,
                        struct error *error) {
    char name[16];
    size_t size = (size_t)snprintf(name, sizeof name, "ipu%d", (int)variant->arch) + 1;
    add_bytes(file, slots + SLOT_NAME, name, size);
    add_bytes(file, slots + SLOT_ARCH, name, size);
    point_to_list(file, slots + SLOT_OBJECTS, ITEMS_POINTERS, variant->objects.count);
    uint64_t pointers = add_words(file, variant->objects.count);
    bool ok = true;
    for (size_t index = 0; ok && index < variant->objects.count; index++) {
        struct buffer elf = {0};
        ok = object_to_elf(variant->objects.items[index], &elf, error);
        if (ok)
            add_bytes(file, pointers + index, elf.data, elf.size);
        buffer_free(&elf);
    }
    return ok;
}

bool gp_write(const struct gp_variant *variants, size_t count, struct buffer *file,
              struct error *error) {
    uint64_t segment_table = add_words(file, 1);
    set_word(file, add_words(file, 1), struct_word(0, 1));
    point_to_list(file, add_words(file, 1), ITEMS_STRUCTS, count * SLOT_COUNT);
    set_word(file, add_words(file, 1), struct_word(count, SLOT_COUNT));
    uint64_t slots = add_words(file, count * SLOT_COUNT);
    for (size_t index = 0; index < count; index++)
        if (!add_variant(file, slots + index * SLOT_COUNT, &variants[index], error))
            return false;
    if (file->size > OBJECT_MAX_FILE_BYTES)
        return fail_input(error, "the .gp file would be larger than the limit of %d MiB",
                          OBJECT_MAX_FILE_BYTES >> 20);
    set_word(file, segment_table, (file->size / WORD - 1) << 32);
    return !file->failed || fail_memory(error);
}
