// The k largest or smallest along the last dimension. Equal keys always keep their order.
#pragma once

#include <poplar/Graph.hpp>
#include <popops/SortOrder.hpp>

namespace popops {

struct TopKParams {
    TopKParams(unsigned count, bool takesLargest, SortOrder order, bool stable = false) noexcept
        : k(count), largest(takesLargest), sortOrder(order), stableSort(stable) {}

    unsigned k;
    bool largest;
    SortOrder sortOrder;
    bool stableSort;
};

poplar::Tensor createTopKInput(poplar::Graph &graph, const poplar::Type &type,
                               const std::vector<std::size_t> &shape, const TopKParams &params,
                               const poplar::DebugContext &debugContext = {});
std::pair<poplar::Tensor, poplar::Tensor>
topKKeyValue(poplar::Graph &graph, poplar::program::Sequence &prog, const poplar::Tensor &keys,
             const poplar::Tensor &values, const TopKParams &params,
             const poplar::DebugContext &debugContext = {});
std::pair<poplar::Tensor, poplar::Tensor>
topKWithPermutation(poplar::Graph &graph, poplar::program::Sequence &prog, const poplar::Tensor &t,
                    const TopKParams &params, const poplar::DebugContext &debugContext = {});
poplar::Tensor topK(poplar::Graph &graph, poplar::program::Sequence &prog, const poplar::Tensor &t,
                    const TopKParams &params, const poplar::DebugContext &debugContext = {});

} // namespace popops
