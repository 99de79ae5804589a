/* Runs the host's C preprocessor over a source, with the tile headers on its path. */
#pragma once

#include "src/toolchain/assembler.h"

/* Starts as {0}. */
struct preprocessed {
    struct buffer text;
    char *header_folder; /* where the line markers say the tile headers were; it is gone by now */
};

/* `source` is what was read from `path`, which may be a pipe that cannot be read again. */
bool preprocess(const char *path, const struct buffer *source,
                const struct assembler_options *options, size_t limit, struct preprocessed *result,
                struct error *error);
void preprocessed_free(struct preprocessed *result);
