/* The counted, typed header that every public object starts with. */
#pragma once

#include <stdatomic.h>

#include "src/support/buffer.h"
#include "src/support/error.h"
#include "src/support/ledger.h"

struct handle;

struct handle_type {
    const char *name;
    void (*destroy)(struct handle *handle); /* frees what the object owns, not the object */
};

struct handle {
    uint32_t magic;
    atomic_uint references;
    const struct handle_type *type;
    struct ledger files; /* what the object was made from, and what it writes */
};

/* A zeroed object of `size` bytes with one reference, or null. */
void *handle_create(const struct handle_type *type, size_t size);
void *handle_retain(const void *object);
/* Drops a reference. What is null or no handle is left alone. */
void handle_release(void *object);
bool handle_is(const void *object, const struct handle_type *type);

/* Fails, naming both types, unless the object is of this type. */
bool handle_check(const void *object, const struct handle_type *type, struct error *error);

/* Moves a ledger, in which no output is open, into a new object. */
void handle_take_files(void *object, struct ledger *files);
/* Copy the files of error->ledger to the object's, and the other way. */
bool handle_keep_files(void *object, struct error *error);
bool handle_include_files(const void *object, struct error *error);

/* Copies a caller's options (null for defaults) into ours, whichever of the two is newer. */
bool options_copy(void *ours, size_t our_size, const void *theirs, struct error *error);

/* Moves the buffer's contents into a text handle. */
bool text_publish(struct buffer *buffer, ipusim_text **text, struct error *error);
/* Empty for what is no text. */
const struct buffer *text_contents(const ipusim_text *text);
