#pragma once

#include <poplar/OptionFlags.hpp>

namespace poplar {

// The engine's options that do not bear on compilation.
class RuntimeOptions : public OptionFlags {
  public:
    using OptionFlags::OptionFlags;
    RuntimeOptions() = default;
    RuntimeOptions(const OptionFlags &flags) : OptionFlags(flags) {}
};

} // namespace poplar
