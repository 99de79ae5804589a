#include "isa/fpu/prng.h"
#include "sim/fast/x86/quick.h"

/* gcc loads a constant vector of floats, but builds one of integers in three instructions. */
QUICK_INLINE __m128i splat(int value) {
    __m128 vector = _mm_set1_ps(f32_from_bits((uint32_t)value));
    __asm__("" : "+x"(vector));
    return _mm_castps_si128(vector);
}

/* The vector form of round_stochastically in isa/fpu/rounding.h. */
QUICK_INLINE __m128 add_noise(struct isa_fpu *fpu, __m128 values) {
    enum {
        DROPPED = F32_FRACTION_BITS - F16_FRACTION_BITS,
        LEAST_NORMAL = F32_BIAS + 1 - F16_BIAS
    };
    struct prng_draw draw = prng_advance(fpu);
    __m128i high_noise = _mm_cvtepu8_epi16(_mm_cvtsi32_si128((int)draw.second));
    __m128i noise = _mm_unpacklo_epi16(_mm_cvtsi64_si128((int64_t)draw.first), high_noise);
    __m128i bits = _mm_castps_si128(values);
    __m128i exponent = _mm_srli_epi32(_mm_castps_si128(magnitudes(values)), F32_FRACTION_BITS);
    __m128i dropped =
        _mm_max_epi32(_mm_sub_epi32(splat(DROPPED + LEAST_NORMAL), exponent), splat(DROPPED));
    /* What is left of a value with more than 24 dropped bits then narrows to a zero of its sign. */
    __m128i kept = _mm_or_si128(_mm_sllv_epi32(splat(-1), dropped), splat(INT32_MIN));
    __m128i noisy = _mm_add_epi32(bits, _mm_andnot_si128(kept, noise));
    __m128i rounded = _mm_and_si128(noisy, kept);
    __m128i loses_leading_bit = _mm_cmpeq_epi32(dropped, splat(F32_FRACTION_BITS + 1));
    if (__builtin_expect(!_mm_movemask_ps(_mm_castsi128_ps(loses_leading_bit)), 1))
        return _mm_castsi128_ps(rounded);
    /* Only a carry out of that bit is left of these. */
    __m128i carries =
        _mm_cmpgt_epi32(_mm_add_epi32(_mm_and_si128(bits, splat(F32_MIN_NORMAL - 1)), noise),
                        splat(F32_MIN_NORMAL - 1));
    __m128i tiny = _mm_or_si128(_mm_andnot_si128(splat(F32_MAGNITUDE), bits),
                                _mm_and_si128(carries, _mm_castps_si128(_mm_set1_ps(0x1p-24F))));
    return _mm_castsi128_ps(_mm_blendv_epi8(rounded, tiny, loses_leading_bit));
}

/* The values are finite and within a half's range. */
QUICK_INLINE uint64_t round_as_configured(struct isa_fpu *fpu, __m128 values) {
    return narrow_to_halves(fpu->ctl & ISA_FP_CTL_ESR ? add_noise(fpu, values) : values);
}

QUICK_INLINE bool any(__m128 mask) { return __builtin_expect(_mm_movemask_ps(mask), 0); }

QUICK_INLINE __m128 words(uint64_t low, uint64_t high) {
    return _mm_castsi128_ps(_mm_set_epi64x((int64_t)high, (int64_t)low));
}

/* Lanes past the form's own are zero in t, and so in the result, unless s is a broadcast. */
#define ARITHMETIC(mnemonic, lane_mask, operation)                                                 \
    USES_AVX2 static uint64_t quick_##mnemonic(QUICK_PARAMETERS) {                                 \
        __m128 result = operation(widen_halves(s & (lane_mask)), widen_halves(t));                 \
        return any(beyond_half(result)) ? isa_##mnemonic(fpu, s, t, immediate)                     \
                                        : round_as_configured(fpu, result);                        \
    }

ARITHMETIC(f16v2add, UINT32_MAX, _mm_add_ps)
ARITHMETIC(f16v4add, UINT64_MAX, _mm_add_ps)
ARITHMETIC(f16v2sub, UINT32_MAX, _mm_sub_ps)
ARITHMETIC(f16v4sub, UINT64_MAX, _mm_sub_ps)
ARITHMETIC(f16v2mul, UINT32_MAX, _mm_mul_ps)
ARITHMETIC(f16v4mul, UINT64_MAX, _mm_mul_ps)

