/* FP8 numbers, and their conversion in software, which gives the same results on every chip. */
#ifndef IPUSIM_QUARTER_FLOAT_HPP
#define IPUSIM_QUARTER_FLOAT_HPP

#include <ipudef.h>

/* Where the chip has FP8 instructions, ipudef.h has these. */
#if __IPU_ARCH_VERSION__ < 21
struct quarter {
    unsigned char value;
};

struct quarter_metadata {
    enum format { f152, f143 } fmt;
    signed char scale;
};
#endif

/* The format in bit 7, and a signed power of two in bits 5:0. */
using MetadataType = unsigned char;

namespace poplar {

using ::MetadataType;
using ::quarter;
using ::quarter_metadata;

inline quarter_metadata unpackMetadata(const MetadataType *packed) {
    return {quarter_metadata::format(*packed >> 7), (signed char)(((*packed & 63) ^ 32) - 32)};
}

inline MetadataType packMetadata(quarter_metadata metadata) {
    return MetadataType(metadata.fmt << 7 | (metadata.scale & 63));
}

namespace detail {

struct QuarterFormat {
    static constexpr unsigned sign = 0x80, notANumber = 0x80, greatest = 0x7f;

    explicit QuarterFormat(quarter_metadata metadata)
        : fractionBits(metadata.fmt == quarter_metadata::f143 ? 3 : 2),
          leastExponent(1 - (metadata.fmt == quarter_metadata::f143 ? 8 : 16) + metadata.scale) {}

    int fractionBits;
    int leastExponent; /* of a normal number, with the scale */
};

inline float powerOfTwo(int exponent) { return __builtin_bit_cast(float, (exponent + 127) << 23); }

} // namespace detail

inline float toFloat(quarter number, quarter_metadata metadata) {
    detail::QuarterFormat format(metadata);
    if (number.value == format.notANumber)
        return __builtin_nanf("");
    int magnitude = number.value & format.greatest, field = magnitude >> format.fractionBits;
    int steps = field ? field - 1 : 0;
    float value = float(magnitude - (steps << format.fractionBits)) *
                  detail::powerOfTwo(format.leastExponent + steps - format.fractionBits);
    return number.value & format.sign ? -value : value;
}

inline half toHalf(quarter number, quarter_metadata metadata) {
    return half(toFloat(number, metadata));
}

/* Rounds to nearest, with ties to even. What is too large becomes a NaN, or else saturates. */
inline quarter toQuarter(float number, quarter_metadata metadata, bool nanOnOverflow = true) {
    detail::QuarterFormat format(metadata);
    unsigned bits = __builtin_bit_cast(unsigned, number), field = bits >> 23 & 0xff;
    if (field == 0xff)
        return {format.notANumber};
    int steps = int(field) - 127 - format.leastExponent;
    int dropped = 23 - format.fractionBits + (steps < 0 ? -steps : 0);
    if (dropped > 24)
        return {0};
    unsigned significand = (bits & 0x7fffff) | 0x800000;
    significand += (1u << (dropped - 1)) - 1 + (significand >> dropped & 1);
    unsigned magnitude = (significand >> dropped) + (steps > 0 ? steps << format.fractionBits : 0);
    if (magnitude > format.greatest && nanOnOverflow)
        return {format.notANumber};
    if (magnitude > format.greatest)
        magnitude = format.greatest;
    return {(unsigned char)(magnitude ? magnitude | (bits >> 24 & format.sign) : 0)};
}

} // namespace poplar

#endif
