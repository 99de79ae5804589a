// Activations. A softmax works along the last dimension, and is always the stable one.
#pragma once

#include <poplar/Graph.hpp>
#include <popnn/NonLinearityDef.hpp>

namespace popnn {

poplar::Tensor nonLinearity(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                            poplar::program::Sequence &prog,
                            const poplar::DebugContext &debugContext = {});
void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                         poplar::program::Sequence &prog,
                         const poplar::DebugContext &debugContext = {});
void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                         poplar::ComputeSet &cs, const poplar::DebugContext &debugContext = {});
// `scaling` receives the factor by which the result is too large.
poplar::Tensor nonLinearity(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                            float &scaling, poplar::program::Sequence &prog,
                            const poplar::DebugContext &debugContext = {});
void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                         float &scaling, poplar::program::Sequence &prog,
                         const poplar::DebugContext &debugContext = {});
void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, poplar::Tensor t,
                         float &scaling, poplar::ComputeSet &cs,
                         const poplar::DebugContext &debugContext = {});
// `act` is the input of a GELU, SWISH or HARD_SIGMOID, and the output of the others.
poplar::Tensor nonLinearityInputGradient(poplar::Graph &graph, NonLinearityType type,
                                         poplar::Tensor act, poplar::Tensor outGradient,
                                         poplar::program::Sequence &prog,
                                         const poplar::DebugContext &debugContext = {});
poplar::Tensor nonLinearityInputGradient(poplar::Graph &graph, NonLinearityType type,
                                         poplar::Tensor act, poplar::Tensor outGradient,
                                         poplar::ComputeSet &cs,
                                         const poplar::DebugContext &debugContext = {});

#define POPNN_FUNCTIONS(name, TYPE)                                                                \
    inline poplar::Tensor name(poplar::Graph &graph, poplar::Tensor t,                             \
                               poplar::program::Sequence &prog,                                    \
                               const poplar::DebugContext &debugContext = {}) {                    \
        return nonLinearity(graph, NonLinearityType::TYPE, t, prog, debugContext);                 \
    }                                                                                              \
    inline poplar::Tensor name(poplar::Graph &graph, poplar::Tensor t, float &scaling,             \
                               poplar::program::Sequence &prog,                                    \
                               const poplar::DebugContext &debugContext = {}) {                    \
        return nonLinearity(graph, NonLinearityType::TYPE, t, scaling, prog, debugContext);        \
    }                                                                                              \
    inline void name##InPlace(poplar::Graph &graph, poplar::Tensor t,                              \
                              poplar::program::Sequence &prog,                                     \
                              const poplar::DebugContext &debugContext = {}) {                     \
        nonLinearityInPlace(graph, NonLinearityType::TYPE, t, prog, debugContext);                 \
    }                                                                                              \
    inline void name##InPlace(poplar::Graph &graph, poplar::Tensor t, float &scaling,              \
                              poplar::program::Sequence &prog,                                     \
                              const poplar::DebugContext &debugContext = {}) {                     \
        nonLinearityInPlace(graph, NonLinearityType::TYPE, t, scaling, prog, debugContext);        \
    }

POPNN_FUNCTIONS(gelu, GELU)
POPNN_FUNCTIONS(geluErf, GELU_ERF)
POPNN_FUNCTIONS(relu, RELU)
POPNN_FUNCTIONS(scaledSoftmaxStable, SOFTMAX_SCALED)
POPNN_FUNCTIONS(sigmoid, SIGMOID)
POPNN_FUNCTIONS(softmax, SOFTMAX)
POPNN_FUNCTIONS(softmaxStable, SOFTMAX_STABLE)
POPNN_FUNCTIONS(swish, SWISH)
POPNN_FUNCTIONS(tanh, TANH)

#undef POPNN_FUNCTIONS

} // namespace popnn
