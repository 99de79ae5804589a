// Entry i counts the elements from levels[i - 1] up to, but without, levels[i].
#pragma once

#include <poplar/Graph.hpp>

namespace popops {

poplar::Tensor histogram(poplar::Graph &graph, const poplar::Tensor &input,
                         const poplar::Tensor &levels, bool absoluteOfInput,
                         poplar::program::Sequence &prog,
                         const poplar::DebugContext &debugContext = {},
                         const poplar::OptionFlags &options = {});
void histogram(poplar::Graph &graph, const poplar::Tensor &input, const poplar::Tensor &output,
               bool updateOutput, const poplar::Tensor &levels, bool absoluteOfInput,
               poplar::program::Sequence &prog, const poplar::DebugContext &debugContext = {},
               const poplar::OptionFlags &options = {});

} // namespace popops
