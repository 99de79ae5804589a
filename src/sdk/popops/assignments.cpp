// Casts, filling and scaled sums.
#include "popops/support.hpp"

#include <popops/Cast.hpp>
#include <popops/Fill.hpp>
#include <popops/ScaledAdd.hpp>
#include <popops/Zero.hpp>

namespace popops {

using namespace detail;

// ---- Casts ----

namespace {

// The metadata of a QUARTER tensor, which is the operand b, is known only at run time.
const std::string unpackMetadata =
    "m = int32(b); f = (m & 128) != 0; s = exp2(float32((m & 31) - (m & 32))); ";

Tensor fromQuarter(Graph &graph, const Tensor &src, Sequence &prog,
                   const DebugContext &debugContext) {
    auto other =
        core::create<ipusim_tensor>(ipusim_tensor_reinterpret, handleOf(src), IPUSIM_FP8_152);
    Tensor as143 = builtIn(graph, prog, debugContext, ipusim_op_cast, handleOf(src), IPUSIM_FLOAT);
    Tensor as152 = builtIn(graph, prog, debugContext, ipusim_op_cast, other.get(), IPUSIM_FLOAT);
    return compute(graph, unpackMetadata + "select(f, a, c) * s",
                   {as143, src.getMetadata().reshape({}), as152}, prog, debugContext);
}

void toQuarter(Graph &graph, const Tensor &src, const Tensor &dst, Sequence &prog,
               const DebugContext &debugContext) {
    Tensor metadata = dst.getMetadata().reshape({});
    Tensor scaled =
        compute(graph, unpackMetadata + "float32(a) / s", {src, metadata}, prog, debugContext);
    auto bitsOf = [&](ipusim_type format) {
        return builtIn(graph, prog, debugContext, ipusim_op_cast, handleOf(scaled), format)
            .reinterpret(UNSIGNED_CHAR);
    };
    assign(graph, dst.reinterpret(UNSIGNED_CHAR), unpackMetadata + "select(f, a, c)",
           {bitsOf(IPUSIM_FP8_143), metadata, bitsOf(IPUSIM_FP8_152)}, prog, debugContext);
}

} // namespace

void castWithOutput(Graph &graph, const Tensor &src, const Tensor &dst, Sequence &prog,
                    const DebugContext &debugContext) {
    require(src.numElements() == dst.numElements(),
            "a cast's source and destination differ in size");
    Tensor from = src.reshape(dst.shape());
    if (from.elementType() == QUARTER)
        from = fromQuarter(graph, from, prog, debugContext);
    if (dst.elementType() == QUARTER)
        toQuarter(graph, from, dst, prog, debugContext);
    else
        assign(graph, dst, "a", {from}, prog, debugContext);
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, Sequence &prog,
            const DebugContext &debugContext) {
    require(dstType != QUARTER, "a cast to QUARTER needs metadata");
    Tensor from = src.elementType() == QUARTER ? fromQuarter(graph, src, prog, debugContext) : src;
    return builtIn(graph, prog, debugContext, ipusim_op_cast, handleOf(from),
                   core::abiType(dstType))
        .reinterpret(dstType);
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, const Tensor &metadata,
            Sequence &prog, const DebugContext &debugContext) {
    if (dstType != QUARTER)
        return cast(graph, src, dstType, prog, debugContext);
    Tensor dst = graph.clone(dstType, metadata, src, debugContext);
    castWithOutput(graph, src, dst, prog, debugContext);
    return dst;
}

Program cast(Graph &graph, Tensor src, Tensor dst, const DebugContext &debugContext) {
    Sequence prog;
    castWithOutput(graph, src, dst, prog, debugContext);
    return prog;
}

void cast(Graph &graph, Tensor src, Tensor dst, ComputeSet cs) {
    castWithOutput(graph, src, dst, core::operationsOf(cs));
}

Tensor cast(Graph &graph, Tensor src, const Type &dstType, ComputeSet cs,
            const DebugContext &debugContext) {
    return cast(graph, src, dstType, core::operationsOf(cs), debugContext);
}

Tensor cast(Graph &graph, Tensor src, const Type &dstType, const Tensor &metadata, ComputeSet cs,
            const DebugContext &debugContext) {
    return cast(graph, src, dstType, metadata, core::operationsOf(cs), debugContext);
}

// ---- Filling ----

void fill(Graph &graph, const Tensor &t, Sequence &prog, const expr::Const &fillValue,
          const DebugContext &debugContext) {
    bool isQuarter = t.elementType() == QUARTER;
    if (isQuarter && fillValue.root().value != 0)
        return toQuarter(graph,
                         broadcastTo(scalar(graph, FLOAT, fillValue.root().value), t.shape()), t,
                         prog, debugContext);
    Tensor out = isQuarter ? t.reinterpret(UNSIGNED_CHAR) : t;
    if (out.containsAliases()) {
        out = out.flatten();
        auto regions =
            graph.getSortedContiguousRegions(out, {Interval(0, out.numElements())}, true);
        out = concat(out.slices(regions));
    }
    assign(graph, out, literal(fillValue.root().value, out.elementType()), {}, prog, debugContext);
}

void fill(Graph &graph, const Tensor &t, const std::vector<Interval> &tileRegions, unsigned,
          ComputeSet fillCS, const expr::Const &fillValue) {
    if (!tileRegions.empty())
        fill(graph, concat(t.flatten().slices(tileRegions)), core::operationsOf(fillCS), fillValue);
}

void fill(Graph &graph, const Tensor &t, unsigned, ComputeSet fillCS,
          const expr::Const &fillValue) {
    fill(graph, t, core::operationsOf(fillCS), fillValue);
}

void fill(Graph &graph, const Tensor &t, const std::vector<std::vector<Interval>> &mapping,
          ComputeSet fillCS, const expr::Const &fillValue) {
    fill(graph, t, poputil::flattenIntervals(mapping), 0, fillCS, fillValue);
}

void zero(Graph &graph, const Tensor &t, Sequence &prog, const DebugContext &debugContext) {
    fill(graph, t, prog, 0, debugContext);
}

void zero(Graph &graph, Tensor t, const std::vector<Interval> &tileRegions, unsigned tile,
          ComputeSet zeroCS) {
    fill(graph, t, tileRegions, tile, zeroCS, 0);
}

void zero(Graph &graph, const Tensor &t, unsigned tile, ComputeSet zeroCS) {
    fill(graph, t, tile, zeroCS, 0);
}

void zero(Graph &graph, const Tensor &t, const std::vector<std::vector<Interval>> &mapping,
          ComputeSet zeroCS) {
    fill(graph, t, mapping, zeroCS, 0);
}

// ---- Scaled sums ----

namespace {

// A scale, as text or as an operand.
struct Scale {
    Scale(float number) : value(number) {}
    Scale(const Tensor &given) : tensor(given.reshape({})) {}
    Tensor tensor;
    float value = 0;
};

// The formula has p and q for A and B, and x and y for their scales.
void scaledSum(Graph &graph, const char *formula, const Tensor &A, const Scale &scaleA,
               const Tensor &B, const Scale &scaleB, Sequence &prog,
               const DebugContext &debugContext, const OptionFlags &options) {
    checkOptions(options);
    Type type = A.elementType().isFloatingPoint() ? FLOAT : A.elementType();
    std::string cast = castName(type), text = "p = " + cast + "(a); q = " + cast + "(b); ";
    std::vector<Tensor> operands = {A, B};
    for (const Scale *scale : {&scaleA, &scaleB}) {
        text += scale == &scaleA ? "x = " : "y = ";
        if (scale->tensor.valid()) {
            text += cast + "(" + char('a' + operands.size()) + "); ";
            operands.push_back(scale->tensor);
        } else {
            text += literal(scale->value, type) + "; ";
        }
    }
    assign(graph, A, text + formula, operands, prog, debugContext);
}

const char *formulaOf(ScaledAddSpecialisation speciality) {
    return speciality == ScaledAddSpecialisation::DEFAULT ? "x * p + y * q" : "p - x * p + y * q";
}

} // namespace

void scaledAddTo(Graph &graph, Tensor A, Tensor B, float scaleB, Sequence &prog,
                 const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "p + y * q", A, 1, B, scaleB, prog, debugContext, options);
}

