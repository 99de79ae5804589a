// What the libraries of operations share. It lives in libpopops.
#pragma once

#include "poplar/bridge.hpp"

#include <ipusim/indexing.h>
#include <poputil/TileMapping.hpp>
#include <poputil/Util.hpp>

namespace popops::detail {

using namespace poplar;
using core::handleOf;
using poputil::poplibs_error;
using program::Copy;
using program::Program;
using program::Sequence;
using Shape = std::vector<std::size_t>;

// Calls a function of the C ABI, whose complaints are PopLibs' here.
template <class Callee, class... Arguments> void checked(Callee callee, Arguments &&...arguments) {
    try {
        core::call(callee, std::forward<Arguments>(arguments)...);
    } catch (const poplar_error &error) {
        throw poplibs_error(error.what());
    }
}

// Appends a built-in operation that has one result. The arguments lie between program and name.
template <class Callee, class... Arguments>
Tensor builtIn(Graph &graph, Sequence &prog, const DebugContext &debugContext, Callee callee,
               Arguments... arguments) {
    core::Operation operation(graph, prog, debugContext);
    ipusim_tensor *result = nullptr;
    checked(callee, operation.steps(), arguments..., operation.name(), &result);
    return operation.finish(result);
}

template <class Options> Options sized() {
    Options options{};
    options.size = sizeof options;
    return options;
}

// Expressions in the language of ipusim_op_map.
Tensor compute(Graph &graph, StringRef text, ArrayRef<Tensor> operands, Sequence &prog,
               const DebugContext &debugContext);
// The value is cast to the type of `out`.
void assign(Graph &graph, const Tensor &out, StringRef text, ArrayRef<Tensor> operands,
            Sequence &prog, const DebugContext &debugContext);
StringRef castName(const Type &type);
core::Text literal(long double value, const Type &type);

// Gives the tensor itself if it has the type.
Tensor converted(Graph &graph, const Tensor &t, const Type &type, Sequence &prog,
                 const DebugContext &debugContext);
// Gives moved elements the exact type, and the metadata, of those that they came from.
Tensor retyped(const Tensor &result, const Tensor &like);
Tensor scalar(Graph &graph, const Type &type, long double value);
Tensor broadcastTo(Tensor t, const Shape &shape);
// 0, 1, 2 and so on, as a constant of unsigned integers.
Tensor counting(Graph &graph, std::size_t count);
Tensor reduced(Graph &graph, ipusim_reduction reduction, const Tensor &t, const Shape &dims,
               Sequence &prog, const DebugContext &debugContext);

inline const char *nameOf(const DebugContext &debugContext) {
    return debugContext.path().empty() ? nullptr : debugContext.path().c_str();
}

void require(bool holds, StringRef complaint);
// Throws invalid_option for a key that is neither `understood` nor only tunes.
void checkOptions(const OptionFlags &options, ArrayRef<StringRef> understood = {});
// Whether the option has the value `yes`. It may have no other than `no`.
bool chosen(const OptionFlags &options, StringRef key, bool otherwise = false,
            StringRef yes = "true", StringRef no = "false");

} // namespace popops::detail
