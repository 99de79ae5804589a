// Setting tiles aside for input and output. Here every tile is as good for that as any other.
#pragma once

#include <poplar/Graph.hpp>

namespace gcl {

// 32, or half of an IPU that has fewer than 64 tiles.
unsigned getMinIoTiles(const poplar::Graph &graph);
std::vector<unsigned> perIPUTiles(const poplar::Graph &graph, unsigned offset, unsigned count,
                                  bool sorted = true, bool tilePairs = true);

} // namespace gcl
