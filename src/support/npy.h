/* NumPy's .npy files. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/file.h"
#include "src/support/shape.h"
#include "src/support/type.h"

#define NPY_MAX_BYTES ((uint64_t)1 << 36)

/* What a header says of an array. */
struct npy_type {
    ipusim_type dtype;
    struct shape shape;
};

/* UINT64_MAX if it is more than NPY_MAX_BYTES. */
uint64_t npy_bytes(const struct npy_type *type);
/* Such as "float32[1472, 64]". */
void npy_describe(const struct npy_type *type, struct buffer *text);

/* Elements are little-endian and in C order. Starts as {0}. */
struct npy_array {
    struct npy_type type;
    struct buffer data;
};

/* Takes versions 1 to 3, either order and either byte order. `name` is for messages. */
bool npy_parse(const char *name, const void *bytes, size_t size, struct npy_array *array,
               struct error *error);
bool npy_read(const char *path, struct npy_array *array, struct error *error);
/* Writes a whole file, and leaves the commit to the caller. */
bool npy_write(struct output *output, const struct npy_type *type, const void *data,
               struct error *error);
void npy_free(struct npy_array *array);

/* Whether a file that starts so has a sound header, and its elements as tiles hold them. */
bool npy_is_plain(const void *head, size_t size, struct npy_type *type, uint64_t *data_start);
