/* Reads Cap'n Proto messages without a schema.
 *
 * A bad pointer sets the message's `problem` and reads as empty, as does everything after it, so
 * one check at the end is enough. What lies beyond a struct's size reads as zero or empty. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/error.h"

enum {
    CAPNP_MAX_SEGMENTS = 512,
    CAPNP_MAX_BYTES = 256 << 20,
    /* Pointers may share their targets. Reading stops at this multiple of the message's size. */
    CAPNP_MAX_REREADS = 8
};

struct capnp_message {
    struct {
        const uint8_t *start;
        uint32_t words;
    } segments[CAPNP_MAX_SEGMENTS];
    uint32_t segment_count;
    uint64_t words_allowed;
    const char *problem;
    struct buffer unpacked;
};

struct capnp_struct {
    struct capnp_message *message;
    uint32_t segment, start; /* in words */
    uint32_t data_words, pointers;
};

/* Of structs, or of pointers, which read as structs of one pointer. */
struct capnp_list {
    struct capnp_struct first;
    uint32_t count;
};

struct capnp_bytes {
    const uint8_t *data;
    size_t size;
};

/* Takes a plain or a packed message, whose bytes must outlive it. Close it also after a failure. */
bool capnp_open(struct capnp_message *message, const void *bytes, size_t size, struct error *error);
void capnp_close(struct capnp_message *message);
/* Fails if anything read so far was malformed. */
bool capnp_check(const struct capnp_message *message, struct error *error);

struct capnp_struct capnp_root(struct capnp_message *message);
struct capnp_struct capnp_struct_at(struct capnp_struct parent, unsigned slot);
struct capnp_list capnp_list_at(struct capnp_struct parent, unsigned slot);
struct capnp_bytes capnp_bytes_at(struct capnp_struct parent, unsigned slot);
const char *capnp_text_at(struct capnp_struct parent, unsigned slot); /* never null */
struct capnp_struct capnp_item(struct capnp_list list, uint64_t index);

/* Offsets are in bytes. */
uint16_t capnp_u16(struct capnp_struct from, unsigned offset);
uint32_t capnp_u32(struct capnp_struct from, unsigned offset);
uint64_t capnp_u64(struct capnp_struct from, unsigned offset);

static inline bool capnp_has_shape(struct capnp_struct what, unsigned data_words,
                                   unsigned pointers) {
    return what.data_words == data_words && what.pointers == pointers;
}

static inline uint64_t little_endian(const uint8_t *bytes, unsigned size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}
