#pragma once

#include <poplar/Graph.hpp>

namespace poplin {

// A constant on tile 0, with both ends.
inline poplar::Tensor linspace(poplar::Graph &graph, const poplar::Type &type, float left,
                               float right, std::size_t count,
                               const poplar::DebugContext &debugContext = {}) {
    std::vector<float> values(count, left);
    for (std::size_t i = 1; i < count; i++)
        values[i] = float(left + (double(right) - left) * double(i) / double(count - 1));
    poplar::Tensor constant = graph.addConstant(type, {count}, values, debugContext);
    graph.setTileMapping(constant, 0);
    return constant;
}

// Two views, with a row for each element of y and a column for each of x.
inline std::vector<poplar::Tensor> meshgrid2d(poplar::Graph &, poplar::Tensor x, poplar::Tensor y) {
    return {x.expand({0}).broadcast(unsigned(y.dim(0)), 0),
            y.expand({1}).broadcast(unsigned(x.dim(0)), 1)};
}

} // namespace poplin