/* Between equal values, which may be zeros of both signs, the signs decide. */
QUICK_INLINE __m128 maximum(__m128 x, __m128 y) {
    return _mm_and_ps(_mm_max_ps(x, y), _mm_max_ps(y, x));
}
QUICK_INLINE __m128 minimum(__m128 x, __m128 y) {
    return _mm_or_ps(_mm_min_ps(x, y), _mm_min_ps(y, x));
}

QUICK_INLINE __m128 clamp(__m128 x, __m128 bounds) {
    __m128 high = _mm_permute_ps(bounds, 0x55);
    return _mm_blendv_ps(maximum(x, _mm_permute_ps(bounds, 0)), high,
                         _mm_cmp_ps(x, high, _CMP_GT_OQ));
}

#define SELECTION(mnemonic, operation)                                                             \
    USES_AVX2 static uint64_t quick_##mnemonic(QUICK_PARAMETERS) {                                 \
        __m128 x = widen_halves(s), y = widen_halves(t);                                           \
        return any(_mm_cmpunord_ps(x, y)) ? isa_##mnemonic(fpu, s, t, immediate)                   \
                                          : narrow_to_halves(operation(x, y));                     \
    }

SELECTION(f16v2max, maximum)
SELECTION(f16v4max, maximum)
SELECTION(f16v2min, minimum)
SELECTION(f16v4min, minimum)
SELECTION(f16v2clamp, clamp)
SELECTION(f16v4clamp, clamp)

USES_AVX2 static uint64_t quick_f16v2tof32(QUICK_PARAMETERS) {
    __m128 x = widen_halves(s);
    return any(_mm_cmpunord_ps(x, x)) ? isa_f16v2tof32(fpu, s, t, immediate)
                                      : (uint64_t)_mm_cvtsi128_si64(_mm_castps_si128(x));
}

USES_AVX2 static uint64_t quick_f32v2tof16(QUICK_PARAMETERS) {
    __m128 x = words(s, 0);
    return any(beyond_half(x)) ? isa_f32v2tof16(fpu, s, t, immediate) : round_as_configured(fpu, x);
}

USES_AVX2 static uint64_t quick_f32v4tof16(QUICK_PARAMETERS) {
    __m128 x = words(s, t);
    return any(beyond_half(x)) ? isa_f32v4tof16(fpu, s, t, immediate) : round_as_configured(fpu, x);
}

USES_AVX2 static uint64_t quick_f16v4gacc(QUICK_PARAMETERS) {
    __m128 sums = _mm_loadu_ps((const float *)fpu->even);
    return any(beyond_half(sums)) ? isa_f16v4gacc(fpu, s, t, immediate)
                                  : round_as_configured(fpu, sums);
}

/* A product of halves is exact in an f32, so this rounds once, as the sum in binary64 does. */
USES_AVX2 static uint64_t quick_f16v4mix(QUICK_PARAMETERS) {
    __m128 scales = widen_halves(fpu->tas);
    __m128 mixed = _mm_add_ps(_mm_mul_ps(_mm_permute_ps(scales, 0), widen_halves(s)),
                              _mm_mul_ps(_mm_permute_ps(scales, 0x55), widen_halves(t)));
    __m128 sums = _mm_loadu_ps((const float *)fpu->even);
    if (any(_mm_or_ps(beyond_half(sums),
                      _mm_cmp_ps(magnitudes(mixed), _mm_set1_ps(INFINITY), _CMP_NLT_UQ))))
        return isa_f16v4mix(fpu, s, t, immediate);
    _mm_storeu_ps((float *)fpu->even, mixed);
    return round_as_configured(fpu, sums);
}

/* Adds to the first four even accumulators; false, with nothing changed, if a sum is not finite. */
QUICK_INLINE bool add_to_sums(struct isa_fpu *fpu, __m128 terms) {
    __m128 sums = _mm_add_ps(_mm_loadu_ps((const float *)fpu->even), terms);
    if (any(_mm_cmp_ps(magnitudes(sums), _mm_set1_ps(INFINITY), _CMP_NLT_UQ)))
        return false;
    __m128 is_zero = _mm_cmpeq_ps(sums, _mm_setzero_ps()); /* denormals compare as zero */
    _mm_storeu_ps((float *)fpu->even, _mm_andnot_ps(magnitudes(is_zero), sums));
    return true;
}

