// How a tensor's dimensions lie in memory.
#pragma once

#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>

namespace poputil {

// How many entries of the last dimension always lie side by side on one tile.
unsigned detectInnermostGrouping(const poplar::Graph &graph, const poplar::Tensor &tensor);

// Dimensions and their groupings, from the innermost in memory outwards.
using GroupingInfo = std::pair<unsigned, unsigned>;
std::vector<GroupingInfo> detectDimGroupings(const poplar::Graph &graph,
                                             const poplar::Tensor &tensor);

// A tensor, still without tiles, whose every block is contiguous. The second visits those blocks.
poplar::Tensor createPartitionableTensor(poplar::Graph &graph, const poplar::Type &type,
                                         const std::vector<std::size_t> &shape,
                                         const std::vector<std::size_t> &partitions,
                                         const poplar::DebugContext &debugContext = {});
void iterateTensorPartitions(
    const poplar::Tensor &tensor, const std::vector<std::size_t> &partitions,
    const std::function<void(const std::vector<std::size_t> &, const poplar::Tensor &)> &visit);

} // namespace poputil
