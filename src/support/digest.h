/* A 128-bit fingerprint, for telling graphs apart. It is not cryptographic. Starts as {0}. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct digest {
    uint64_t low, high;
};

static inline uint64_t digest_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static inline void digest_add(struct digest *digest, uint64_t value) {
    uint64_t mixed = digest_scramble(digest->low + value + 0x9e3779b97f4a7c15);
    digest->low = digest->high ^ mixed;
    digest->high = (mixed ^ value) * 0xd6e8feb86659fd93 + (digest->high >> 29);
}

static inline void digest_add_bytes(struct digest *digest, const void *data, size_t size) {
    digest_add(digest, size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, size - at);
        digest_add(digest, word);
    }
}

static inline void digest_add_text(struct digest *digest, const char *text) {
    digest_add_bytes(digest, text, text ? strlen(text) : 0);
}

static inline void digest_add_digest(struct digest *digest, struct digest other) {
    digest_add(digest, other.low);
    digest_add(digest, other.high);
}

static inline bool digest_equal(struct digest a, struct digest b) {
    return a.low == b.low && a.high == b.high;
}