USES_AVX2 static uint64_t quick_f16v4acc(QUICK_PARAMETERS) {
    return add_to_sums(fpu, widen_halves(s)) ? 0 : isa_f16v4acc(fpu, s, t, immediate);
}

USES_AVX2 static uint64_t quick_f32v4acc(QUICK_PARAMETERS) {
    return add_to_sums(fpu, words(s, t)) ? 0 : isa_f32v4acc(fpu, s, t, immediate);
}

enum { RESULT_KNOWN = 1 << 16, RESULT_IS_PLAIN = 1 << 17, RESULT_SHORTCUT = 1 << 18 };

/* A result that raises no flag does not depend on the mode. */
static uint32_t learn_result(isa_aux_handler *handler, uint16_t argument) {
    struct isa_fpu scratch = {0};
    uint16_t result = (uint16_t)handler(&scratch, argument * UINT64_C(0x10001), 0, 0);
    return result | RESULT_KNOWN | (scratch.raised ? 0 : RESULT_IS_PLAIN) |
           (scratch.shortcut ? RESULT_SHORTCUT : 0);
}

static inline uint64_t look_up(struct isa_fpu *fpu, uint64_t s, uint32_t *results,
                               isa_aux_handler *handler) {
    uint32_t *low = &results[s & 0xffff];
    uint32_t *high = &results[(s >> 16) & 0xffff];
    if (__builtin_expect(!(*low & *high & RESULT_IS_PLAIN), 0)) {
        *low = *low ? *low : learn_result(handler, (uint16_t)s);
        *high = *high ? *high : learn_result(handler, (uint16_t)(s >> 16));
        if (!(*low & *high & RESULT_IS_PLAIN))
            return handler(fpu, s, 0, 0);
    }
    fpu->shortcut = *low & *high & RESULT_SHORTCUT;
    return (*low & 0xffff) | *high << 16;
}

#define TABULATED(mnemonic, index)                                                                 \
    static uint64_t quick_##mnemonic(QUICK_PARAMETERS) {                                           \
        return look_up(fpu, s, cache->half_results[index], isa_##mnemonic);                        \
    }

TABULATED(f16v2exp, 0)
TABULATED(f16v2exp2, 1)
TABULATED(f16v2ln, 2)
TABULATED(f16v2log2, 3)
TABULATED(f16v2sigm, 4)
TABULATED(f16v2tanh, 5)

quick_handler *quick_half_handler(enum isa_op op) {
    switch (op) {
    case ISA_OP_F16V2ADD: return quick_f16v2add;
    case ISA_OP_F16V4ADD: return quick_f16v4add;
    case ISA_OP_F16V2SUB: return quick_f16v2sub;
    case ISA_OP_F16V4SUB: return quick_f16v4sub;
    case ISA_OP_F16V2MUL: return quick_f16v2mul;
    case ISA_OP_F16V4MUL: return quick_f16v4mul;
    case ISA_OP_F16V2MAX: return quick_f16v2max;
    case ISA_OP_F16V4MAX: return quick_f16v4max;
    case ISA_OP_F16V2MIN: return quick_f16v2min;
    case ISA_OP_F16V4MIN: return quick_f16v4min;
    case ISA_OP_F16V2CLAMP: return quick_f16v2clamp;
    case ISA_OP_F16V4CLAMP: return quick_f16v4clamp;
    case ISA_OP_F16V2TOF32: return quick_f16v2tof32;
    case ISA_OP_F32V2TOF16: return quick_f32v2tof16;
    case ISA_OP_F32V4TOF16: return quick_f32v4tof16;
    case ISA_OP_F16V4GACC: return quick_f16v4gacc;
    case ISA_OP_F16V4MIX: return quick_f16v4mix;
    case ISA_OP_F16V4ACC: return quick_f16v4acc;
    case ISA_OP_F32V4ACC: return quick_f32v4acc;
    case ISA_OP_F16V2EXP: return quick_f16v2exp;
    case ISA_OP_F16V2EXP2: return quick_f16v2exp2;
    case ISA_OP_F16V2LN: return quick_f16v2ln;
    case ISA_OP_F16V2LOG2: return quick_f16v2log2;
    case ISA_OP_F16V2SIGM: return quick_f16v2sigm;
    case ISA_OP_F16V2TANH: return quick_f16v2tanh;
    default: return NULL;
    }
}
