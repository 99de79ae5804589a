// Debug information for operations. Only the path is kept; the arguments would feed Graphcore's
// tools.
#pragma once

#include <poplar/Graph.hpp>

namespace poputil {

template <class T> poplar::ProfileValue toProfileValue(const T &) { return {}; }

struct ArgType {
    ArgType(const std::string &, const poplar::ProfileValue &) {}
};

class OpDebugInfo : public poplar::DebugInfo {
  public:
    OpDebugInfo(const poplar::DebugContext &debugContext, poplar::StringRef)
        : DebugInfo(debugContext, "poplibs") {}
    void add(poplar::StringRef, const std::vector<ArgType> &) {}
    void add(poplar::StringRef, const poplar::ProfileValue &) {}
};

class PoplibsOpDebugInfo : public OpDebugInfo {
  public:
    PoplibsOpDebugInfo(const poplar::DebugContext &debugContext, const std::vector<ArgType> & = {},
                       poplar::StringRef api = {})
        : OpDebugInfo(debugContext, api) {}
    void addOutputs(const std::vector<ArgType> &) {}
    void addOutput(const poplar::Tensor &) {}
};

template <class... Arguments> std::vector<ArgType> dropArguments(const Arguments &...) {
    return {};
}

} // namespace poputil

#define DI_ARGS(...) poputil::dropArguments(__VA_ARGS__)
