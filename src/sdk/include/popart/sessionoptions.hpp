#pragma once

#include <popart/names.hpp>

#include <map>

namespace popart {

enum class VirtualGraphMode { Off, Manual, Auto, ExecutionPhases };
enum class RecomputationType { None, Standard, NormOnly, Pipeline, RecomputeAll };
enum class PatternsLevel { NoPatterns, Minimal, Default, All };

// Rewrites of Graphcore's compiler, which leave results as they are.
struct Patterns {
    Patterns(PatternsLevel = PatternsLevel::Default) {}
};

struct SessionOptions {
    // A session refuses these.
    bool enableReplicatedGraphs = false, enableGradientAccumulation = false;
    bool enableStochasticRounding = false, enableFloatingPointChecks = false;
    std::int64_t replicatedGraphCount = 1, accumulationFactor = 1;

    // These only tune, and are ignored.
    bool enableOutlining = true, enablePipelining = false, enableEngineCaching = false;
    bool constantWeights = true, enablePrefetchDatastreams = true, rearrangeAnchorsOnHost = true;
    std::string cachePath, logDir, partialsTypeMatMuls;
    VirtualGraphMode virtualGraphMode = VirtualGraphMode::Off;
    RecomputationType autoRecomputation = RecomputationType::None;
    std::map<std::string, std::string> convolutionOptions, matmulOptions, reportOptions;

    // Only keys that begin with "opt." or "debug.instrument" are accepted, and ignored.
    std::map<std::string, std::string> engineOptions;
};

} // namespace popart
