#pragma once

#include <poplar/VertexIntrospector.hpp>

#include <functional>

namespace poplar {

struct VertexPerfEstimate {
    VertexPerfEstimate(std::uint64_t cycleCount = 0, std::uint64_t flopCount = 0)
        : cycles(cycleCount), flops(flopCount) {}
    std::uint64_t cycles, flops;
};

using PerfEstimateFunc =
    std::function<VertexPerfEstimate(const VertexIntrospector &, const Target &)>;

} // namespace poplar
