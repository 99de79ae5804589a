// The floating-point settings of all the graph's tiles.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

struct FloatingPointBehaviour {
    FloatingPointBehaviour() = default;
    FloatingPointBehaviour(bool invalid, bool divideByZero, bool overflow, bool stochasticRounding,
                           bool nanOnOverflow)
        : inv(invalid), div0(divideByZero), oflo(overflow), esr(stochasticRounding),
          nanoo(nanOnOverflow) {}
    FloatingPointBehaviour operator!() const { return {!inv, !div0, !oflo, !esr, !nanoo}; }

    bool inv = true, div0 = true, oflo = true; // whether each raises an exception
    bool esr = true, nanoo = true;
};

void setFloatingPointBehaviour(Graph &graph, program::Sequence &program,
                               const FloatingPointBehaviour &behaviour,
                               const DebugContext &debugContext = {});
// Restores what getAndModifyFloatingPointBehaviour gave.
void setFloatingPointBehaviour(Graph &graph, program::Sequence &program, const Tensor &behaviour,
                               const DebugContext &debugContext = {});
Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &program,
                                          const FloatingPointBehaviour &clear,
                                          const FloatingPointBehaviour &set,
                                          const DebugContext &debugContext = {});
Tensor getFloatingPointBehaviour(Graph &graph, program::Sequence &program,
                                 const DebugContext &debugContext = {});
void setStochasticRounding(Graph &graph, program::Sequence &program, bool enable,
                           const DebugContext &debugContext = {});

} // namespace poplar
