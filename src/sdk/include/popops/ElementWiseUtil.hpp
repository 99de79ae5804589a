#pragma once

#include <poplar/Graph.hpp>

namespace popops {

// It is laid out like the first input that has no aliases or constants.
poplar::Tensor createOutputForElementWiseOp(poplar::Graph &graph,
                                            const std::vector<poplar::Tensor> &inputs,
                                            const poplar::Type &outputType,
                                            const poplar::DebugContext &debugContext = {});

} // namespace popops
