#pragma once

#include <poplar/Graph.hpp>

namespace popops {

// Takes 1 from element indices[i] of each row i. A label out of range makes its row NaN, unless it
// is masked.
void updateScalarInRows(poplar::Graph &graph, const poplar::Tensor &params,
                        const poplar::Tensor &indices, poplar::program::Sequence &prog,
                        const poplar::DebugContext &debugContext = {});

} // namespace popops
