#include "popops/support.hpp"

#include <ipusim/random.h>
#include <poprand/RandomGen.hpp>

namespace poprand {

using namespace popops::detail;

namespace {

ipusim_random_options optionsFor(ipusim_distribution distribution, const Tensor *seed,
                                 std::uint32_t modifier) {
    auto how = sized<ipusim_random_options>();
    how.distribution = distribution;
    how.seed = seed ? handleOf(*seed) : nullptr;
    how.modifier = modifier;
    return how;
}

Tensor draw(Graph &graph, const ipusim_random_options &how, const Tensor &reference,
            const Type &type, Sequence &prog, const DebugContext &debugContext) {
    return builtIn(graph, prog, debugContext, ipusim_op_random, handleOf(reference),
                   core::abiType(type), &how)
        .reinterpret(type);
}

} // namespace

void setSeed(Graph &graph, const Tensor &masterSeed, std::uint32_t seedModifier, Sequence &prog,
             const DebugContext &debugContext) {
    core::Operation operation(graph, prog, debugContext);
    checked(ipusim_op_set_seed, operation.steps(), handleOf(masterSeed), seedModifier,
            operation.name());
    operation.finish();
}

Tensor uniform(Graph &graph, const Tensor *seed, std::uint32_t seedModifier,
               const Tensor &reference, const Type &outType, double minVal, double maxVal,
               Sequence &prog, const DebugContext &debugContext) {
    ipusim_random_options how = optionsFor(IPUSIM_UNIFORM, seed, seedModifier);
    how.least = minVal;
    how.most = maxVal;
    return draw(graph, how, reference, outType, prog, debugContext);
}

Tensor logUniform(Graph &graph, const Tensor *seed, std::uint32_t seedModifier,
                  const Tensor &reference, const Type &outType, double minVal, double maxVal,
                  Sequence &prog, double, const DebugContext &debugContext) {
    require(minVal > 0 && maxVal >= minVal, "logUniform needs 0 < minVal <= maxVal");
    Tensor powers = uniform(graph, seed, seedModifier, reference, FLOAT, std::log(minVal),
                            std::log(maxVal), prog, debugContext);
    return compute(graph,
                   castName(outType) + "(clip(exp(a), " + literal(minVal, FLOAT) + ", " +
                       literal(maxVal, FLOAT) + "))",
                   {powers}, prog, debugContext);
}

Tensor bernoulli(Graph &graph, const Tensor *seed, std::uint32_t seedModifier,
                 const Tensor &reference, const Type &outType, double prob, Sequence &prog,
                 const DebugContext &debugContext) {
    ipusim_random_options how = optionsFor(IPUSIM_BERNOULLI, seed, seedModifier);
    how.probability = prob;
    return draw(graph, how, reference, outType, prog, debugContext);
}

Tensor normal(Graph &graph, const Tensor *seed, std::uint32_t seedModifier, const Tensor &reference,
              const Type &outType, double mean, double stdDev, Sequence &prog,
              const DebugContext &debugContext) {
    ipusim_random_options how = optionsFor(IPUSIM_NORMAL, seed, seedModifier);
    how.mean = mean;
    how.deviation = stdDev;
    return draw(graph, how, reference, outType, prog, debugContext);
}

Tensor truncatedNormal(Graph &graph, const Tensor *seed, std::uint32_t seedModifier,
                       const Tensor &reference, const Type &outType, double mean, double stdDev,
                       double alpha, Sequence &prog, const DebugContext &debugContext) {
    ipusim_random_options how = optionsFor(IPUSIM_TRUNCATED_NORMAL, seed, seedModifier);
    how.mean = mean;
    how.deviation = stdDev;
    how.bound = alpha;
    return draw(graph, how, reference, outType, prog, debugContext);
}

Tensor shapedDropout(Graph &graph, const Tensor *seed, std::uint32_t seedModifier,
                     const Tensor &input, const Tensor &reference, double keepProbability,
                     double scale, Sequence &prog, const DebugContext &debugContext) {
    Tensor kept = bernoulli(graph, seed, seedModifier, reference, input.elementType(),
                            keepProbability, prog, debugContext);
    return compute(graph, "select(b != 0, a * " + literal(scale, input.elementType()) + ", 0)",
                   {input, kept}, prog, debugContext);
}

Tensor dropout(Graph &graph, const Tensor *seed, std::uint32_t seedModifier, const Tensor &input,
               const Tensor &reference, double keepProbability, double scale, Sequence &prog,
               const DebugContext &debugContext) {
    require(input.shape() == reference.shape(), "dropout's input and reference differ in shape");
    return shapedDropout(graph, seed, seedModifier, input, reference, keepProbability, scale, prog,
                         debugContext);
}

Tensor dropout(Graph &graph, const Tensor *seed, std::uint32_t seedModifier, const Tensor &input,
               const Tensor &reference, double keepProbability, double scale, bool, Sequence &prog,
               const DebugContext &debugContext) {
    return dropout(graph, seed, seedModifier, input, reference, keepProbability, scale, prog,
                   debugContext);
}

} // namespace poprand
