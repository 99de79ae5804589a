#pragma once

#include <string>

namespace poplar {

// All three are simulated Mk2 tiles here.
enum class TargetType { IPU, IPU_MODEL, CPU };

inline std::string toString(TargetType type) {
    const char *const names[] = {"IPU", "IPU_MODEL", "CPU"};
    return names[static_cast<int>(type)];
}

} // namespace poplar
