// A compiled graph. Its saved form is this SDK's own.
#pragma once

#include <iosfwd>
#include <memory>

namespace poplar {

namespace core {
struct Access;
struct Compiled;
} // namespace core

class Executable {
  public:
    Executable() = default;
    Executable(Executable &&) = default;
    Executable &operator=(Executable &&) = default;

    void serialize(std::ostream &out) const;
    static Executable deserialize(std::istream &in);
    static Executable deserialize(std::istream &&in) { return deserialize(in); }

  private:
    friend struct core::Access;
    std::shared_ptr<core::Compiled> compiled;
};

} // namespace poplar
