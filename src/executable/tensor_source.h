/* The contents of an input, made or read a piece at a time when the tiles are loaded. A process
 * then holds no more of a large tensor than its own tiles do. */
#pragma once

#include "src/support/npy.h"

/* Starts as {0}. */
struct tensor_source {
    enum { SOURCE_NONE, SOURCE_ZEROS, SOURCE_RANDOM, SOURCE_FILE } kind;
    int file;
    uint64_t start; /* of the elements in the file */
};

/* False unless the file is a large, sound .npy whose bytes need no reordering. Any other is for
 * npy_read, which also says what is wrong with it. */
bool tensor_source_open(struct tensor_source *source, const char *path, struct npy_type *type);
void tensor_source_close(struct tensor_source *source);

/* False if the file no longer has those bytes. */
bool tensor_source_read(const struct tensor_source *source, ipusim_type dtype, uint64_t offset,
                        uint8_t *to, size_t size);
