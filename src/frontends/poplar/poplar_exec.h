/* What a saved Poplar executable holds: an image for each tile, symbols, and host streams. */
#pragma once

#include "isa/isa.h"
#include "sim/array.h"
#include "sim/geometry.h"
#include "src/executable/manifest.h"
#include "src/support/npy.h"
#include "src/toolchain/gp/capnp.h"

enum {
    POPLAR_MAX_ARCHIVE_BYTES = 960 << 20, /* the memory of a whole chip is 897 MiB */
    POPLAR_MAX_STREAMS = 4096,
    POPLAR_MAX_HOST_BYTES = 256 << 20,
    POPLAR_MAX_SEGMENTS = 64, /* of one tile */
    POPLAR_MAX_SYMBOLS = 8000000,
    POPLAR_PAGE_BYTES = 4096
};

struct poplar_stream {
    const char *name;
    enum window_role role;
    ipusim_type dtype;
    uint64_t elements, bytes; /* of one transfer */
    uint64_t host_address;    /* as packets give it */
    bool is_placed;
};

struct poplar_symbol {
    const char *name;
    uint32_t address, size;
    bool is_code;
};

struct poplar_segment {
    uint32_t address, size;
    const uint8_t *bytes;
};

struct poplar_tile {
    const uint8_t *elf; /* null if the archive has none for the tile */
    size_t elf_size;
    uint32_t entry;
    uint32_t code_bytes, data_bytes, stack_bytes; /* by the compiler's count */
    ARRAY(struct poplar_segment) segments;
    ARRAY(struct poplar_symbol) symbols;
};

/* Its pointers lead into `archive` and `message`. */
struct poplar_exec {
    struct buffer archive, metadata;
    struct capnp_message message;
    enum isa_arch arch;
    const char *build; /* of Poplar: a commit's hash */
    uint32_t tile_count, program_count;
    uint64_t host_bytes;
    ARRAY(struct poplar_stream) streams;
    struct poplar_tile tiles[SIM_MAX_TILES]; /* by logical number */
};

bool poplar_exec_recognises(const char *name, const void *bytes, size_t size);
/* Null on failure. `name` is for messages. */
struct poplar_exec *poplar_exec_read(const char *name, const void *bytes, size_t size,
                                     struct error *error);
void poplar_exec_free(struct poplar_exec *exec);

/* The part of poplar_exec_read that decodes `message`. */
bool poplar_metadata_read(struct poplar_exec *exec, struct error *error);