void scaledAddTo(Graph &graph, Tensor A, float scaleA, Tensor B, float scaleB, Sequence &prog,
                 const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "x * p + y * q", A, scaleA, B, scaleB, prog, debugContext, options);
}

void scaledSubtractFrom(Graph &graph, Tensor A, Tensor B, float scaleB, Sequence &prog,
                        const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "p - y * q", A, 1, B, scaleB, prog, debugContext, options);
}

void scaledSubtractFrom(Graph &graph, Tensor A, float scaleA, Tensor B, float scaleB,
                        Sequence &prog, const DebugContext &debugContext,
                        const OptionFlags &options) {
    scaledSum(graph, "x * p - y * q", A, scaleA, B, scaleB, prog, debugContext, options);
}

void scaledAddTo(Graph &graph, Tensor A, float scaleA, Tensor B, float scaleB, Sequence &prog,
                 ScaledAddSpecialisation speciality, const DebugContext &debugContext,
                 const OptionFlags &options) {
    scaledSum(graph, formulaOf(speciality), A, scaleA, B, scaleB, prog, debugContext, options);
}

void scaledAddTo(Graph &graph, Tensor A, Tensor B, Tensor scaleB, Sequence &prog,
                 const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "p + y * q", A, 1, B, scaleB, prog, debugContext, options);
}

void scaledAddTo(Graph &graph, Tensor A, Tensor scaleA, Tensor B, Tensor scaleB, Sequence &prog,
                 const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "x * p + y * q", A, scaleA, B, scaleB, prog, debugContext, options);
}

void scaledSubtractFrom(Graph &graph, Tensor A, Tensor B, Tensor scaleB, Sequence &prog,
                        const DebugContext &debugContext, const OptionFlags &options) {
    scaledSum(graph, "p - y * q", A, 1, B, scaleB, prog, debugContext, options);
}

void scaledSubtractFrom(Graph &graph, Tensor A, Tensor scaleA, Tensor B, Tensor scaleB,
                        Sequence &prog, const DebugContext &debugContext,
                        const OptionFlags &options) {
    scaledSum(graph, "x * p - y * q", A, scaleA, B, scaleB, prog, debugContext, options);
}

void scaledAddTo(Graph &graph, Tensor A, Tensor scaleA, Tensor B, Tensor scaleB, Sequence &prog,
                 ScaledAddSpecialisation speciality, const DebugContext &debugContext,
                 const OptionFlags &options) {
    scaledSum(graph, formulaOf(speciality), A, scaleA, B, scaleB, prog, debugContext, options);
}

} // namespace popops
