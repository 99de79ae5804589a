/* Results of the compiler, kept on disk by what went into them. A cache that cannot be read or
 * written is only slower. Entries are replaced whole, so any number of processes may share it. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/digest.h"
#include "src/support/error.h"

/* Starts as {0}. */
struct compilation {
    struct buffer assembly, warnings;
    /* Each path that the compiler looked at, as a text that ends in a null: "- PATH" if it found
     * nothing, "+ PATH" if it found something, and "CRC32 PATH" if it read a file. */
    struct buffer inputs;
};

void compilation_free(struct compilation *compilation);
/* Enters the files that were read in the error's ledger. */
bool compilation_note_inputs(const struct compilation *compilation, struct error *error);

/* Finds an entry only if all of its inputs are as they were. */
bool cache_find(struct digest key, struct compilation *compilation);
void cache_store(struct digest key, const struct compilation *compilation);
