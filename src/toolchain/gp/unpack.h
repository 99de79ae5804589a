/* The compression of a Poplar executable's parts. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/error.h"

/* Appends the contents of a run of LZ4 frames, which must come to exactly `expected` bytes. */
bool lz4_unpack(const uint8_t *bytes, size_t size, size_t expected, struct buffer *contents,
                struct error *error);
