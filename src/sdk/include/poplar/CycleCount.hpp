// Readings of a tile's cycle counter. Each is two UNSIGNED_INT words, the low one first.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

// Puts a sync and a reading before and after what the sequence holds, and gives their difference.
Tensor cycleCount(Graph &graph, program::Sequence &program, unsigned tile, SyncType syncType,
                  const DebugContext &debugContext = {});
inline Tensor cycleCount(Graph &graph, program::Sequence &program, unsigned tile,
                         const DebugContext &debugContext = {}) {
    return cycleCount(graph, program, tile, SyncType::INTERNAL, debugContext);
}

// Appends a sync and a reading.
Tensor cycleStamp(Graph &graph, program::Sequence &program, unsigned tile, SyncType syncType,
                  const DebugContext &debugContext = {});
inline Tensor cycleStamp(Graph &graph, program::Sequence &program, unsigned tile,
                         const DebugContext &debugContext = {}) {
    return cycleStamp(graph, program, tile, SyncType::INTERNAL, debugContext);
}
std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &program,
                               const std::vector<unsigned> &tiles, SyncType syncType,
                               const DebugContext &debugContext = {});

} // namespace poplar
