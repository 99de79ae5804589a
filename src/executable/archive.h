/* Writes values to bytes or reads them back through the same calls, so that a format is described
 * once. Numbers are little-endian. After a failure every call does nothing. */
#pragma once

#include "src/executable/executable.h"

struct archive {
    struct buffer *output; /* null when reading */
    const uint8_t *next, *end;
    ipusim_executable *executable; /* keeps the names that are read */
    struct name_table numbers;     /* of the names written so far, which it borrows */
    ARRAY(const char *) names;     /* read so far */
    const char *problem;           /* the first */
    bool is_out_of_memory;
};

void archive_free(struct archive *archive);
/* Gives `holds`, or false after any failure. */
bool archive_check(struct archive *archive, bool holds, const char *problem);
bool archive_check_memory(struct archive *archive, const void *allocation);

void archive_bytes(struct archive *archive, void *bytes, size_t size);
void archive_u32(struct archive *archive, uint32_t *value);
void archive_u64(struct archive *archive, uint64_t *value);
void archive_bool(struct archive *archive, bool *value);
/* Writes the value and gives it back, or gives what was read. Either is at most `most`. */
uint32_t archive_choice(struct archive *archive, uint32_t value, uint32_t most);

/* Each text is stored once. A name is the executable's; a string is the caller's to free. */
void archive_name(struct archive *archive, const char **name);
void archive_string(struct archive *archive, char **string);
/* `size` bytes, which reading allocates. */
void archive_block(struct archive *archive, uint8_t **bytes, uint32_t size);

/* The length of an ARRAY whose items each take 4 bytes or more. Reading makes zeroed items. */
#define ARCHIVE_ARRAY(archive, array)                                                              \
    archive_array(archive, &(array).items, &(array).count, &(array).capacity, sizeof *(array).items)
void archive_array(struct archive *archive, void *items, size_t *count, size_t *capacity,
                   size_t item_size);
