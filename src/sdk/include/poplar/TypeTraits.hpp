// Describes the host's numbers to the library, which converts them to a tensor's or a field's type.
#pragma once

#include <poplar/IeeeHalf.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace poplar {

struct TypeTraits {
    std::size_t size, align;
    bool isIntegral, isFloat, isSigned;

    template <class T> static constexpr bool isSimpleType() {
        return std::is_arithmetic<T>::value || std::is_enum<T>::value || isHalf<T>();
    }
    template <class T> static TypeTraits make() {
        static_assert(isSimpleType<T>(), "only numbers and enumerators can be sent to a device");
        return {sizeof(T), alignof(T), std::is_integral<T>::value || std::is_enum<T>::value,
                std::is_floating_point<T>::value || isHalf<T>(),
                hasSign<T>(std::is_enum<T>()) || isHalf<T>()};
    }

  private:
    template <class T> static constexpr bool isHalf() {
        return std::is_same<typename std::remove_cv<T>::type, IeeeHalf>::value;
    }
    template <class T> static constexpr bool hasSign(std::false_type) {
        return std::is_signed<T>::value;
    }
    template <class T> static constexpr bool hasSign(std::true_type) {
        return std::is_signed<typename std::underlying_type<T>::type>::value;
    }
};

namespace core {

template <class T> using IfNumber = typename std::enable_if<TypeTraits::isSimpleType<T>()>::type;

// Numbers that a caller lends for one call.
struct Values {
    static constexpr std::size_t asManyAsNeeded = ~std::size_t(0);

    template <class T>
    Values(const T *first, std::size_t size)
        : data(first), count(size), traits(TypeTraits::make<T>()) {}
    Values(const void *first, std::size_t size, const TypeTraits &type)
        : data(first), count(size), traits(type) {}

    const void *data;
    std::size_t count;
    TypeTraits traits;
    std::shared_ptr<void> copy; // of what does not lie in an array
};

template <class T, class = IfNumber<T>> Values valuesOf(const T *first) {
    return {first, Values::asManyAsNeeded};
}
template <class Container>
auto valuesOf(const Container &all) -> decltype(Values(all.data(), all.size())) {
    return {all.data(), all.size()};
}
Values valuesOf(const std::vector<bool> &all);

template <class T> using IfValues = decltype(valuesOf(std::declval<const T &>()));

} // namespace core
} // namespace poplar
