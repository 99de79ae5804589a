#pragma once

#include <poplar/Graph.hpp>

namespace popops {

// The operations are built in, so there is nothing to add.
inline void addCodelets(poplar::Graph &) {}

} // namespace popops
