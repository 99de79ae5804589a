#pragma once

#include <poplar/Graph.hpp>

namespace popnn {

// The operations are built in, so there is nothing to add.
inline void addCodelets(poplar::Graph &) {}

} // namespace popnn
