// Arrays that the host lends to a session.
#pragma once

#include <popart/tensorinfo.hpp>

namespace popart {

class IArray {
  public:
    virtual ~IArray() = default;
    virtual void *data() = 0;
    virtual DataType dataType() const = 0;
    virtual std::size_t rank() const = 0;
    virtual std::int64_t dim(std::size_t axis) const = 0;
    virtual std::size_t nelms() const = 0;
    virtual const Shape shape() const = 0;
};

template <class T> class NDArrayWrapper : public IArray {
  public:
    NDArrayWrapper(T *elements, const TensorInfo &description)
        : first(elements), info(description) {}
    NDArrayWrapper(T *elements, const Shape &sizes)
        : first(elements), info(getDataType<T>(), sizes) {}
    NDArrayWrapper(T *elements, std::initializer_list<std::int64_t> sizes)
        : NDArrayWrapper(elements, Shape(sizes)) {}

    T &operator[](std::int64_t index) const { return first[index]; }
    void *data() override { return first; }
    DataType dataType() const override { return info.dataType(); }
    std::size_t rank() const override { return info.shape().size(); }
    std::int64_t dim(std::size_t axis) const override { return info.shape().at(axis); }
    std::size_t nelms() const override { return static_cast<std::size_t>(info.nelms()); }
    const Shape shape() const override { return info.shape(); }

  private:
    T *first;
    TensorInfo info;
};

} // namespace popart
