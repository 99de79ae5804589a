// Element-wise expressions for map(). They are values, and a subclass only chooses how one is made.
#pragma once

#include <poplar/Tensor.hpp>
#include <popops/ExprOp.hpp>

namespace popops {
namespace expr {

class Expr {
  public:
    enum class Kind { Constant, Operand, Conversion, Unary, Binary, Ternary };
    struct Node {
        Kind kind;
        unsigned number;   // of the operand or the operator
        poplar::Type type; // of a constant or a conversion
        long double value;
        std::vector<std::shared_ptr<const Node>> arguments;
    };

    std::unique_ptr<Expr> clone() const { return std::unique_ptr<Expr>(new Expr(*this)); }
    const Node &root() const { return *node; }

    Expr(const Expr &) = default;
    Expr &operator=(const Expr &) = default;
    virtual ~Expr() = default;

  protected:
    Expr(Kind kind, unsigned number, std::initializer_list<const Expr *> arguments,
         poplar::Type type = {}, long double value = 0);
    static poplar::Type typeOf(const poplar::TypeTraits &traits);

  private:
    std::shared_ptr<const Node> node;
};

struct Any : Expr {
    Any(const Expr &other) : Expr(other) {}
};

// It takes the type of the operand beside it, if there is one.
class Const : public Expr {
  public:
    template <class T, class = poplar::core::IfNumber<T>>
    Const(T value)
        : Const(static_cast<long double>(value), std::is_same<T, bool>::value
                                                     ? poplar::BOOL
                                                     : typeOf(poplar::TypeTraits::make<T>())) {}
    const poplar::Type &getType() const { return root().type; }
    double getDataAsDouble() const { return static_cast<double>(root().value); }

