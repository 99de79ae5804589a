/* Tells the optimiser how an address is aligned, so that it may use wider loads and stores. */
#ifndef IPUSIM_ALIGNMENT_HPP
#define IPUSIM_ALIGNMENT_HPP

/* Fields cost no calls even at -O0, and their code counts for the line that uses them. */
#define __IPUSIM_INLINE __attribute__((always_inline, nodebug)) inline

namespace poplar {
namespace detail {

template <unsigned Alignment, class T> __IPUSIM_INLINE T *assumeAligned(T *address) {
    if constexpr (Alignment > alignof(T))
        return (T *)__builtin_assume_aligned((const void *)address, Alignment);
    else
        return address;
}

} // namespace detail
} // namespace poplar

#endif
