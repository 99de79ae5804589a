#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace popart {

using TensorId = std::string;
using Shape = std::vector<std::int64_t>;

} // namespace popart
