// Tensors for copies from and to the host. Any linear mapping serves for those here.
#pragma once

#include <poplar/Graph.hpp>

namespace popops {

struct IndicesAndTensor {
    poplar::Tensor indices, tensor;
};

poplar::Tensor createHostTransferableTensor(poplar::Graph &graph, const poplar::Type &type,
                                            const std::vector<std::size_t> &shape, bool isRead,
                                            const poplar::DebugContext &debugContext = {});
// There is an index for each row.
IndicesAndTensor createHostSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                           const std::vector<std::size_t> &shape, bool isRead,
                                           const poplar::DebugContext &debugContext = {});

} // namespace popops
