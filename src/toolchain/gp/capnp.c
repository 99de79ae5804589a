#include "src/toolchain/gp/capnp.h"

enum { WORD = 8 };
enum { POINTER_STRUCT, POINTER_LIST, POINTER_FAR };
enum { ITEMS_BYTES = 2, ITEMS_POINTERS = 6, ITEMS_STRUCTS = 7 };

/* False unless the segment table accounts for exactly `size` bytes. */
static bool find_segments(struct capnp_message *message, const uint8_t *bytes, size_t size) {
    if (size < WORD || little_endian(bytes, 4) >= CAPNP_MAX_SEGMENTS)
        return false;
    uint32_t count = (uint32_t)little_endian(bytes, 4) + 1;
    uint64_t end = (uint64_t)(count / 2 + 1) * WORD;
    for (uint32_t i = 0; i < count && end <= size; i++) {
        message->segments[i].start = bytes + end;
        message->segments[i].words = (uint32_t)little_endian(bytes + 4 + 4 * i, 4);
        end += (uint64_t)message->segments[i].words * WORD;
    }
    message->segment_count = count;
    message->words_allowed = CAPNP_MAX_REREADS * (size / WORD);
    return end == size && message->segments[0].words > 0;
}

/* Each word is a mask of its non-zero bytes, then those bytes. After a mask of all zeros or all
 * ones comes a count of further words: zeros, or stored as they are. */
static bool unpack(const uint8_t *next, const uint8_t *end, struct buffer *words) {
    while (next < end && words->size <= CAPNP_MAX_BYTES) {
        unsigned mask = *next++;
        bool has_run = mask == 0 || mask == 0xff;
        uint8_t *word = buffer_extend(words, WORD);
        if (!word || end - next < __builtin_popcount(mask) + has_run)
            return false;
        for (unsigned i = 0; i < WORD; i++)
            if (mask >> i & 1)
                word[i] = *next++;
        size_t run = has_run ? (size_t)*next++ * WORD : 0;
        if (mask == 0) {
            buffer_extend(words, run);
        } else {
            if ((size_t)(end - next) < run)
                return false;
            buffer_append(words, next, run);
            next += run;
        }
    }
    return !words->failed && words->size <= CAPNP_MAX_BYTES;
}

bool capnp_open(struct capnp_message *message, const void *bytes, size_t size,
                struct error *error) {
    *message = (struct capnp_message){0};
    if (find_segments(message, bytes, size))
        return true;
    struct buffer *words = &message->unpacked;
    if (size && unpack(bytes, (const uint8_t *)bytes + size, words) &&
        find_segments(message, (const uint8_t *)words->data, words->size))
        return true;
    if (words->failed)
        return fail_memory(error);
    if (words->size > CAPNP_MAX_BYTES)
        return fail_input(error, "it unpacks to more than the limit of %d MiB",
                          CAPNP_MAX_BYTES >> 20);
    return fail_input(error, "it is truncated or corrupt: its size fits neither a plain nor a "
                             "packed Cap'n Proto message");
}

void capnp_close(struct capnp_message *message) { buffer_free(&message->unpacked); }

bool capnp_check(const struct capnp_message *message, struct error *error) {
    return !message->problem ||
           fail_input(error, "it is corrupt, or from an unknown SDK version: %s", message->problem);
}

static bool reject(struct capnp_message *message, const char *problem) {
    if (!message->problem)
        message->problem = problem;
    return false;
}

static bool claim(struct capnp_message *message, uint32_t segment, uint64_t start, uint64_t words) {
    if (segment >= message->segment_count || start > message->segments[segment].words ||
        words > message->segments[segment].words - start)
        return reject(message, "a pointer leads outside its segment");
    if (words > message->words_allowed)
        return reject(message, "its pointers lead to the same data too often");
    message->words_allowed -= words;
    return true;
}

static const uint8_t *word_address(const struct capnp_message *message, uint32_t segment,
                                   uint64_t index) {
    return message->segments[segment].start + index * WORD;
}

static uint64_t word_at(const struct capnp_message *message, uint32_t segment, uint64_t index) {
    return little_endian(word_address(message, segment, index), WORD);
}

/* Where a pointer leads, and the word that describes what is there. Not yet bounded. */
struct target {
    uint64_t tag, start;
    uint32_t segment;
};

static struct target near_target(const struct capnp_message *message, uint32_t segment,
                                 uint64_t index) {
    uint64_t tag = word_at(message, segment, index);
    return (struct target){tag, index + 1 + (uint64_t)(int64_t)((int32_t)tag >> 2), segment};
}

static bool follow_far(struct capnp_message *message, struct target *target) {
    uint32_t segment = (uint32_t)(target->tag >> 32);
    uint32_t pad = (uint32_t)target->tag >> 3;
    bool twice = target->tag & 4;
    if (!claim(message, segment, pad, twice ? 2 : 1))
        return false;
    if (!twice) {
        *target = near_target(message, segment, pad);
        return true;
    }
    uint64_t second = word_at(message, segment, pad);
    *target = (struct target){word_at(message, segment, pad + 1), (uint32_t)second >> 3,
                              (uint32_t)(second >> 32)};
    return (second & 7) == POINTER_FAR || reject(message, "a far pointer has a bad landing pad");
}

