/* Comparisons, minimum, maximum, clamp and classification. All of them accept infinities. */
#include "isa/fpu/handler.h"

enum relation { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static inline enum relation relate(struct isa_fpu *fpu, float x, float y) {
    if (isunordered(x, y)) {
        fpu->raised |= ISA_FP_INV;
        return UNORDERED;
    }
    return x < y ? LESS : x > y ? GREATER : EQUAL;
}

SPECIALISED uint64_t f32_compare(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                                 unsigned wanted) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++)
        if (relate(fpu, f32_value(word_lane(s, lane)), f32_value(word_lane(t, lane))) & wanted)
            result |= (uint64_t)UINT32_MAX << 32 * lane;
    return result;
}

static uint64_t f16_compare(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                            unsigned wanted) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        float x = f16_to_float(half_lane(s, lane)), y = f16_to_float(half_lane(t, lane));
        if (relate(fpu, x, y) & wanted)
            result |= (uint64_t)UINT16_MAX << 16 * lane;
    }
    return result;
}

HANDLER(f32cmpeq) { return f32_compare(fpu, s, t, 1, EQUAL); }
HANDLER(f32cmpne) { return f32_compare(fpu, s, t, 1, LESS | GREATER | UNORDERED); }
HANDLER(f32cmplt) { return f32_compare(fpu, s, t, 1, LESS); }
HANDLER(f32cmple) { return f32_compare(fpu, s, t, 1, LESS | EQUAL); }
HANDLER(f32cmpgt) { return f32_compare(fpu, s, t, 1, GREATER); }
HANDLER(f32cmpge) { return f32_compare(fpu, s, t, 1, GREATER | EQUAL); }

HANDLER(f32v2cmpeq) { return f32_compare(fpu, s, t, 2, EQUAL); }
HANDLER(f32v2cmpne) { return f32_compare(fpu, s, t, 2, LESS | GREATER | UNORDERED); }
HANDLER(f32v2cmplt) { return f32_compare(fpu, s, t, 2, LESS); }
HANDLER(f32v2cmple) { return f32_compare(fpu, s, t, 2, LESS | EQUAL); }
HANDLER(f32v2cmpgt) { return f32_compare(fpu, s, t, 2, GREATER); }
HANDLER(f32v2cmpge) { return f32_compare(fpu, s, t, 2, GREATER | EQUAL); }

HANDLER(f16v2cmpeq) { return f16_compare(fpu, s, t, 2, EQUAL); }
HANDLER(f16v2cmpne) { return f16_compare(fpu, s, t, 2, LESS | GREATER | UNORDERED); }
HANDLER(f16v2cmplt) { return f16_compare(fpu, s, t, 2, LESS); }
HANDLER(f16v2cmple) { return f16_compare(fpu, s, t, 2, LESS | EQUAL); }
HANDLER(f16v2cmpgt) { return f16_compare(fpu, s, t, 2, GREATER); }
HANDLER(f16v2cmpge) { return f16_compare(fpu, s, t, 2, GREATER | EQUAL); }

HANDLER(f16v4cmpeq) { return f16_compare(fpu, s, t, 4, EQUAL); }
HANDLER(f16v4cmpne) { return f16_compare(fpu, s, t, 4, LESS | GREATER | UNORDERED); }
HANDLER(f16v4cmplt) { return f16_compare(fpu, s, t, 4, LESS); }
HANDLER(f16v4cmple) { return f16_compare(fpu, s, t, 4, LESS | EQUAL); }
HANDLER(f16v4cmpgt) { return f16_compare(fpu, s, t, 4, GREATER); }
HANDLER(f16v4cmpge) { return f16_compare(fpu, s, t, 4, GREATER | EQUAL); }

/* Orders numbers as their values do, with -0 below +0. */
static inline uint32_t rank(uint32_t x) { return x & F32_SIGN ? ~x : x | F32_SIGN; }

/* A quiet NaN loses to any number. */
static inline uint32_t choose(struct isa_fpu *fpu, uint32_t x, uint32_t y, bool greater) {
    if (f32_is_signalling(x) || f32_is_signalling(y))
        return invalid(fpu);
    if (f32_is_nan(x) || f32_is_nan(y))
        return f32_operand(fpu, f32_is_nan(x) ? y : x);
    return f32_flush((rank(x) > rank(y)) == greater ? x : y);
}

static inline uint32_t minimum(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return choose(fpu, x, y, false);
}

static inline uint32_t maximum(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return choose(fpu, x, y, true);
}

static inline uint32_t maximum_magnitude(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    return maximum(fpu, x & F32_MAGNITUDE, y & F32_MAGNITUDE);
}

/* The operation returns one of its operands or a NaN, so narrowing again is exact. */
SPECIALISED uint64_t f16_lanes(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                               f32_operation *operation) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t x = f16_to_f32_bits(half_lane(s, lane)), y = f16_to_f32_bits(half_lane(t, lane));
        result |= (uint64_t)f16_from_float(f32_from_bits(operation(fpu, x, y))) << 16 * lane;
    }
    return result;
}

