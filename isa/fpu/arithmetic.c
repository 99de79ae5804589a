/* Addition, subtraction and multiplication, lane by lane. */
#include "isa/fpu/rounding.h"

static inline uint32_t f32_add(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return f32_checked(fpu, f32_value(x) + f32_value(y), x, y);
}

static inline uint32_t f32_subtract(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return f32_add(fpu, x, y ^ F32_SIGN);
}

static inline uint32_t f32_add_magnitudes(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return f32_add(fpu, x & F32_MAGNITUDE, y & F32_MAGNITUDE);
}

static inline uint32_t f32_multiply(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return f32_checked(fpu, f32_value(x) * f32_value(y), x, y);
}

HANDLER(f32add) { return f32_lanes(fpu, s, t, 1, f32_add); }
HANDLER(f32v2add) { return f32_lanes(fpu, s, t, 2, f32_add); }
HANDLER(f32sub) { return f32_lanes(fpu, s, t, 1, f32_subtract); }
HANDLER(f32v2sub) { return f32_lanes(fpu, s, t, 2, f32_subtract); }
HANDLER(f32absadd) { return f32_lanes(fpu, s, t, 1, f32_add_magnitudes); }
HANDLER(f32v2absadd) { return f32_lanes(fpu, s, t, 2, f32_add_magnitudes); }
HANDLER(f32mul) { return f32_lanes(fpu, s, t, 1, f32_multiply); }
HANDLER(f32v2mul) { return f32_lanes(fpu, s, t, 2, f32_multiply); }

static inline float add(float x, float y) { return x + y; }
static inline float subtract(float x, float y) { return x - y; }
static inline float add_magnitudes(float x, float y) { return fabsf(x) + fabsf(y); }
static inline float multiply(float x, float y) { return x * y; }

/* An f32 has over twice the precision of an f16, so rounding to it first changes no result. */
SPECIALISED uint64_t f16_lanes(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                               float (*operation)(float, float)) {
    struct rounding rounding = configured_rounding(fpu);
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        float x = f16_value(fpu, half_lane(s, lane)), y = f16_value(fpu, half_lane(t, lane));
        uint16_t rounded = round_to_f16(fpu, f32_to_bits(operation(x, y)), rounding, lane);
        result |= (uint64_t)rounded << 16 * lane;
    }
    return result;
}

HANDLER(f16v2add) { return f16_lanes(fpu, s, t, 2, add); }
HANDLER(f16v4add) { return f16_lanes(fpu, s, t, 4, add); }
HANDLER(f16v2sub) { return f16_lanes(fpu, s, t, 2, subtract); }
HANDLER(f16v4sub) { return f16_lanes(fpu, s, t, 4, subtract); }
HANDLER(f16v2absadd) { return f16_lanes(fpu, s, t, 2, add_magnitudes); }
HANDLER(f16v4absadd) { return f16_lanes(fpu, s, t, 4, add_magnitudes); }
HANDLER(f16v2mul) { return f16_lanes(fpu, s, t, 2, multiply); }
HANDLER(f16v4mul) { return f16_lanes(fpu, s, t, 4, multiply); }

static uint32_t sum_halves(struct isa_fpu *fpu, uint32_t pair) {
    return f32_result(f16_value(fpu, half_lane(pair, 0)) + f16_value(fpu, half_lane(pair, 1)));
}

HANDLER(f16v2sum) { return sum_halves(fpu, word_lane(s, 0)); }
HANDLER(f16v4sum) {
    return word_pair(sum_halves(fpu, word_lane(s, 0)), sum_halves(fpu, word_lane(s, 1)));
}
