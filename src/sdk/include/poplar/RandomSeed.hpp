// The state of each worker's generator, as UNSIGNED_INT of the shape {tiles, workers, 4}.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

Tensor getHwSeeds(Graph &graph, program::Sequence &program, const DebugContext &debugContext = {});
void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &program,
                const DebugContext &debugContext = {});

} // namespace poplar
