// Halves on the host, as their bits. The rest of popfloat is not supported.
#pragma once

#include <poplar/IeeeHalf.hpp>

#include <cmath>

namespace popfloat {
namespace experimental {

// What is too large becomes the greatest half of its sign, or with `enNanoo` a NaN.
inline std::uint16_t singleToHalf(float value, bool enNanoo = false) {
    poplar::IeeeHalf rounded(value);
    if (!rounded.isInf() || std::isinf(value))
        return rounded.bit16();
    return poplar::IeeeHalf(enNanoo ? NAN : std::copysign(65504.0F, value)).bit16();
}

inline float halfToSingle(std::uint16_t bits) { return poplar::IeeeHalf::fromBits(bits); }

} // namespace experimental
} // namespace popfloat
