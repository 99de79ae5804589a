// How the SDK's libraries reach the C ABI behind Poplar's classes:
//
//     core::Operation operation(graph, sequence, debugContext);
//     ipusim_tensor *sum = nullptr;
//     core::call(ipusim_op_binary, operation.steps(), IPUSIM_OP_ADD, core::handleOf(a),
//                core::handleOf(b), operation.name(), &sum);
//     return operation.finish(sum, a.elementType());
#pragma once

#include <ipusim/control.h>
#include <ipusim/pod.h>
#include <ipusim/regions.h>
#include <poplar/Graph.hpp>

namespace poplar::core {

struct Release {
    void operator()(void *handle) const { ipusim_release(handle); }
};
template <class T> using Handle = std::unique_ptr<T, Release>;

// Throws the error as the Poplar exception that stands for it, and releases it.
[[noreturn]] void raise(ipusim_error *error);

// Calls a function of the C ABI, adding its last argument.
template <class Callee, class... Arguments> void call(Callee callee, Arguments &&...arguments) {
    ipusim_error *error = nullptr;
    if (callee(std::forward<Arguments>(arguments)..., &error) != IPUSIM_OK)
        raise(error);
}

// The same for one whose argument before that receives a handle.
template <class T, class Callee, class... Arguments>
Handle<T> create(Callee callee, Arguments &&...arguments) {
    T *result = nullptr;
    call(callee, std::forward<Arguments>(arguments)..., &result);
    return Handle<T>(result);
}

// QUARTER is held as IPUSIM_FP8_143, whatever its metadata says.
ipusim_type abiType(const Type &type);
Type poplarType(ipusim_type type);

// These are lent for as long as their argument lives. A tensor's has its shape, or is flat if that
// has more than IPUSIM_MAX_RANK dimensions, and belongs to the whole graph even if a virtual one
// made it.
ipusim_tensor *handleOf(const Tensor &tensor);
ipusim_graph *handleOf(const Graph &graph);
ipusim_device *handleOf(const Device &device);

// Takes over a tensor of the graph. Without a type, it gets the usual one for its ipusim_type.
Tensor adopt(const Graph &graph, ipusim_tensor *tensor, Type type = {});
Tensor withMetadata(const Tensor &tensor, const Tensor &metadata);

// Built-in operations cannot join a compute set. Those in this list run after its vertices.
program::Sequence &operationsOf(const ComputeSet &set);

// Steps on a graph's own tiles, which `finish` appends to a Sequence.
class Operation {
  public:
    Operation(Graph &graph, program::Sequence &sequence, const DebugContext &debugContext = {});

    ipusim_program *steps() const { return program.get(); }
    // The debug name, or null.
    const char *name() const { return path.empty() ? nullptr : path.c_str(); }
    void finish();
    // The same, and adopts the result.
    Tensor finish(ipusim_tensor *result, Type type = {});

  private:
    Graph &graph;
    program::Sequence &sequence;
    Text path;
    std::shared_ptr<ipusim_program> program;
};

} // namespace poplar::core
