/* The tile's own types: half, the vectors, and on the C600 quarter. */
#ifndef _IPUDEF_H
#define _IPUDEF_H
#ifndef __ASSEMBLER__

typedef __fp16 half;

#define __IPU_VECTOR(name, element, lanes)                                                         \
    typedef element name##lanes __attribute__((__vector_size__(sizeof(element) * lanes)))
#define __IPU_VECTORS(name, element)                                                               \
    __IPU_VECTOR(name, element, 2);                                                                \
    __IPU_VECTOR(name, element, 4)
__IPU_VECTORS(half, __fp16);
__IPU_VECTOR(half, __fp16, 8);
__IPU_VECTORS(float, float);
__IPU_VECTORS(char, char);
__IPU_VECTORS(uchar, unsigned char);
__IPU_VECTORS(short, short);
__IPU_VECTORS(ushort, unsigned short);
__IPU_VECTORS(int, int);
__IPU_VECTORS(uint, unsigned);
__IPU_VECTORS(long, long);
__IPU_VECTORS(longlong, long long);
#undef __IPU_VECTORS
#undef __IPU_VECTOR

#if __IPU_ARCH_VERSION__ >= 21
/* An FP8 number. Its metadata, kept apart, says how to read it: it stands for value * 2^scale. */
typedef struct quarter {
    unsigned char value;
} quarter;

typedef struct quarter_metadata {
    enum format { f152, f143 } fmt;
    signed char scale;
} quarter_metadata;

/* Sets $FP_NFMT and $FP_SCL, for the conversions and products that follow. */
__IPU_INLINE void setQuarterConfig(quarter_metadata __metadata) {
    __builtin_ipu_uput((unsigned)__metadata.fmt << 1, 9);
    __builtin_ipu_uput((int)__metadata.scale, 10);
}

__IPU_INLINE half quarterToHalf(const quarter *__from, quarter_metadata __metadata) {
    setQuarterConfig(__metadata);
    float __bytes = __ipu_in_aux((unsigned)__from->value);
    return __IPU_RESULT(half2, __volatile__, "f8v2tof16 %0, %1", "r"(__bytes))[0];
}

__IPU_INLINE quarter halfToQuarter(const half *__from, quarter_metadata __metadata) {
    /* The instruction multiplies by the scale in this direction too. */
    __metadata.scale = (signed char)-__metadata.scale;
    setQuarterConfig(__metadata);
    half2 __pair = {*__from, *__from};
    float __bytes = __IPU_RESULT(float, __volatile__, "f16v2tof8 %0, %1", "r"(__pair));
    quarter __first = {(unsigned char)__builtin_bit_cast(unsigned, __bytes)};
    return __first;
}

__IPU_INLINE quarter quarterToQuarter(const quarter *__from, quarter_metadata __old,
                                      quarter_metadata __new) {
    half __wide = quarterToHalf(__from, __old);
    return halfToQuarter(&__wide, __new);
}
#endif

#ifdef __cplusplus
extern "C++" {
#include <limits>

/* A count that rpt can hold. As the bound of a loop, it tells the compiler that one rpt will do. */
class rptsize_t {
  public:
    rptsize_t() = default;
    constexpr rptsize_t(unsigned __count) : __value(__count & __most) {}
    constexpr operator unsigned() const { return __value & __most; }

    rptsize_t &operator+=(unsigned __more) { return *this = __value + __more; }
    rptsize_t &operator-=(unsigned __less) { return *this = __value - __less; }
    rptsize_t &operator*=(unsigned __factor) { return *this = __value * __factor; }
    rptsize_t &operator/=(unsigned __divisor) { return *this = __value / __divisor; }
    rptsize_t &operator++() { return *this += 1; }
    rptsize_t &operator--() { return *this -= 1; }
    rptsize_t operator++(int) { return (*this += 1) - 1U; }
    rptsize_t operator--(int) { return (*this -= 1) + 1U; }

  private:
    static constexpr unsigned __most = (1U << __IPU_REPEAT_COUNT_SIZE__) - 1;
    unsigned short __value;
};

constexpr half operator""_h(long double __value) { return half(__value); }

/* What it has in common with float is inherited. */
template <> class std::numeric_limits<half> : public std::numeric_limits<float> {
  public:
    static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
    static constexpr int min_exponent = -13, max_exponent = 16;
    static constexpr int min_exponent10 = -4, max_exponent10 = 4;
    /* Arithmetic saturates, and may round stochastically. */
    static constexpr bool has_infinity = false, has_signaling_NaN = false, is_iec559 = false;
    static constexpr std::float_round_style round_style = std::round_indeterminate;

    static constexpr half min() noexcept { return 0; } /* as in Graphcore's SDK */
    static constexpr half max() noexcept { return 65504; }
    static constexpr half lowest() noexcept { return -65504; }
    static constexpr half epsilon() noexcept { return 1.0f / (1 << 10); }
    static constexpr half denorm_min() noexcept { return 1.0f / (1 << 24); }
    static constexpr half round_error() noexcept { return 1; }
    static constexpr half infinity() noexcept { return __builtin_inff(); }
    static constexpr half quiet_NaN() noexcept { return __builtin_nanf(""); }
    static constexpr half signaling_NaN() noexcept { return quiet_NaN(); }
};

/* A half converts equally well to float and to double, so <cmath> alone could not choose. */
template <class _Type, class _Result> struct __ipu_if_half {};
template <class _Result> struct __ipu_if_half<half, _Result> {
    typedef _Result type;
};
#define __IPU_HALF_FUNCTION(result, name, parameters, value)                                       \
    template <class _Type> __IPU_INLINE typename __ipu_if_half<_Type, result>::type name parameters { \
        return value;                                                                              \
    }                                                                                              \
    namespace std {                                                                                \
    using ::name;                                                                                  \
    }
#define __IPU_HALF1(name) __IPU_HALF_FUNCTION(half, name, (_Type __x), __builtin_##name##f(__x))
#define __IPU_HALF2(name)                                                                          \
    __IPU_HALF_FUNCTION(half, name, (_Type __x, _Type __y), __builtin_##name##f(__x, __y))

/* clang-format off */
__IPU_HALF1(acos) __IPU_HALF1(asin) __IPU_HALF1(atan) __IPU_HALF1(cbrt) __IPU_HALF1(ceil)
__IPU_HALF1(cos) __IPU_HALF1(cosh) __IPU_HALF1(erf) __IPU_HALF1(exp) __IPU_HALF1(exp2)
__IPU_HALF1(expm1) __IPU_HALF1(fabs) __IPU_HALF1(floor) __IPU_HALF1(log) __IPU_HALF1(log10)
__IPU_HALF1(log1p) __IPU_HALF1(log2) __IPU_HALF1(nearbyint) __IPU_HALF1(rint) __IPU_HALF1(round)
__IPU_HALF1(sin) __IPU_HALF1(sinh) __IPU_HALF1(sqrt) __IPU_HALF1(tan) __IPU_HALF1(tanh)
__IPU_HALF1(trunc) __IPU_HALF2(atan2) __IPU_HALF2(copysign) __IPU_HALF2(fmax) __IPU_HALF2(fmin)
__IPU_HALF2(fmod) __IPU_HALF2(hypot) __IPU_HALF2(pow)
__IPU_HALF_FUNCTION(half, abs, (_Type __x), __builtin_fabsf(__x))
/* clang-format on */
}
#endif

#endif
#endif
