#pragma once

#include <poplar/Graph.hpp>

namespace popops {

// Element indices[i] of each row i, 0 for a masked label, or NaN for one out of range.
poplar::Tensor selectScalarFromRows(poplar::Graph &graph, const poplar::Tensor &params,
                                    const poplar::Tensor &indices, poplar::program::Sequence &prog,
                                    const poplar::DebugContext &debugContext = {});

} // namespace popops
