/* Instructions that add into, read or move the accumulators, other than AMP and SLIC. */
#include "isa/fpu/rounding.h"

enum term { VALUE, MAGNITUDE, SQUARE };

/* absacc takes the magnitude of the running sum too. */
static inline uint32_t add_term(uint32_t sum, uint32_t x, enum term term) {
    if (term == MAGNITUDE)
        return accumulate(sum & F32_MAGNITUDE, x & F32_MAGNITUDE);
    return accumulate(sum, term == SQUARE ? f32_result(f32_value(x) * f32_value(x)) : x);
}

SPECIALISED uint64_t f16_accumulate(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                                    enum term term) {
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t x = f16_operand(fpu, half_lane(lane < 4 ? s : t, lane % 4));
        fpu->even[lane] = add_term(fpu->even[lane], x, term);
    }
    return 0;
}

SPECIALISED uint64_t f32_accumulate(struct isa_fpu *fpu, uint64_t s, uint64_t t, enum term term) {
    for (unsigned lane = 0; lane < 4; lane++) {
        uint32_t x = f32_operand(fpu, word_lane(lane < 2 ? s : t, lane % 2));
        fpu->even[lane] = add_term(fpu->even[lane], x, term);
    }
    return 0;
}

HANDLER(f16v4acc) { return f16_accumulate(fpu, s, t, 4, VALUE); }
HANDLER(f16v4absacc) { return f16_accumulate(fpu, s, t, 4, MAGNITUDE); }
HANDLER(f16v8acc) { return f16_accumulate(fpu, s, t, 8, VALUE); }
HANDLER(f16v8absacc) { return f16_accumulate(fpu, s, t, 8, MAGNITUDE); }
HANDLER(f16v8sqacc) { return f16_accumulate(fpu, s, t, 8, SQUARE); }
HANDLER(f32v4acc) { return f32_accumulate(fpu, s, t, VALUE); }
HANDLER(f32v4absacc) { return f32_accumulate(fpu, s, t, MAGNITUDE); }
HANDLER(f32v4sqacc) { return f32_accumulate(fpu, s, t, SQUARE); }

static inline void multiply_accumulate(struct isa_fpu *fpu, unsigned unit, uint32_t x, uint32_t y) {
    fpu->even[unit] = accumulate(fpu->even[unit], accumulator_product(fpu, x, y));
}

HANDLER(f32mac) {
    multiply_accumulate(fpu, 0, word_lane(s, 0), word_lane(t, 0));
    return 0;
}

HANDLER(f32v2mac) {
    for (unsigned lane = 0; lane < 2; lane++)
        multiply_accumulate(fpu, lane, word_lane(s, lane), word_lane(t, lane));
    return 0;
}

HANDLER(f32v2aop) {
    for (unsigned unit = 0; unit < 4; unit++)
        multiply_accumulate(fpu, unit, word_lane(s, unit % 2), word_lane(t, unit / 2));
    return 0;
}

/* The dot product of two pairs of halves. */
static inline uint32_t dot2(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    double low = (double)f16_value(fpu, half_lane(x, 0)) * f16_value(fpu, half_lane(y, 0));
    double high = (double)f16_value(fpu, half_lane(x, 1)) * f16_value(fpu, half_lane(y, 1));
    return f32_result((float)(low + high));
}

static uint64_t dot_accumulate(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned pairs) {
    for (unsigned pair = 0; pair < pairs; pair++)
        fpu->even[pair] =
            accumulate(fpu->even[pair], dot2(fpu, word_lane(s, pair), word_lane(t, pair)));
    return 0;
}

HANDLER(f16v2cmac) { return dot_accumulate(fpu, s, t, 1); }
HANDLER(f16v4cmac) { return dot_accumulate(fpu, s, t, 2); }

static uint64_t read_f32_pair(struct isa_fpu *fpu, const uint32_t *sums) {
    return word_pair(accumulator_to_f32(fpu, sums[0]), accumulator_to_f32(fpu, sums[1]));
}

HANDLER(f32v2axpy) {
    uint64_t previous = read_f32_pair(fpu, fpu->even);
    for (unsigned lane = 0; lane < 2; lane++)
        fpu->even[lane] = accumulate(accumulator_product(fpu, fpu->tas, word_lane(s, lane)),
                                     f32_operand(fpu, word_lane(t, lane)));
    return previous;
}

HANDLER(f16v4gacc) { return accumulators_to_f16(fpu, fpu->even, 4, configured_rounding(fpu), 0); }

HANDLER(f16v4mix) {
    uint64_t previous = isa_f16v4gacc(fpu, 0, 0, 0);
    for (unsigned lane = 0; lane < 4; lane++)
        fpu->even[lane] =
            dot2(fpu, fpu->tas, half_lane(s, lane) | (uint32_t)half_lane(t, lane) << 16);
    return previous;
}

enum { UNITS_IN_SET = ISA_AMP_UNITS / 2, GINA_ODD = 1, GINA_SECOND_SET = 2 };

static uint32_t *gina_chain(struct isa_fpu *fpu, uint32_t flags) {
    return (flags & GINA_ODD ? fpu->odd : fpu->even) + (flags & GINA_SECOND_SET ? UNITS_IN_SET : 0);
}

static void shift_in(uint32_t *chain, uint32_t first, uint32_t second) {
    memmove(chain, chain + 2, (UNITS_IN_SET - 2) * sizeof *chain);
    chain[UNITS_IN_SET - 2] = first;
    chain[UNITS_IN_SET - 1] = second;
}

HANDLER(f32v2gina) {
    uint32_t *chain = gina_chain(fpu, immediate);
    uint64_t head = read_f32_pair(fpu, chain);
    shift_in(chain, f32_operand(fpu, word_lane(s, 0)), f32_operand(fpu, word_lane(s, 1)));
    return head;
}

HANDLER(f16v2gina) {
    uint32_t *chain = gina_chain(fpu, immediate);
    uint64_t head = accumulators_to_f16(fpu, chain, 2, configured_rounding(fpu), 0);
    shift_in(chain, f16_operand(fpu, half_lane(s, 0)), f16_operand(fpu, half_lane(s, 1)));
    return head;
}

/* stacc and istacc move raw bits. In phase 1 the odd chain is one engine shorter. */
HANDLER(f16v4stacc) {
    bool odd_phase = immediate & 1;
    const uint32_t *chain = odd_phase ? fpu->odd : fpu->even;
    uint64_t head = word_pair(chain[0], chain[1]);
    memmove(fpu->odd, chain + 2, (odd_phase ? 4 : 6) * sizeof *chain);
    return head;
}

HANDLER(f16v4istacc) {
    unsigned phase = immediate & 1;
    uint64_t head = word_pair(fpu->odd[0], fpu->odd[1]);
    if (phase == 0)
        memcpy(fpu->odd, fpu->odd + 2, 2 * sizeof *fpu->odd);
    for (unsigned lane = 0; lane < 4; lane++)
        fpu->even[2 * lane + phase] = half_lane(s, lane) | (uint32_t)half_lane(t, lane) << 16;
    return head;
}
