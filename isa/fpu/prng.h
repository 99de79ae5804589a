/* A worker's random number generator, xoroshiro128aox. */
#pragma once

#include "isa/fpu.h"

/* The outputs of the two steps that each random or stochastically rounded instruction takes. */
struct prng_draw {
    uint64_t first, second;
};

static inline uint64_t prng_rotate(uint64_t x, unsigned count) {
    return x << count | x >> (64 - count);
}

static inline uint64_t prng_step(uint64_t state[2]) {
    uint64_t differ = state[0] ^ state[1], both = state[0] & state[1];
    state[0] = prng_rotate(state[0], 55) ^ differ ^ differ << 14;
    state[1] = prng_rotate(differ, 36);
    return differ ^ (prng_rotate(both, 1) | prng_rotate(both, 2));
}

static inline struct prng_draw prng_advance(struct isa_fpu *fpu) {
    uint64_t first = prng_step(fpu->prng);
    return (struct prng_draw){first, prng_step(fpu->prng)};
}
