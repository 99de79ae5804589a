/* Element types and shapes, and NumPy's .npy files. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/file.h"

/* Saved files hold the names, never these numbers. */
enum dtype {
    DTYPE_BOOL,
    DTYPE_INT8,
    DTYPE_UINT8,
    DTYPE_INT16,
    DTYPE_UINT16,
    DTYPE_INT32,
    DTYPE_UINT32,
    DTYPE_INT64,
    DTYPE_UINT64,
    DTYPE_FLOAT16,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_COUNT
};

const char *dtype_name(enum dtype dtype); /* NumPy's, such as "float32" */
unsigned dtype_size(enum dtype dtype);
bool dtype_parse(const char *name, enum dtype *dtype, struct error *error);

/* Any byte but 0 is true, and the tiles' code takes true to be 1. Other types stay as they are. */
static inline void normalise_bools(enum dtype dtype, void *data, uint64_t bytes) {
    uint8_t *elements = data;
    for (uint64_t i = 0; dtype == DTYPE_BOOL && i < bytes; i++)
        elements[i] = elements[i] != 0;
}

enum { NPY_MAX_RANK = 32 };
#define NPY_MAX_BYTES ((uint64_t)1 << 36)

struct npy_type {
    enum dtype dtype;
    unsigned rank;
    uint64_t shape[NPY_MAX_RANK];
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
