/* What the families of aux handlers share: lanes, operand checks, and f32 arithmetic on bits. */
#pragma once

#include "isa/fpu.h"
#include "isa/fpu/formats.h"

#define ISA_UNUSED __attribute__((unused))

/* Begins the definition of a handler; isa/fpu.h says what the parameters hold. */
#define HANDLER(mnemonic)                                                                          \
    uint64_t isa_##mnemonic(ISA_UNUSED struct isa_fpu *fpu, ISA_UNUSED uint64_t s,                 \
                            ISA_UNUSED uint64_t t, ISA_UNUSED uint32_t immediate)

/* For a loop that takes its lane count and operation as constants: each handler gets a copy. */
#define SPECIALISED static inline __attribute__((always_inline))

static inline uint32_t word_lane(uint64_t x, unsigned lane) { return (uint32_t)(x >> 32 * lane); }
static inline uint16_t half_lane(uint64_t x, unsigned lane) { return (uint16_t)(x >> 16 * lane); }
static inline uint8_t byte_lane(uint64_t x, unsigned lane) { return (uint8_t)(x >> 8 * lane); }
static inline uint64_t word_pair(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }

/* Raises INV and gives the NaN that goes with it. */
static inline uint32_t invalid(struct isa_fpu *fpu) {
    fpu->raised |= ISA_FP_INV;
    return F32_NAN;
}

/* An f32 operand as arithmetic sees it: a denormal is zero, and every NaN is F32_NAN. */
static inline uint32_t f32_operand(struct isa_fpu *fpu, uint32_t x) {
    if (f32_is_nan(x))
        return f32_is_signalling(x) ? invalid(fpu) : F32_NAN;
    return f32_flush(x);
}

/* An f16 operand of arithmetic, widened to f32 bits. An infinity counts as a signalling NaN. */
static inline uint32_t f16_operand(struct isa_fpu *fpu, uint16_t x) {
    if (f16_is_finite(x))
        return f16_to_f32_bits(x);
    return x & F16_QUIET ? F32_NAN : invalid(fpu);
}

static inline float f16_value(struct isa_fpu *fpu, uint16_t x) {
    return f32_from_bits(f16_operand(fpu, x));
}

static inline float f8_value(struct isa_fpu *fpu, uint8_t x, enum f8_format format) {
    return x == F8_ERROR ? f32_from_bits(invalid(fpu)) : f8_to_float(x, format);
}

static inline enum f8_format f8_weight_format(const struct isa_fpu *fpu) { return fpu->nfmt & 1; }
static inline enum f8_format f8_register_format(const struct isa_fpu *fpu) {
    return fpu->nfmt >> 1 & 1;
}

/* Two to the power of the signed 6-bit field of $FP_SCL. */
static inline float f8_scale(const struct isa_fpu *fpu) {
    return f32_power_of_two((int)(fpu->scl & 31) - (int)(fpu->scl & 32));
}

static inline float f32_value(uint32_t x) { return f32_from_bits(f32_flush(x)); }

/* A host result as the tile would hold it. Raises nothing. */
static inline uint32_t f32_result(float value) {
    uint32_t bits = f32_to_bits(value);
    return f32_is_nan(bits) ? F32_NAN : f32_flush(bits);
}

/* The same for an operation on x and y, with the flags that a result that is not finite implies. */
static inline uint32_t f32_checked(struct isa_fpu *fpu, float value, uint32_t x, uint32_t y) {
    uint32_t bits = f32_to_bits(value);
    if (f32_is_finite(bits))
        return f32_flush(bits);
    if (f32_is_signalling(x) || f32_is_signalling(y))
        return invalid(fpu);
    if (f32_is_nan(bits))
        return f32_is_nan(x) || f32_is_nan(y) ? F32_NAN : invalid(fpu);
    if (f32_is_finite(x) && f32_is_finite(y))
        fpu->raised |= ISA_FP_OFLO;
    return bits;
}

/* The accumulators' adder, which raises nothing. */
static inline uint32_t accumulate(uint32_t sum, uint32_t term) {
    return f32_result(f32_value(sum) + f32_value(term));
}

/* The accumulators' multiplier: an invalid product raises INV, but overflow is silent. */
static inline uint32_t accumulator_product(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    float product = f32_value(x) * f32_value(y);
    return isnan(product) ? f32_checked(fpu, product, x, y) : f32_result(product);
}

/* Overflow in an accumulator is reported when its infinity is read. */
static inline uint32_t accumulator_to_f32(struct isa_fpu *fpu, uint32_t sum) {
    if (f32_is_infinite(sum))
        fpu->raised |= ISA_FP_OFLO;
    return f32_result(f32_from_bits(sum));
}

typedef uint32_t f32_operation(struct isa_fpu *fpu, uint32_t x, uint32_t y);

SPECIALISED uint64_t f32_lanes(struct isa_fpu *fpu, uint64_t s, uint64_t t, unsigned lanes,
                               f32_operation *operation) {
    uint32_t low = operation(fpu, word_lane(s, 0), word_lane(t, 0));
    return lanes == 1 ? low : word_pair(low, operation(fpu, word_lane(s, 1), word_lane(t, 1)));
}
