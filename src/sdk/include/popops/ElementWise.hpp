// Element-wise operations. Operands share a type, and broadcast as NumPy's do.
#pragma once

#include <poplar/Graph.hpp>
#include <popops/Expr.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/exceptions.hpp>

namespace popops {

poplar::Tensor map(poplar::Graph &graph, const expr::Expr &expr,
                   const std::vector<poplar::Tensor> &ts, poplar::program::Sequence &prog,
                   const poplar::DebugContext &debugContext = {},
                   const poplar::OptionFlags &options = {});
void mapWithOutput(poplar::Graph &graph, const expr::Expr &expr,
                   const std::vector<poplar::Tensor> &ts, const poplar::Tensor &out,
                   poplar::program::Sequence &prog, const poplar::DebugContext &debugContext = {},
                   const poplar::OptionFlags &options = {});
// The result goes to the first tensor.
void mapInPlace(poplar::Graph &graph, const expr::Expr &expr, const std::vector<poplar::Tensor> &ts,
                poplar::program::Sequence &prog, const poplar::DebugContext &debugContext = {},
                const poplar::OptionFlags &options = {});
// All expressions see the tensors as they were before.
std::vector<poplar::Tensor> map(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                                const std::vector<poplar::Tensor> &ts,
                                poplar::program::Sequence &prog,
                                const poplar::DebugContext &debugContext = {},
                                const poplar::OptionFlags &options = {});
void mapWithOutput(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                   const std::vector<poplar::Tensor> &ts, const std::vector<poplar::Tensor> &outs,
                   poplar::program::Sequence &prog, const poplar::DebugContext &debugContext = {},
                   const poplar::OptionFlags &options = {});
void mapInPlace(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                const std::vector<poplar::Tensor> &ts, poplar::program::Sequence &prog,
                const poplar::DebugContext &debugContext = {},
                const poplar::OptionFlags &options = {});

#define POPOPS_LIST(...) __VA_ARGS__
#define POPOPS_LAST                                                                                \
    poplar::program::Sequence &prog,                                                               \
        const poplar::DebugContext &debugContext = {}, const poplar::OptionFlags &options = {}
// The three forms of an operation: with a new result, with a given one, and into the first operand.
#define POPOPS_NEW(head, name, parameters, expression, ...)                                        \
    head() poplar::Tensor name(poplar::Graph &graph, POPOPS_LIST parameters, POPOPS_LAST) {        \
        return map(graph, expression, {__VA_ARGS__}, prog, debugContext, options);                 \
    }                                                                                              \
    head() void name##WithOutput(poplar::Graph &graph, POPOPS_LIST parameters,                     \
                                 const poplar::Tensor &out, POPOPS_LAST) {                         \
        mapWithOutput(graph, expression, {__VA_ARGS__}, out, prog, debugContext, options);         \
    }
#define POPOPS_ALL(head, name, parameters, expression, ...)                                        \
    POPOPS_NEW(head, name, parameters, expression, __VA_ARGS__)                                    \
    head() void name##InPlace(poplar::Graph &graph, POPOPS_LIST parameters, POPOPS_LAST) {         \
        mapInPlace(graph, expression, {__VA_ARGS__}, prog, debugContext, options);                 \
    }
#define POPOPS_PLAIN() inline
#define POPOPS_NUMBER() template <class T, class = poplar::core::IfNumber<T>>

#define POPOPS_OF_ONE(name, OP)                                                                    \
    POPOPS_ALL(POPOPS_PLAIN, name, (const poplar::Tensor &a),                                      \
               expr::UnaryOp(expr::UnaryOpType::OP, expr::_1), a)
#define POPOPS_OF_TWO(name, OP)                                                                    \
    POPOPS_ALL(POPOPS_PLAIN, name, (const poplar::Tensor &a, const poplar::Tensor &b),             \
               expr::BinaryOp(expr::BinaryOpType::OP, expr::_1, expr::_2), a, b)                   \
    POPOPS_ALL(POPOPS_NUMBER, name, (const poplar::Tensor &a, T b),                                \
               expr::BinaryOp(expr::BinaryOpType::OP, expr::_1, expr::Const(b)), a)                \
    POPOPS_NEW(POPOPS_NUMBER, name, (T a, const poplar::Tensor &b),                                \
               expr::BinaryOp(expr::BinaryOpType::OP, expr::Const(a), expr::_1), b)
#define POPOPS_OF_THREE(name, OP)                                                                  \
    POPOPS_ALL(POPOPS_PLAIN, name,                                                                 \
               (const poplar::Tensor &a, const poplar::Tensor &b, const poplar::Tensor &c),        \
               expr::TernaryOp(expr::TernaryOpType::OP, expr::_1, expr::_2, expr::_3), a, b, c)

POPOPS_ALL(POPOPS_PLAIN, map, (expr::UnaryOpType op, const poplar::Tensor &a),
           expr::UnaryOp(op, expr::_1), a)
POPOPS_ALL(POPOPS_PLAIN, map,
           (expr::BinaryOpType op, const poplar::Tensor &a, const poplar::Tensor &b),
           expr::BinaryOp(op, expr::_1, expr::_2), a, b)
POPOPS_ALL(POPOPS_PLAIN, map,
           (expr::TernaryOpType op, const poplar::Tensor &a, const poplar::Tensor &b,
            const poplar::Tensor &c),
           expr::TernaryOp(op, expr::_1, expr::_2, expr::_3), a, b, c)

