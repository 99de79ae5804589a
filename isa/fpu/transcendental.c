/* The instructions that take several turns: division, roots and transcendental functions. They
 * take one turn when every lane is a special case: a zero, infinite, NaN or saturating argument. */
#include "isa/fpu/elementary.h"
#include "isa/fpu/rounding.h"

static bool is_special(uint32_t x) { return f32_is_zero(x) || !f32_is_finite(x); }

static uint32_t divide(struct isa_fpu *fpu, uint32_t x, uint32_t y) {
    fpu->shortcut = is_special(x) || is_special(y);
    if (f32_is_zero(y) && !is_special(x)) {
        fpu->raised |= ISA_FP_DIV0;
        return ((x ^ y) & F32_SIGN) | F32_INFINITY;
    }
    return f32_checked(fpu, f32_value(x) / f32_value(y), x, y);
}

HANDLER(f32div) { return divide(fpu, word_lane(s, 0), word_lane(t, 0)); }
HANDLER(f32oox) { return divide(fpu, F32_ONE, word_lane(s, 0)); }

/* A function's value before rounding. An infinite one is exact, never an overflow. */
struct value {
    double exact;
    bool special;
};

/* The argument is not a NaN. */
typedef struct value function(struct isa_fpu *fpu, double x);

static struct value special(double exact) { return (struct value){exact, true}; }
static struct value ordinary(double exact) { return (struct value){exact, false}; }
static struct value undefined(struct isa_fpu *fpu) { return special(f32_from_bits(invalid(fpu))); }

static struct value pole(struct isa_fpu *fpu, double sign) {
    fpu->raised |= ISA_FP_DIV0;
    return special(copysign(INFINITY, sign));
}

static struct value root(struct isa_fpu *fpu, double x) {
    if (x < 0)
        return undefined(fpu);
    return x == 0 || isinf(x) ? special(x) : ordinary(sqrt(x));
}

static struct value reciprocal_root(struct isa_fpu *fpu, double x) {
    if (x == 0)
        return pole(fpu, x);
    struct value value = root(fpu, x);
    value.exact = 1 / value.exact;
    return value;
}

static struct value exponential(double x, double (*compute)(double)) {
    if (isinf(x))
        return special(x < 0 ? 0 : x);
    return x == 0 ? special(1) : ordinary(compute(x));
}

static struct value logarithm(struct isa_fpu *fpu, double x, double (*compute)(double)) {
    if (x == 0)
        return pole(fpu, -1);
    if (x < 0)
        return undefined(fpu);
    return isinf(x) ? special(x) : ordinary(compute(x));
}

static struct value power_of_e(ISA_UNUSED struct isa_fpu *fpu, double x) {
    return exponential(x, elementary_exp);
}

static struct value power_of_2(ISA_UNUSED struct isa_fpu *fpu, double x) {
    return exponential(x, elementary_exp2);
}

static struct value natural_logarithm(struct isa_fpu *fpu, double x) {
    return logarithm(fpu, x, elementary_ln);
}

static struct value binary_logarithm(struct isa_fpu *fpu, double x) {
    return logarithm(fpu, x, elementary_log2);
}

static struct value hyperbolic_tangent(ISA_UNUSED struct isa_fpu *fpu, double x) {
    double exact = elementary_tanh(x);
    return (struct value){exact, x == 0 || fabsf((float)exact) == 1};
}

/* The limits are those at which the architecture answers without computing. */
static struct value sigmoid(ISA_UNUSED struct isa_fpu *fpu, double x) {
    if (x < -104 || x >= 18)
        return special(x > 0);
    return fabs(x) < 0x1p-24 ? special(0.5) : ordinary(elementary_sigmoid(x));
}

static struct value evaluate(struct isa_fpu *fpu, uint32_t operand, function *apply) {
    double x = f32_from_bits(operand);
    return isnan(x) ? special(x) : apply(fpu, x);
}

static uint32_t f32_function(struct isa_fpu *fpu, uint64_t s, function *apply) {
    struct value value = evaluate(fpu, f32_operand(fpu, word_lane(s, 0)), apply);
    uint32_t result = f32_result((float)value.exact);
    bool overflows = f32_is_infinite(result) && isfinite(value.exact);
    if (overflows)
        fpu->raised |= ISA_FP_OFLO;
    fpu->shortcut = value.special || overflows || (f32_is_zero(result) && value.exact != 0);
    return result;
}

static uint16_t f16_round(struct isa_fpu *fpu, struct value *value) {
    if (isinf(value->exact)) /* the logarithm of 0 saturates, and raises no more than DIV0 */
        return fpu->ctl & ISA_FP_CTL_NANOO ? F16_NAN : F16_SIGN | F16_MAX;
    float narrowed = f32_round_to_odd(value->exact);
    uint16_t nearest = f16_from_float(narrowed);
    value->special |= !f16_is_finite(nearest) || (nearest == 0 && value->exact != 0);
    return round_to_f16(fpu, f32_to_bits(narrowed), ROUND_TO_NEAREST, 0);
}

static uint32_t f16_function(struct isa_fpu *fpu, uint64_t s, function *apply) {
    uint32_t result = 0;
    fpu->shortcut = true;
    for (unsigned lane = 0; lane < 2; lane++) {
        struct value value = evaluate(fpu, f16_operand(fpu, half_lane(s, lane)), apply);
        result |= (uint32_t)f16_round(fpu, &value) << 16 * lane;
        fpu->shortcut &= value.special;
    }
    return result;
}

HANDLER(f32sqrt) { return f32_function(fpu, s, root); }
HANDLER(f32oorx) { return f32_function(fpu, s, reciprocal_root); }
HANDLER(f32exp) { return f32_function(fpu, s, power_of_e); }
HANDLER(f32exp2) { return f32_function(fpu, s, power_of_2); }
HANDLER(f32ln) { return f32_function(fpu, s, natural_logarithm); }
HANDLER(f32log2) { return f32_function(fpu, s, binary_logarithm); }
HANDLER(f32tanh) { return f32_function(fpu, s, hyperbolic_tangent); }
HANDLER(f32sigm) { return f32_function(fpu, s, sigmoid); }

HANDLER(f16v2exp) { return f16_function(fpu, s, power_of_e); }
HANDLER(f16v2exp2) { return f16_function(fpu, s, power_of_2); }
HANDLER(f16v2ln) { return f16_function(fpu, s, natural_logarithm); }
HANDLER(f16v2log2) { return f16_function(fpu, s, binary_logarithm); }
HANDLER(f16v2tanh) { return f16_function(fpu, s, hyperbolic_tangent); }
HANDLER(f16v2sigm) { return f16_function(fpu, s, sigmoid); }