/* False for a null pointer too. */
static bool follow(struct capnp_struct parent, unsigned slot, unsigned kind,
                   struct target *target) {
    struct capnp_message *message = parent.message;
    if (slot >= parent.pointers || message->problem)
        return false;
    *target = near_target(message, parent.segment, parent.start + parent.data_words + slot);
    if (!target->tag || ((target->tag & 3) == POINTER_FAR && !follow_far(message, target)))
        return false;
    return (target->tag & 3) == kind || reject(message, "a pointer is of the wrong kind");
}

static struct capnp_struct struct_of(struct capnp_message *message, struct target target) {
    return (struct capnp_struct){message, target.segment, (uint32_t)target.start,
                                 (uint16_t)(target.tag >> 32), (uint16_t)(target.tag >> 48)};
}

struct capnp_struct capnp_root(struct capnp_message *message) {
    return capnp_struct_at((struct capnp_struct){.message = message, .pointers = 1}, 0);
}

struct capnp_struct capnp_struct_at(struct capnp_struct parent, unsigned slot) {
    struct target target;
    if (follow(parent, slot, POINTER_STRUCT, &target)) {
        struct capnp_struct found = struct_of(parent.message, target);
        if (claim(parent.message, target.segment, target.start, found.data_words + found.pointers))
            return found;
    }
    return (struct capnp_struct){.message = parent.message};
}

/* The list starts with a word that gives the count and the shape of its structs. */
static bool read_struct_list(struct capnp_message *message, struct target target,
                             struct capnp_list *list) {
    uint64_t words = target.tag >> 35;
    if (!claim(message, target.segment, target.start, words + 1))
        return false;
    target.tag = word_at(message, target.segment, target.start++);
    *list = (struct capnp_list){struct_of(message, target), (uint32_t)target.tag >> 2};
    uint64_t stride = list->first.data_words + list->first.pointers;
    return ((target.tag & 3) == POINTER_STRUCT && list->count <= words &&
            list->count * stride <= words) ||
           reject(message, "a list is shorter than its items");
}

static bool read_list(struct capnp_message *message, struct target target,
                      struct capnp_list *list) {
    unsigned items = target.tag >> 32 & 7;
    if (items == ITEMS_STRUCTS)
        return read_struct_list(message, target, list);
    *list = (struct capnp_list){{message, target.segment, (uint32_t)target.start, 0, 1},
                                (uint32_t)(target.tag >> 35)};
    if (items != ITEMS_POINTERS && list->count)
        return reject(message, "a list holds numbers in place of records");
    return claim(message, target.segment, target.start, list->count);
}

struct capnp_list capnp_list_at(struct capnp_struct parent, unsigned slot) {
    struct target target;
    struct capnp_list list;
    if (follow(parent, slot, POINTER_LIST, &target) && read_list(parent.message, target, &list))
        return list;
    return (struct capnp_list){.first.message = parent.message};
}

struct capnp_bytes capnp_bytes_at(struct capnp_struct parent, unsigned slot) {
    struct target target;
    if (follow(parent, slot, POINTER_LIST, &target)) {
        uint64_t size = target.tag >> 35;
        if ((target.tag >> 32 & 7) != ITEMS_BYTES)
            reject(parent.message, "a list holds no bytes where it should");
        else if (claim(parent.message, target.segment, target.start, (size + WORD - 1) / WORD))
            return (struct capnp_bytes){word_address(parent.message, target.segment, target.start),
                                        size};
    }
    return (struct capnp_bytes){(const uint8_t *)"", 0};
}

const char *capnp_text_at(struct capnp_struct parent, unsigned slot) {
    struct capnp_bytes text = capnp_bytes_at(parent, slot);
    if (!text.size)
        return "";
    if (text.data[text.size - 1] == 0)
        return (const char *)text.data;
    reject(parent.message, "a text has no end");
    return "";
}

struct capnp_struct capnp_item(struct capnp_list list, uint64_t index) {
    if (index >= list.count) {
        reject(list.first.message, "an index is past the end of its list");
        return (struct capnp_struct){.message = list.first.message};
    }
    list.first.start += (uint32_t)index * (list.first.data_words + list.first.pointers);
    return list.first;
}

static uint64_t number_at(struct capnp_struct from, unsigned offset, unsigned size) {
    if (offset + size > from.data_words * WORD)
        return 0;
    return little_endian(word_address(from.message, from.segment, from.start) + offset, size);
}

uint16_t capnp_u16(struct capnp_struct from, unsigned offset) {
    return (uint16_t)number_at(from, offset, 2);
}

uint32_t capnp_u32(struct capnp_struct from, unsigned offset) {
    return (uint32_t)number_at(from, offset, 4);
}

uint64_t capnp_u64(struct capnp_struct from, unsigned offset) { return number_at(from, offset, 8); }
