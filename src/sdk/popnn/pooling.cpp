#include "popops/support.hpp"

#include <ipusim/nn.h>
#include <ipusim/training.h>
#include <popnn/Pooling.hpp>

namespace popnn::pooling {

using namespace popops::detail;

namespace {

Shape imageShape(const PoolParams &params, Shape field) {
    field.insert(field.begin(), {params.batchSize, params.numChannels});
    return field;
}

// Appends the pooling of `in` to an operation, and gives its result.
core::Handle<ipusim_tensor> pooled(core::Operation &operation, const PoolParams &params,
                                   const Tensor &in) {
    require(in.shape() == imageShape(params, params.inputFieldShape),
            "the input " + in.shapeToString() + " does not fit the pooling's parameters");
    require(params.getNumFieldDims() <= IPUSIM_MAX_SPATIAL_AXES,
            "a pooling has at most three spatial dimensions");
    auto how = sized<ipusim_pool_options>();
    Tensor kept = in;
    for (unsigned dim = 0; dim < params.getNumFieldDims(); dim++) {
        int lower = params.inputTruncationOrPaddingLower.at(dim),
            upper = params.inputTruncationOrPaddingUpper.at(dim);
        kept = kept.slice(std::max(-lower, 0), in.dim(dim + 2) - std::max(-upper, 0), dim + 2);
        how.kernel[dim] = params.kernelShape.at(dim);
        how.axes[dim] = {params.stride.at(dim), 1, unsigned(std::max(lower, 0)),
                         unsigned(std::max(upper, 0))};
    }
    const ipusim_reduction reductions[] = {IPUSIM_REDUCE_MAX, IPUSIM_REDUCE_MEAN,
                                           IPUSIM_REDUCE_SUM};
    ipusim_tensor *result = nullptr;
    checked(ipusim_op_pool, operation.steps(), reductions[int(params.poolingType)], handleOf(kept),
            &how, operation.name(), &result);
    return core::Handle<ipusim_tensor>(result);
}

// One place of the kernel: the windows in which it is not padding, and the elements that it meets.
struct Tap {
    struct Span {
        std::size_t firstWindow, firstElement, count, stride;
    };

    Tensor ofOutput(Tensor t) const {
        for (unsigned dim = 0; dim < spans.size(); dim++)
            t = t.slice(spans[dim].firstWindow, spans[dim].firstWindow + spans[dim].count, dim + 2);
        return t;
    }
    Tensor ofInput(Tensor t) const {
        unsigned axis = 2;
        for (const Span &span : spans) {
            t = t.slice(span.firstElement, span.firstElement + (span.count - 1) * span.stride + 1,
                        axis)
                    .subSample(span.stride, axis);
            axis++;
        }
        return t;
    }

    std::vector<Span> spans;
};

std::vector<Tap> tapsOf(const PoolParams &params) {
    std::vector<Tap> taps(1);
    Shape windows = params.getOutputFieldShape();
    for (std::size_t dim = 0; dim < windows.size(); dim++) {
        std::ptrdiff_t lower = params.inputTruncationOrPaddingLower[dim];
        std::ptrdiff_t end =
            params.inputFieldShape[dim] + std::min(params.inputTruncationOrPaddingUpper[dim], 0);
        std::vector<Tap> longer;
        for (std::size_t place = 0; place < params.kernelShape[dim]; place++) {
            Tap::Span span = {0, 0, 0, params.stride[dim]};
            for (std::size_t window = 0; window < windows[dim]; window++) {
                std::ptrdiff_t element = window * span.stride + place - lower;
                if (element >= 0 && element < end && span.count++ == 0)
                    span = {window, std::size_t(element), 1, span.stride};
            }
            for (std::size_t i = 0; span.count && i < taps.size(); i++)
                longer.emplace_back(taps[i]).spans.push_back(span);
        }
        taps = longer;
    }
    return taps;
}

// Pools again, and goes back through those steps.
Tensor gradientAt(Graph &graph, const PoolParams &params, const Tensor &in,
                  const Tensor &pooledGradient, Sequence &prog, const DebugContext &debugContext,
                  const OptionFlags &options) {
    checkOptions(options);
    core::Operation operation(graph, prog, debugContext);
    ipusim_tensor *input = handleOf(in), *gradient = nullptr;
    checked(ipusim_op_gradients, operation.steps(), pooled(operation, params, in).get(),
            handleOf(pooledGradient), &input, 1, operation.name(), &gradient);
    return operation.finish(gradient);
}

} // namespace

Shape PoolParams::getOutputFieldShape() const {
    Shape shape;
    for (std::size_t dim = 0; dim < getNumFieldDims(); dim++) {
        std::ptrdiff_t room = inputFieldShape[dim] + inputTruncationOrPaddingLower.at(dim) +
                              inputTruncationOrPaddingUpper.at(dim) - kernelShape.at(dim);
        require(stride.at(dim), "a pooling's stride is 0");
        shape.push_back(room < 0 ? 0 : room / stride[dim] + 1);
    }
    return shape;
}

std::vector<std::size_t> getOutputFieldShape(const PoolParams &params) {
    return params.getOutputFieldShape();
}

Tensor pool(Graph &graph, const PoolParams &params, const Tensor &in, Sequence &prog,
            const DebugContext &debugContext, const OptionFlags &options) {
    checkOptions(options);
    core::Operation operation(graph, prog, debugContext);
    return operation.finish(pooled(operation, params, in).release());
}

Tensor poolInputGradient(Graph &graph, const PoolParams &params, const Tensor &in,
                         const Tensor &pooledActs, const Tensor &pooledGradient,
                         bool useScaledGradient, Sequence &prog, const DebugContext &debugContext,
                         const OptionFlags &options) {
    if (params.poolingType != PoolingType::MAX)
        return gradientAt(graph, params, in, pooledGradient, prog, debugContext, options);
    checkOptions(options);
    Tensor share = pooledGradient, gradient = graph.clone(in, debugContext);
    if (useScaledGradient) {
        Tensor ties = graph.clone(pooledActs, debugContext);
        assign(graph, ties, "0", {}, prog, debugContext);
        for (const Tap &tap : tapsOf(params))
            assign(graph, tap.ofOutput(ties), "select(b == c, a + 1, a)",
                   {tap.ofOutput(ties), tap.ofInput(in), tap.ofOutput(pooledActs)}, prog,
                   debugContext);
        share = compute(graph, "a / max(b, 1)", {pooledGradient, ties}, prog, debugContext);
    }
    assign(graph, gradient, "0", {}, prog, debugContext);
    for (const Tap &tap : tapsOf(params))
        assign(
            graph, tap.ofInput(gradient), "select(b == c, a + d, a)",
            {tap.ofInput(gradient), tap.ofInput(in), tap.ofOutput(pooledActs), tap.ofOutput(share)},
            prog, debugContext);
    return gradient;
}

Tensor poolInputGradient(Graph &graph, const PoolParams &params, unsigned,
                         const Tensor &pooledGradient, Sequence &prog,
                         const DebugContext &debugContext, const OptionFlags &options) {
    require(params.poolingType != PoolingType::MAX, "the gradient of MAX pooling needs the input");
    Tensor in = graph.addVariable(params.dType, imageShape(params, params.inputFieldShape),
                                  VariableMappingMethod::LINEAR, debugContext);
    assign(graph, in, "0", {}, prog, debugContext);
    return gradientAt(graph, params, in, pooledGradient, prog, debugContext, options);
}

} // namespace popnn::pooling
