// A half on the host. It computes as a float, and rounds to nearest even when it is stored.
#pragma once

#include <cstdint>
#include <type_traits>

namespace poplar {

class IeeeHalf {
  public:
    IeeeHalf() = default;
    template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
    IeeeHalf(T value) : bits(round(static_cast<double>(value))) {}
    static IeeeHalf fromBits(std::uint16_t pattern) {
        IeeeHalf result;
        result.bits = pattern;
        return result;
    }

    operator float() const;
    std::uint16_t bit16() const { return bits; }
    bool isNaN() const { return (bits & 0x7fff) > 0x7c00; }
    bool isInf() const { return (bits & 0x7fff) == 0x7c00; }
    bool isZero() const { return (bits & 0x7fff) == 0; }

    IeeeHalf &operator+=(float other) { return *this = float(*this) + other; }
    IeeeHalf &operator-=(float other) { return *this = float(*this) - other; }
    IeeeHalf &operator*=(float other) { return *this = float(*this) * other; }
    IeeeHalf &operator/=(float other) { return *this = float(*this) / other; }

  private:
    static std::uint16_t round(double value);

    std::uint16_t bits;
};

} // namespace poplar