HANDLER(f32min) { return f32_lanes(fpu, s, t, 1, minimum); }
HANDLER(f32v2min) { return f32_lanes(fpu, s, t, 2, minimum); }
HANDLER(f16v2min) { return f16_lanes(fpu, s, t, 2, minimum); }
HANDLER(f16v4min) { return f16_lanes(fpu, s, t, 4, minimum); }

HANDLER(f32max) { return f32_lanes(fpu, s, t, 1, maximum); }
HANDLER(f32v2max) { return f32_lanes(fpu, s, t, 2, maximum); }
HANDLER(f16v2max) { return f16_lanes(fpu, s, t, 2, maximum); }
HANDLER(f16v4max) { return f16_lanes(fpu, s, t, 4, maximum); }

HANDLER(f32absmax) { return f32_lanes(fpu, s, t, 1, maximum_magnitude); }
HANDLER(f32v2absmax) { return f32_lanes(fpu, s, t, 2, maximum_magnitude); }
HANDLER(f16v2absmax) { return f16_lanes(fpu, s, t, 2, maximum_magnitude); }
HANDLER(f16v4absmax) { return f16_lanes(fpu, s, t, 4, maximum_magnitude); }

static uint64_t greater_half(struct isa_fpu *fpu, uint32_t pair) {
    return f16_lanes(fpu, pair, pair >> 16, 1, maximum);
}

HANDLER(f16v2maxc) { return greater_half(fpu, word_lane(s, 0)); }
HANDLER(f16v4maxc) {
    return greater_half(fpu, word_lane(s, 0)) | greater_half(fpu, word_lane(s, 1)) << 16;
}

static uint32_t clamp(struct isa_fpu *fpu, uint32_t x, uint32_t low, uint32_t high) {
    x = f32_operand(fpu, x);
    low = f32_operand(fpu, low);
    high = f32_operand(fpu, high);
    if (x == F32_NAN || low == F32_NAN || high == F32_NAN)
        return F32_NAN;
    return f32_from_bits(x) > f32_from_bits(high) ? high : maximum(fpu, x, low);
}

static uint32_t f32_clamp(struct isa_fpu *fpu, uint32_t x, uint64_t bounds) {
    return clamp(fpu, x, word_lane(bounds, 0), word_lane(bounds, 1));
}

static uint64_t f16_clamp(struct isa_fpu *fpu, uint64_t s, uint64_t bounds, unsigned lanes) {
    uint32_t low = f16_to_f32_bits(half_lane(bounds, 0));
    uint32_t high = f16_to_f32_bits(half_lane(bounds, 1));
    uint64_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t clamped = clamp(fpu, f16_to_f32_bits(half_lane(s, lane)), low, high);
        result |= (uint64_t)f16_from_float(f32_from_bits(clamped)) << 16 * lane;
    }
    return result;
}

HANDLER(f32clamp) { return f32_clamp(fpu, word_lane(s, 0), t); }
HANDLER(f32v2clamp) {
    return word_pair(f32_clamp(fpu, word_lane(s, 0), t), f32_clamp(fpu, word_lane(s, 1), t));
}
HANDLER(f16v2clamp) { return f16_clamp(fpu, s, t, 2); }
HANDLER(f16v4clamp) { return f16_clamp(fpu, s, t, 4); }

/* From CLASS_INFINITY on, these are the codes of negative values; a positive one is one more. */
enum {
    CLASS_SIGNALLING = 1,
    CLASS_QUIET = 2,
    CLASS_INFINITY = 3,
    CLASS_ZERO = 5,
    CLASS_DENORMAL = 7,
    CLASS_NORMAL = 9
};

/* x has been widened from a format with the given bias. */
static uint32_t classify(uint32_t x, int bias) {
    if (f32_is_nan(x))
        return f32_is_signalling(x) ? CLASS_SIGNALLING : CLASS_QUIET;
    uint32_t positive = !(x & F32_SIGN);
    if (f32_is_infinite(x))
        return CLASS_INFINITY + positive;
    if (f32_is_zero(x))
        return CLASS_ZERO + positive;
    return (f32_exponent(x) < 1 - bias ? CLASS_DENORMAL : CLASS_NORMAL) + positive;
}

static uint32_t f16_classify(uint64_t s, unsigned lanes) {
    uint32_t result = 0;
    for (unsigned lane = 0; lane < lanes; lane++)
        result |= classify(f16_to_f32_bits(half_lane(s, lane)), F16_BIAS) << 8 * lane;
    return result;
}

HANDLER(f32class) { return classify(word_lane(s, 0), F32_BIAS); }
HANDLER(f32v2class) {
    return classify(word_lane(s, 0), F32_BIAS) | classify(word_lane(s, 1), F32_BIAS) << 8;
}
HANDLER(f16v2class) { return f16_classify(s, 2); }
HANDLER(f16v4class) { return f16_classify(s, 4); }

HANDLER(f8v4class) {
    enum f8_format format = f8_register_format(fpu);
    uint32_t result = 0;
    for (unsigned lane = 0; lane < 4; lane++) {
        uint8_t x = byte_lane(s, lane);
        uint32_t wide = f32_to_bits(f8_to_float(x, format));
        result |= (x == F8_ERROR ? CLASS_SIGNALLING : classify(wide, f8_bias(format))) << 8 * lane;
    }
    return result;
}
