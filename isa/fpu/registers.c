/* uget and uput: the control and status registers of the aux pipe. */
#include "isa/csr.h"
#include "isa/fpu/handler.h"

enum { CLEAR_ACCUMULATORS = 1 << 3, REGISTER_FORMAT = 1 << 1, SCALE = 0x3f };

static bool is_prng_word(uint32_t csr) { return csr >= CSR_PRNG_0_0 && csr <= CSR_PRNG_1_1; }

HANDLER(uget) {
    if (is_prng_word(immediate)) {
        unsigned word = immediate - CSR_PRNG_0_0;
        return word_lane(fpu->prng[word / 2], word % 2);
    }
    switch (immediate) {
    case CSR_FP_STS: return fpu->sts;
    case CSR_FP_CTL: return fpu->ctl;
    case CSR_TAS: return fpu->tas;
    case CSR_FP_NFMT: return fpu->nfmt;
    case CSR_FP_SCL: return fpu->scl;
    default: return 0; /* $FP_CLR and $PRNG_SEED only act when written */
    }
}

static void put_prng_word(struct isa_fpu *fpu, unsigned word, uint32_t value) {
    uint64_t *state = &fpu->prng[word / 2];
    *state =
        word % 2 ? word_pair(word_lane(*state, 0), value) : word_pair(value, word_lane(*state, 1));
}

static void seed_prng(struct isa_fpu *fpu, uint32_t seed) {
    fpu->prng[0] = word_pair(seed, ~seed);
    fpu->prng[1] = word_pair(seed << 13 | ~seed >> 19, ~seed << 13 | seed >> 19);
}

static void clear(struct isa_fpu *fpu, uint32_t what) {
    fpu->sts &= ~(what & ISA_FP_FLAGS);
    if (what & CLEAR_ACCUMULATORS) {
        memset(fpu->even, 0, sizeof fpu->even);
        memset(fpu->odd, 0, sizeof fpu->odd);
    }
}

HANDLER(uput) {
    uint32_t value = word_lane(s, 0);
    if (is_prng_word(immediate))
        put_prng_word(fpu, immediate - CSR_PRNG_0_0, value);
    switch (immediate) {
    case CSR_FP_CLR: clear(fpu, value); break;
    case CSR_FP_CTL: fpu->ctl = value & ISA_FP_CTL_MASK; break;
    case CSR_PRNG_SEED: seed_prng(fpu, value); break;
    case CSR_TAS: fpu->tas = value; break;
    /* Only the supervisor can set the format of the weights. */
    case CSR_FP_NFMT: fpu->nfmt = f8_weight_format(fpu) | (value & REGISTER_FORMAT); break;
    case CSR_FP_SCL: fpu->scl = value & SCALE; break;
    default: break; /* $FP_STS is read-only */
    }
    return 0;
}
