// Filling a tensor, or regions of it. The work is done on the tiles where the elements lie.
#pragma once

#include <poplar/Graph.hpp>
#include <popops/Expr.hpp>

namespace popops {

void fill(poplar::Graph &graph, const poplar::Tensor &t, poplar::program::Sequence &prog,
          const expr::Const &fillValue, const poplar::DebugContext &debugContext = {});
void fill(poplar::Graph &graph, const poplar::Tensor &t,
          const std::vector<poplar::Interval> &tileRegions, unsigned tile,
          poplar::ComputeSet fillCS, const expr::Const &fillValue);
void fill(poplar::Graph &graph, const poplar::Tensor &t, unsigned tile, poplar::ComputeSet fillCS,
          const expr::Const &fillValue);
void fill(poplar::Graph &graph, const poplar::Tensor &t,
          const std::vector<std::vector<poplar::Interval>> &mapping, poplar::ComputeSet fillCS,
          const expr::Const &fillValue);
// For calls that name the value's type.
template <class T>
void fill(poplar::Graph &graph, const poplar::Tensor &t, poplar::program::Sequence &prog,
          T fillValue, const poplar::DebugContext &debugContext = {}) {
    fill(graph, t, prog, expr::Const(fillValue), debugContext);
}

} // namespace popops
