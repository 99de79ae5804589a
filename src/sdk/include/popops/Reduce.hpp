// Reductions, which remove the dimensions that are listed.
#pragma once

#include <poplar/Graph.hpp>
#include <popops/Operation.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/exceptions.hpp>

namespace popops {

struct ReduceParams {
    ReduceParams(Operation operation = Operation::ADD, bool updates = false)
        : op(operation), update(updates), useScale(false) {}
    ReduceParams(Operation operation, bool updates, poplar::Tensor factor)
        : op(operation), update(updates), useScale(true), scale(factor) {}
    ReduceParams(Operation, float, bool = false) = delete; // a number is not a flag

    Operation op;
    bool update; // the result is combined with what the output holds
    bool useScale;
    poplar::Tensor scale;
};

struct SingleReduceOp {
    SingleReduceOp(poplar::Tensor input, std::vector<std::size_t> dimensions, ReduceParams how,
                   poplar::StringRef name = {})
        : in(input), dims(dimensions), params(how), useOutType(false), debugName(name) {}
    SingleReduceOp(poplar::Tensor input, std::vector<std::size_t> dimensions, ReduceParams how,
                   poplar::Type type, poplar::StringRef name = {})
        : in(input), dims(dimensions), params(how), useOutType(true), outType(type),
          debugName(name) {}

    poplar::Tensor in;
    std::vector<std::size_t> dims;
    ReduceParams params;
    bool useOutType;
    poplar::Type outType;
    poplar::core::Text debugName;
};

poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Type &outType,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      poplar::program::Sequence &prog,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      poplar::program::Sequence &prog,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
void reduceWithOutput(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Tensor &out,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      poplar::program::Sequence &prog,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
// These add the work to the last of the compute sets, and make one if there is none.
poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Type &outType,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      std::vector<poplar::ComputeSet> &css,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      std::vector<poplar::ComputeSet> &css,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
void reduceWithOutput(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Tensor &out,
                      const std::vector<std::size_t> &dims, ReduceParams params,
                      std::vector<poplar::ComputeSet> &css,
                      const poplar::DebugContext &debugContext = {},
                      const poplar::OptionFlags &options = {});
// `outputs` is empty, and is then filled, or has a tensor for each reduction.
void reduceMany(poplar::Graph &graph, const std::vector<SingleReduceOp> &many,
                std::vector<poplar::Tensor> &outputs, poplar::program::Sequence &prog,
                const poplar::DebugContext &debugContext = {},
                const poplar::OptionFlags &options = {});

} // namespace popops
