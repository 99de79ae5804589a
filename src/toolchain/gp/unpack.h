/* The two layers of wrapping inside a Poplar executable. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/error.h"

/* Appends the contents of a run of LZ4 frames, which must come to exactly `expected` bytes. */
bool lz4_unpack(const uint8_t *bytes, size_t size, size_t expected, struct buffer *contents,
                struct error *error);

/* Walks through an `ar` archive. Starts as {.bytes = ..., .size = ...}. */
struct archive {
    const uint8_t *bytes;
    size_t size, next;
    /* The present member. A long name is not looked up. */
    char name[17];
    const uint8_t *member;
    size_t member_size;
};

/* Moves to the next member. False at the end too, with no error. */
bool archive_next(struct archive *archive, struct error *error);
