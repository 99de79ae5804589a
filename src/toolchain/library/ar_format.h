/* The format of `ar`, in GNU's form and in BSD's. Libraries and Poplar executables use it. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/error.h"
#include "src/support/names.h"

struct ar_member {
    struct span name, contents;
};

/* Starts as {.file = ...}. */
struct ar_reader {
    struct span file, long_names;
    size_t next;
};

/* A thin archive counts, though it cannot be read. */
bool ar_recognises(const void *bytes, size_t size);
bool ar_is_thin(const void *bytes, size_t size);

/* Gives the next member, passing over indices. False at the end too, with no error. */
bool ar_next(struct ar_reader *reader, struct ar_member *member, struct error *error);

void ar_begin(struct buffer *file);
/* The name goes into the header as it is, so it has at most 16 bytes. */
void ar_append(struct buffer *file, const char *name, const struct buffer *contents);
