/* Input, Output and InOut: the fields that the host connects to tensors. */
#ifndef IPUSIM_IN_OUT_TYPES_HPP
#define IPUSIM_IN_OUT_TYPES_HPP

#include <poplar/VectorListTypes.hpp>

namespace poplar {
namespace detail {

template <class T> class Element {
  public:
    using value_type = __remove_cv(T);

    __IPUSIM_INLINE T &operator*() const { return *__address; }
    __IPUSIM_INLINE T *operator->() const { return __address; }
    __IPUSIM_INLINE operator T &() const { return *__address; }

  private:
    T *__address;
};

template <class Bare, class T> struct Connection : Bare, MetadataOf<T> {
    using __Bare = Bare;
};

template <class T> using ReadOnly = const T;
template <class T> using Writable = T;

/* The base class of an Input<T>, Output<T> or InOut<T>. */
template <class T, template <class> class Access> struct Edge {
    using Type = Connection<Element<Access<T>>, T>;
};
template <class T, VectorLayout Layout, unsigned MinAlign, bool Interleaved,
          template <class> class Access>
struct Edge<Vector<T, Layout, MinAlign, Interleaved>, Access> {
    using Type = Connection<Elements<Access<T>, Layout, MinAlign>, T>;
};
template <class T, VectorListLayout Layout, unsigned MinAlign, bool Interleaved,
          template <class> class Access>
struct Edge<VectorList<T, Layout, MinAlign, Interleaved>, Access> {
    using Type = Connection<Rows<Access<T>, Layout, MinAlign>, T>;
};

} // namespace detail

template <class T> class Input : public detail::Edge<T, detail::ReadOnly>::Type {};
template <class T> class Output : public detail::Edge<T, detail::Writable>::Type {};
template <class T> class InOut : public detail::Edge<T, detail::Writable>::Type {};

} // namespace poplar

#endif