  protected:
    Const(long double value, poplar::Type type) : Expr(Kind::Constant, 0, {}, type, value) {}
};

struct ConstHalf : Const {
    ConstHalf(float value) : Const(static_cast<long double>(value), poplar::HALF) {}
};
inline ConstHalf operator""_half(long double value) { return static_cast<float>(value); }

// Counts from 1.
struct PlaceHolder : Expr {
    PlaceHolder(unsigned index) : Expr(Kind::Operand, index, {}) {}
    unsigned getIndex() const { return root().number; }
};
const PlaceHolder _1{1}, _2{2}, _3{3}, _4{4}, _5{5}, _6{6}, _7{7}, _8{8}, _9{9}, _10{10}, _11{11},
    _12{12}, _13{13}, _14{14}, _15{15}, _16{16}, _17{17}, _18{18}, _19{19}, _20{20};

struct Cast : Expr {
    Cast(const Expr &a, poplar::Type type) : Expr(Kind::Conversion, 0, {&a}, type) {}
};
struct UnaryOp : Expr {
    UnaryOp(UnaryOpType op, const Expr &a) : Expr(Kind::Unary, unsigned(op), {&a}) {}
};
struct BinaryOp : Expr {
    BinaryOp(BinaryOpType op, const Expr &a, const Expr &b)
        : Expr(Kind::Binary, unsigned(op), {&a, &b}) {}
};
struct TernaryOp : Expr {
    TernaryOp(TernaryOpType op, const Expr &a, const Expr &b, const Expr &c)
        : Expr(Kind::Ternary, unsigned(op), {&a, &b, &c}) {}
};

struct Select : TernaryOp {
    Select(const Expr &ifTrue, const Expr &ifFalse, const Expr &condition)
        : TernaryOp(TernaryOpType::SELECT, ifTrue, ifFalse, condition) {}
};
struct Clamp : TernaryOp {
    Clamp(const Expr &a, const Expr &least, const Expr &most)
        : TernaryOp(TernaryOpType::CLAMP, a, least, most) {}
};

#define POPOPS_CLASS_OF_ONE(Name, OP)                                                              \
    struct Name : UnaryOp {                                                                        \
        Name(const Expr &a) : UnaryOp(UnaryOpType::OP, a) {}                                       \
    };
#define POPOPS_CLASS_OF_TWO(Name, OP)                                                              \
    struct Name : BinaryOp {                                                                       \
        Name(const Expr &a, const Expr &b) : BinaryOp(BinaryOpType::OP, a, b) {}                   \
    };
#define POPOPS_PREFIX(Name, OP, sign)                                                              \
    POPOPS_CLASS_OF_ONE(Name, OP) inline Name operator sign(const Expr &a) { return Name(a); }
#define POPOPS_INFIX(Name, OP, sign)                                                               \
    POPOPS_CLASS_OF_TWO(Name, OP) inline Name operator sign(const Expr &a, const Expr &b) {        \
        return {a, b};                                                                             \
    }                                                                                              \
    template <class T, class = poplar::core::IfNumber<T>> Name operator sign(const Expr &a, T b) { \
        return {a, Const(b)};                                                                      \
    }                                                                                              \
    template <class T, class = poplar::core::IfNumber<T>> Name operator sign(T a, const Expr &b) { \
        return {Const(a), b};                                                                      \
    }

POPOPS_CLASS_OF_ONE(Abs, ABSOLUTE)
POPOPS_CLASS_OF_ONE(Asin, ASIN)
POPOPS_PREFIX(BitwiseNot, BITWISE_NOT, ~)
POPOPS_CLASS_OF_ONE(Cbrt, CBRT)
POPOPS_CLASS_OF_ONE(Ceil, CEIL)
POPOPS_CLASS_OF_ONE(Cos, COS)
POPOPS_CLASS_OF_ONE(Erf, ERF)
POPOPS_CLASS_OF_ONE(Exp, EXPONENT)
POPOPS_CLASS_OF_ONE(Expm1, EXPONENT_MINUS_ONE)
POPOPS_CLASS_OF_ONE(Exp2, EXPONENT2)
POPOPS_CLASS_OF_ONE(Floor, FLOOR)
POPOPS_CLASS_OF_ONE(GeluErf, GELU_ERF)
POPOPS_CLASS_OF_ONE(Inv, INVERSE)
POPOPS_CLASS_OF_ONE(IsFinite, IS_FINITE)
POPOPS_CLASS_OF_ONE(IsInf, IS_INF)
POPOPS_CLASS_OF_ONE(IsNaN, IS_NAN)
POPOPS_CLASS_OF_ONE(Log, LOGARITHM)
POPOPS_CLASS_OF_ONE(Log1p, LOGARITHM_ONE_PLUS)
POPOPS_PREFIX(Not, LOGICAL_NOT, !)
POPOPS_PREFIX(Neg, NEGATE, -)
POPOPS_CLASS_OF_ONE(NearbyInt, NEARBY_INT)
POPOPS_CLASS_OF_ONE(Signum, SIGNUM)
POPOPS_CLASS_OF_ONE(Sin, SIN)
POPOPS_CLASS_OF_ONE(Tan, TAN)
POPOPS_CLASS_OF_ONE(Tanh, TANH)
POPOPS_CLASS_OF_ONE(Round, ROUND)
POPOPS_CLASS_OF_ONE(Sqrt, SQRT)
POPOPS_CLASS_OF_ONE(Square, SQUARE)
POPOPS_CLASS_OF_ONE(Sigmoid, SIGMOID)
POPOPS_CLASS_OF_ONE(Rsqrt, RSQRT)
POPOPS_CLASS_OF_ONE(Trunc, TRUNC)
POPOPS_INFIX(Add, ADD, +)
POPOPS_CLASS_OF_TWO(Atan2, ATAN2)
POPOPS_INFIX(BitwiseAnd, BITWISE_AND, &)
POPOPS_INFIX(BitwiseOr, BITWISE_OR, |)
POPOPS_INFIX(BitwiseXor, BITWISE_XOR, ^)
POPOPS_CLASS_OF_TWO(BitwiseXnor, BITWISE_XNOR)
POPOPS_INFIX(Divide, DIVIDE, /)
POPOPS_INFIX(Equal, EQUAL, ==)
POPOPS_INFIX(Gte, GREATER_THAN_EQUAL, >=)
POPOPS_INFIX(Gt, GREATER_THAN, >)
POPOPS_CLASS_OF_TWO(InvStdDevToVariance, INV_STD_DEV_TO_VARIANCE)
POPOPS_INFIX(Lte, LESS_THAN_EQUAL, <=)
POPOPS_INFIX(And, LOGICAL_AND, &&)
POPOPS_INFIX(Or, LOGICAL_OR, ||)
POPOPS_INFIX(Lt, LESS_THAN, <)
POPOPS_CLASS_OF_TWO(Max, MAXIMUM)
POPOPS_CLASS_OF_TWO(Min, MINIMUM)
POPOPS_INFIX(Mul, MULTIPLY, *)
POPOPS_INFIX(NotEqual, NOT_EQUAL, !=)
POPOPS_CLASS_OF_TWO(Pow, POWER)
POPOPS_INFIX(Rem, REMAINDER, %)
POPOPS_INFIX(Shl, SHIFT_LEFT, <<)
POPOPS_INFIX(Shr, SHIFT_RIGHT, >>)
POPOPS_CLASS_OF_TWO(ShrSE, SHIFT_RIGHT_SIGN_EXTEND)
POPOPS_INFIX(Sub, SUBTRACT, -)
POPOPS_CLASS_OF_TWO(VarianceToInvStdDev, VARIANCE_TO_INV_STD_DEV)

#undef POPOPS_CLASS_OF_ONE
#undef POPOPS_CLASS_OF_TWO
#undef POPOPS_PREFIX
#undef POPOPS_INFIX

} // namespace expr
} // namespace popops