POPOPS_OF_ONE(abs, ABSOLUTE)
POPOPS_OF_ONE(asin, ASIN)
POPOPS_OF_ONE(bitwiseNot, BITWISE_NOT)
POPOPS_OF_ONE(cbrt, CBRT)
POPOPS_OF_ONE(ceil, CEIL)
POPOPS_OF_ONE(cos, COS)
POPOPS_OF_ONE(countLeadingZeros, COUNT_LEADING_ZEROS)
POPOPS_OF_ONE(erf, ERF)
POPOPS_OF_ONE(exp, EXPONENT)
POPOPS_OF_ONE(expm1, EXPONENT_MINUS_ONE)
POPOPS_OF_ONE(exp2, EXPONENT2)
POPOPS_OF_ONE(floor, FLOOR)
POPOPS_OF_ONE(geluErf, GELU_ERF)
POPOPS_OF_ONE(inv, INVERSE)
POPOPS_OF_ONE(isFinite, IS_FINITE)
POPOPS_OF_ONE(log, LOGARITHM)
POPOPS_OF_ONE(log1p, LOGARITHM_ONE_PLUS)
POPOPS_OF_ONE(logicalNot, LOGICAL_NOT)
POPOPS_OF_ONE(neg, NEGATE)
POPOPS_OF_ONE(nearbyint, NEARBY_INT)
POPOPS_OF_ONE(popcount, POPCOUNT)
POPOPS_OF_ONE(signum, SIGNUM)
POPOPS_OF_ONE(sin, SIN)
POPOPS_OF_ONE(tan, TAN)
POPOPS_OF_ONE(tanh, TANH)
POPOPS_OF_ONE(round, ROUND)
POPOPS_OF_ONE(sqrt, SQRT)
POPOPS_OF_ONE(square, SQUARE)
POPOPS_OF_ONE(sigmoid, SIGMOID)
POPOPS_OF_ONE(rsqrt, RSQRT)
POPOPS_OF_TWO(add, ADD)
POPOPS_OF_TWO(atan2, ATAN2)
POPOPS_OF_TWO(bitwiseAnd, BITWISE_AND)
POPOPS_OF_TWO(bitwiseOr, BITWISE_OR)
POPOPS_OF_TWO(bitwiseXor, BITWISE_XOR)
POPOPS_OF_TWO(bitwiseXnor, BITWISE_XNOR)
POPOPS_OF_TWO(div, DIVIDE)
POPOPS_OF_TWO(eq, EQUAL)
POPOPS_OF_TWO(gteq, GREATER_THAN_EQUAL)
POPOPS_OF_TWO(gt, GREATER_THAN)
POPOPS_OF_TWO(invStdDevToVariance, INV_STD_DEV_TO_VARIANCE)
POPOPS_OF_TWO(lteq, LESS_THAN_EQUAL)
POPOPS_OF_TWO(logicalAnd, LOGICAL_AND)
POPOPS_OF_TWO(logicalOr, LOGICAL_OR)
POPOPS_OF_TWO(lt, LESS_THAN)
POPOPS_OF_TWO(max, MAXIMUM)
POPOPS_OF_TWO(min, MINIMUM)
POPOPS_OF_TWO(mul, MULTIPLY)
POPOPS_OF_TWO(neq, NOT_EQUAL)
POPOPS_OF_TWO(pow, POWER)
POPOPS_OF_TWO(rem, REMAINDER)
POPOPS_OF_TWO(shiftLeft, SHIFT_LEFT)
POPOPS_OF_TWO(shiftRight, SHIFT_RIGHT)
POPOPS_OF_TWO(shiftRightSignExtend, SHIFT_RIGHT_SIGN_EXTEND)
POPOPS_OF_TWO(sub, SUBTRACT)
POPOPS_OF_TWO(varianceToInvStdDev, VARIANCE_TO_INV_STD_DEV)
POPOPS_OF_THREE(clamp, CLAMP)
POPOPS_OF_THREE(select, SELECT)

#undef POPOPS_LIST
#undef POPOPS_LAST
#undef POPOPS_NEW
#undef POPOPS_ALL
#undef POPOPS_PLAIN
#undef POPOPS_NUMBER
#undef POPOPS_OF_ONE
#undef POPOPS_OF_TWO
#undef POPOPS_OF_THREE

poplar::Tensor varianceToInvStdDev(poplar::Graph &graph, const poplar::Tensor &src,
                                   const poplar::Tensor &epsilon, poplar::program::Sequence &prog,
                                   poplar::Type dstType,
                                   const poplar::DebugContext &debugContext = {});
poplar::Tensor varianceToInvStdDev(poplar::Graph &graph, const poplar::Tensor &src, float epsilon,
                                   poplar::program::Sequence &prog,
                                   poplar::Type dstType = poplar::HALF,
                                   const poplar::DebugContext &debugContext = {});
poplar::Tensor invStdDevToVariance(poplar::Graph &graph, const poplar::Tensor &src,
                                   const poplar::Tensor &epsilon, poplar::program::Sequence &prog,
                                   poplar::Type dstType,
                                   const poplar::DebugContext &debugContext = {});
poplar::Tensor invStdDevToVariance(poplar::Graph &graph, const poplar::Tensor &src, float epsilon,
                                   poplar::program::Sequence &prog,
                                   poplar::Type dstType = poplar::FLOAT,
                                   const poplar::DebugContext &debugContext = {});

} // namespace popops
