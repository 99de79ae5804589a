// The built-in operations rearrange their operands for themselves, so these give the tensor back.
#pragma once

#include <poplar/Graph.hpp>

namespace popops {
namespace rearrange {

inline poplar::Tensor regroupIfBeneficial(poplar::Graph &, const poplar::Tensor &in,
                                          const poplar::Tensor &, poplar::program::Sequence &,
                                          const poplar::DebugContext & = {}) {
    return in;
}
inline poplar::Tensor regroupIfBeneficial(poplar::Graph &, const poplar::Tensor &in, std::size_t,
                                          poplar::program::Sequence &,
                                          const poplar::DebugContext & = {}) {
    return in;
}

} // namespace rearrange
} // namespace popops
