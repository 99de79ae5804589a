/* VectorList, the field that refers to rows of any lengths with one word for each. */
#ifndef IPUSIM_VECTOR_LIST_TYPES_HPP
#define IPUSIM_VECTOR_LIST_TYPES_HPP

#include <poplar/VectorTypes.hpp>

namespace poplar {
namespace detail {

constexpr unsigned lowBits(Word word, unsigned count) {
    return unsigned(word) & ((1u << count) - 1);
}

template <VectorListLayout Layout, unsigned Alignment> struct RowTable {
    static constexpr unsigned addressBits = 24;
    static constexpr unsigned distanceShift = __builtin_ctz(Alignment);
    static constexpr unsigned distanceBits = 21 - distanceShift;

    __IPUSIM_INLINE char *base() const { return (char *)lowBits(first, addressBits); }
    __IPUSIM_INLINE const Word *entries() const { return (const Word *)lowBits(second, addressBits); }
    __IPUSIM_INLINE unsigned count() const {
        return unsigned(first) >> addressBits << 8 | unsigned(second) >> addressBits;
    }
    Word first, second;
};

template <unsigned Alignment> struct RowTable<VectorListLayout::DELTAN, Alignment> {
    static constexpr unsigned distanceShift = 0, distanceBits = 18;

    __IPUSIM_INLINE char *base() const { return (char *)lowBits(first, shortAddressBits); }
    __IPUSIM_INLINE const Word *entries() const { return table.first(); }
    __IPUSIM_INLINE unsigned count() const { return unsigned(first) >> shortAddressBits; }
    Word first;
    Address<const Word, VectorLayout::SCALED_PTR32> table;
};

template <class T, unsigned Alignment> class Row {
  public:
    using value_type = __remove_cv(T);
    using iterator = T *;
    using const_iterator = const T *;

    __IPUSIM_INLINE Row(T *first, unsigned count) : first(first), count(count) {}
    __IPUSIM_INLINE T *data() const { return assumeAligned<Alignment>(first); }
    __IPUSIM_INLINE T &operator[](size_t index) const { return data()[index]; }
    __IPUSIM_INLINE size_t size() const { return count; }
    __IPUSIM_INLINE bool empty() const { return count == 0; }
    __IPUSIM_INLINE T *begin() const { return data(); }
    __IPUSIM_INLINE T *end() const { return data() + count; }

  private:
    T *first;
    unsigned count;
};

template <class T, VectorListLayout Layout, unsigned MinAlign> class Rows {
    static constexpr unsigned alignment = MinAlign > alignof(T) ? MinAlign : alignof(T);
    using Table = RowTable<Layout, alignment>;

  public:
    using value_type = Row<T, alignment>;

    struct iterator {
        __IPUSIM_INLINE value_type operator*() const { return (*rows)[index]; }
        __IPUSIM_INLINE iterator &operator++() {
            index++;
            return *this;
        }
        __IPUSIM_INLINE iterator operator++(int) { return {rows, index++}; }
        __IPUSIM_INLINE bool operator==(iterator other) const { return index == other.index; }
        __IPUSIM_INLINE bool operator!=(iterator other) const { return index != other.index; }

        const Rows *rows;
        size_t index;
    };
    using const_iterator = iterator;

    __IPUSIM_INLINE value_type operator[](size_t index) const {
        Word entry = __table.entries()[index];
        unsigned distance = lowBits(entry, Table::distanceBits) << Table::distanceShift;
        return {(T *)(__table.base() + distance), unsigned(entry) >> Table::distanceBits};
    }
    __IPUSIM_INLINE size_t size() const { return __table.count(); }
    __IPUSIM_INLINE bool empty() const { return size() == 0; }
    __IPUSIM_INLINE iterator begin() const { return {this, 0}; }
    __IPUSIM_INLINE iterator end() const { return {this, size()}; }
    __IPUSIM_INLINE const Rows &operator*() const { return *this; }
    __IPUSIM_INLINE const Rows *operator->() const { return this; }

  private:
    Table __table;
};

} // namespace detail

template <class T, VectorListLayout Layout, unsigned MinAlign = alignof(T), bool Interleaved = false>
class VectorList : public detail::Rows<T, Layout, MinAlign> {};

} // namespace poplar

#endif
