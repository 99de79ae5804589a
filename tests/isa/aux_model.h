/* One aux instruction in progress, shared by the files that model its families. */
#pragma once

#include <math.h>
#include <string.h>

#include "tests/isa/model.h"

struct aux {
    struct mnemonic name;
    uint32_t s[4], t[4], d[4], immediate;
    uint32_t acc[32]; /* numbered as $AACC is */
    struct isa_fpu fpu;
    const uint64_t *weights;
    uint32_t flags;
    bool stochastic;
    uint64_t noise[2];
};

static inline bool aux_is(const struct aux *aux, const char *operation) {
    return strcmp(aux->name.operation, operation) == 0;
}

static inline uint32_t lane_of(const uint32_t *words, unsigned bits, unsigned lane) {
    return words[lane * bits / 32] >> (lane * bits % 32) & (UINT32_MAX >> (32 - bits));
}

static inline void set_lane(uint32_t *words, unsigned bits, unsigned lane, uint32_t value) {
    words[lane * bits / 32] |= value << (lane * bits % 32);
}

/* A lane as an operand of arithmetic, with the flag that it raises. */
double aux_operand(struct aux *aux, const struct real_format *format, const uint32_t *words,
                   unsigned lane);

/* Advances the PRNG if $FP_CTL asks for stochastic rounding. */
void aux_choose_rounding(struct aux *aux);

/* Rounds to f32, with flushing and infinities but no flag. */
double aux_single(double value);

/* Rounds into a lane of the destination. An infinite f32 is taken as an exact result. */
void aux_result(struct aux *aux, const struct real_format *format, unsigned lane, double value);

bool model_accumulators(struct aux *aux);
