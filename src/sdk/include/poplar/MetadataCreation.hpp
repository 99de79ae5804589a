// Scalars of the type QUARTER_METADATA, on tile 0.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &debugContext = {});
Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &debugContext = {});

} // namespace poplar
