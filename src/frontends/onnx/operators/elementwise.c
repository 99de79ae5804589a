/* Operators that work element by element, in loops that fusion.c joins. */
#include "src/frontends/onnx/operators/shared.h"

/* What a long operator adds to the size of a fused expression, and the size at which a node with
 * many inputs starts another loop. */
enum { LONG_OPERATOR_SIZE = 24, MOST_CHAIN_SIZE = 40 };

static void choose_code(struct onnx_node *node) {
    static const char *const directions[] = {"", "LEFT", "RIGHT", NULL};
    static const char *const approximations[] = {"none", "tanh", NULL};
    if (node_is(node, "Mod") && attribute_integer(node, "fmod", 0))
        node->code = IPUSIM_OP_REM;
    if (node_is(node, "Gelu") && attribute_choice(node, "approximate", approximations))
        node->code = IPUSIM_OP_GELU_TANH;
    if (!node_is(node, "BitShift"))
        return;
    unsigned direction = attribute_choice(node, "direction", directions);
    if (!direction)
        node_fail(node, "the attribute 'direction' is missing");
    node->code = direction == 1 ? IPUSIM_OP_SHIFT_LEFT : IPUSIM_OP_SHIFT_RIGHT;
}

static bool check_bounds(struct onnx_node *node) {
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && value_elements(node->inputs[i]) != 1)
            return node_fail(node, "its bound '%s' is not a scalar", node->inputs[i]->name);
    return true;
}

ipusim_type elementwise_dtype(struct onnx_node *node) {
    choose_code(node);
    if (node->code == CODE_CAST)
        return dtype_from_onnx(cast_element(node));
    size_t first = node->code == IPUSIM_OP_SELECT;
    if ((node->code != IPUSIM_OP_POW && !node_check_same_type(node, first, node->input_count)) ||
        (node->code == IPUSIM_OP_CLIP && !check_bounds(node)))
        return TYPE_NONE;
    const struct operator_info *info = operator_find(node->code);
    return info && info->gives_bool ? IPUSIM_BOOL : node->inputs[first]->dtype;
}

/* These only compare and choose, or work on the sign, so in half they take infinities. */
static bool takes_half_infinities(ipusim_operator op) {
    return (op >= IPUSIM_OP_EQUAL && op <= IPUSIM_OP_GREATER_EQUAL) || op == IPUSIM_OP_SELECT ||
           op == IPUSIM_OP_MIN || op == IPUSIM_OP_MAX || op == IPUSIM_OP_RELU ||
           op == IPUSIM_OP_NEG || op == IPUSIM_OP_ABS || op == IPUSIM_OP_CLIP ||
           op == IPUSIM_OP_IS_NAN;
}

static bool is_long(ipusim_operator op, ipusim_type type) {
    return (op >= IPUSIM_OP_SIN && op <= IPUSIM_OP_TAN) || op == IPUSIM_OP_POW ||
           op == IPUSIM_OP_REM || op == IPUSIM_OP_MOD ||
           (op == IPUSIM_OP_DIV && type_size(type) == 8);
}

/* The type in which the node works on its inputs from `first` on. */
static ipusim_type working_type(struct onnx_node *node, size_t first, ipusim_type result) {
    ipusim_type type = value_tile_type(node->lowering, node->inputs[first]);
    if (type == IPUSIM_HALF && !takes_half_infinities(node->code) && node_may_meet_infinity(node))
        return IPUSIM_FLOAT;
    if (node->inputs[first]->dtype != IPUSIM_INT64)
        return type;
    bool is_narrow = result == IPUSIM_BOOL || range_is_narrow(elementwise_range(node));
    for (size_t i = first; i < node->input_count; i++)
        is_narrow &= !node->inputs[i] || range_is_narrow(value_range(node->inputs[i]));
    return is_narrow ? IPUSIM_INT32 : IPUSIM_INT64;
}

static void give_elements(struct onnx_node *node, const struct expr *result, ipusim_type dtype,
                          const char *name) {
    ipusim_type type = node_tile_type(node, dtype);
    if (dtype == IPUSIM_INT64 && node_wants(node, 0)) {
        struct range range = elementwise_range(node);
        value_set_range(node->outputs[0], range);
        type = range_is_narrow(range) ? IPUSIM_INT32 : type;
    }
    node_give_expr(node, expr_convert(result, type), dtype, name);
}

static const struct expr *operand(struct onnx_node *node, size_t input, ipusim_type type) {
    return expr_cast(input_expr(node, input), type);
}

/* Joins all the inputs by the node's operator. */
static const struct expr *chain(struct onnx_node *node, ipusim_type type) {
    const struct expr *result = operand(node, 0, type);
    for (size_t i = 1; i < node->input_count; i++) {
        if (node->fused_size > MOST_CHAIN_SIZE) {
            result = expr_tensor(evaluate_in_order(node->steps, result, NULL));
            node->fused_size = 1;
        }
        result = expr_binary(node->code, result, operand(node, i, type));
    }
    return result;
}

static void lower_elementwise(struct onnx_node *node) {
    ipusim_type dtype = elementwise_dtype(node);
    ipusim_type type = working_type(node, node->code == IPUSIM_OP_SELECT, dtype);
    node->fused_size += is_long(node->code, type) ? LONG_OPERATOR_SIZE : 0;
    const struct expr *result;
    if (node->code == IPUSIM_OP_SELECT)
        result = FORMULA("select(a, b, c)", input_expr(node, 0), operand(node, 1, type),
                         operand(node, 2, type));
    else if (node->op->inputs.most == 1)
        result = expr_unary(node->code, operand(node, 0, type));
    else
        result = chain(node, type);
    give_elements(node, result, dtype, NULL);
}

static void lower_mean(struct onnx_node *node) {
    const struct expr *sum =
        node_check_same_type(node, 0, node->input_count) ? chain(node, IPUSIM_FLOAT) : NULL;
    node_give_float(node, expr_scalar(IPUSIM_OP_DIV, sum, (double)node->input_count), "mean");
}

/* Halves are worked on as floats, and rounded once. */
static void lower_formula(struct onnx_node *node) {
    ipusim_type dtype = elementwise_dtype(node);
    ipusim_type type = type_is_floating(dtype) ? IPUSIM_FLOAT : dtype;
    const struct expr *letters[2 + COUNT_OF(node->op->defaults)];
    size_t count = 0;
    for (; count < node->input_count; count++)
        letters[count] = operand(node, count, type);
    const char *names = node->op->attributes ? node->op->attributes : "";
    for (size_t i = 0; *names; i++) {
        size_t length = strcspn(names, " ");
        const char *name = graph_format(node->graph, "%.*s", (int)length, names);
        letters[count++] =
            expr_constant(node->graph, attribute_float(node, name, node->op->defaults[i]));
        names += length + (names[length] == ' ');
    }
    const struct expr *result = expr_formula(node->op->formula, letters, count);
    node->fused_size += result ? 4 : 0;
    if (type_is_floating(dtype))
        node_give_float(node, result, NULL);
    else
        give_elements(node, result, dtype, NULL);
}

static void lower_is_inf(struct onnx_node *node) {
    static const char *const formulas[2][2] = {{"is_inf(a) & is_nan(a)", "a == inf"},
                                               {"a == -inf", "is_inf(a)"}};
    bool negative = attribute_integer(node, "detect_negative", 1);
    bool positive = attribute_integer(node, "detect_positive", 1);
    node_give_expr(node, FORMULA(formulas[negative][positive], input_expr(node, 0)), IPUSIM_BOOL,
                   NULL);
}

static const struct expr *bounded(struct onnx_node *node, const struct expr *x, ipusim_operator op,
                                  size_t input, const char *attribute) {
    if (x && node_input(node, input))
        return expr_binary(
            op, x,
            expr_cast(expr_tensor(tensor_reshape(input_tensor(node, input), 0, NULL)), x->type));
    return attribute_find(node, attribute) ? expr_scalar(op, x, attribute_float(node, attribute, 0))
                                           : x;
}

static void lower_clip(struct onnx_node *node) {
    ipusim_type dtype = elementwise_dtype(node);
    const struct expr *x = operand(node, 0, working_type(node, 0, dtype));
    x = bounded(node, x, IPUSIM_OP_MAX, 1, "min");
    node->fused_size += 2;
    give_elements(node, bounded(node, x, IPUSIM_OP_MIN, 2, "max"), dtype, "clip");
}

/* ---- Pow ---- */

/* A fractional power is whole only if the base is a square, so x^y becomes sqrt(x)^2y while it is
 * one. A whole exponent then gives an exact power, and any other goes through float. */
static const struct expr *integer_to_float_power(struct onnx_node *node, const struct expr *x,
                                                 const struct expr *y) {
    ipusim_type type = x->type;
    int most_roots = type_size(type) == 8 ? 5 : 4; /* the next power of 2 does not fit */
    for (int i = 0; i < most_roots; i++) {
        const struct expr *root = expr_cast(FORMULA("round(sqrt(float32(a)))", x), type);
        const struct expr *takes_root = FORMULA("c != floor(c) & a * a == b", root, x, y);
        x = FORMULA("select(a, b, c)", takes_root, root, x);
        y = FORMULA("select(a, b + b, b)", takes_root, y);
    }
    if (type_size(type) == 8) { /* one loop would be too long */
        x = expr_tensor(evaluate_in_order(node->steps, x, "roots"));
        y = expr_tensor(evaluate_in_order(node->steps, y, "roots"));
    }
    const struct expr *exact = expr_binary(IPUSIM_OP_POW, x, expr_cast(y, type));
    const struct expr *rough = expr_cast(FORMULA("pow(float32(a), b)", x, y), type);
    return FORMULA("select(a == floor(abs(a)) & a < 2147483648, b, c)", y, exact, rough);
}

/* It is formed in at least 32 bits, since a narrow base's type may not hold the exponent. */
static const struct expr *integer_power(struct onnx_node *node, double known) {
    ipusim_type base = node->inputs[0]->dtype, exponent = node->inputs[1]->dtype;
    bool is_wide = type_size(base) == 8 || (type_size(exponent) == 8 && isnan(known));
    ipusim_type type = is_wide ? IPUSIM_INT64 : IPUSIM_INT32;
    if (!type_is_signed(base) && type_size(base) >= 4 && !type_is_signed(exponent))
        type = is_wide ? IPUSIM_UINT64 : IPUSIM_UINT32;
    const struct expr *x = expr_cast(expr_tensor(input_tensor(node, 0)), type);
    if (known >= 0 && known == floor(known))
        return expr_scalar(IPUSIM_OP_POW, x, known);
    const struct expr *y = expr_tensor(input_tensor(node, 1));
    if (!type_is_floating(exponent))
        return expr_binary(IPUSIM_OP_POW, x, expr_cast(y, type));
    return x ? integer_to_float_power(node, x, expr_cast(y, IPUSIM_FLOAT)) : NULL;
}

static const struct expr *float_power(struct onnx_node *node, double known) {
    if (known == 2)
        return expr_unary(IPUSIM_OP_SQUARE, operand(node, 0, IPUSIM_FLOAT));
    node->fused_size += known == 3 || known == 0.5 ? 0 : LONG_OPERATOR_SIZE;
    const struct expr *x = operand(node, 0, IPUSIM_FLOAT);
    if (!isnan(known))
        return expr_scalar(IPUSIM_OP_POW, x, known);
    const struct expr *y = input_expr(node, 1), *power = FORMULA("pow(a, float32(b))", x, y);
    if (type_is_floating(node->inputs[1]->dtype))
        return power;
    /* Beyond 2^24, float has only even numbers. */
    return FORMULA("select(a < 0 & (int32(b) & 1) == 1, -abs(c), c)", x, y, power);
}

static void lower_pow(struct onnx_node *node) {
    const struct onnx_value *base = node->inputs[0], *exponent = node->inputs[1];
    double known = NAN;
    if (exponent->data && value_elements(exponent) == 1 && exponent->shape.rank <= base->shape.rank)
        known = array_element(exponent->dtype, exponent->data, 0);
    known = fabs(known) <= 0x1p24 ? known : NAN;
    if (base->dtype == IPUSIM_BOOL) {
        node_fail(node, "the base '%s' is bool", base->name);
    } else if (type_is_floating(base->dtype)) {
        node_give_float(node, float_power(node, known), "pow");
    } else {
        const struct expr *power = expr_cast(integer_power(node, known), base->dtype);
        node_result(node, evaluate_in_order(node->steps, power, "pow"));
    }
}

#define FOLDS .folding = FOLDING_ELEMENTWISE
#define UNARY(op) lower_elementwise, IPUSIM_OP_##op, .inputs = {1, 1}, .least_opset = 6
#define BINARY(op) lower_elementwise, IPUSIM_OP_##op, .inputs = {2, 2}, .least_opset = 7
#define VARIADIC(op) lower_elementwise, IPUSIM_OP_##op, .inputs = {1, ANY_COUNT}, .least_opset = 6
#define ACTIVATION(text) lower_formula, CODE_FORMULA, text, .inputs = {1, 1}, .least_opset = 6
#define PLAIN .traits = FUSES
#define REAL .traits = (FUSES | NEEDS_FLOATS)
#define UNBOUNDED .traits = (FUSES | NEEDS_FLOATS | MAKES_INFINITY)
#define STEP .traits = (FUSES | IS_STEP)
#define TEST .traits = (FUSES | CHANGES_TYPE)

const struct onnx_operator elementwise_operators[] = {
    {"Abs", UNARY(ABS), PLAIN, FOLDS},
    {"Neg", UNARY(NEG), PLAIN, FOLDS},
    {"Relu", UNARY(RELU), PLAIN, FOLDS},
    {"Ceil", UNARY(CEIL), STEP, FOLDS},
    {"Floor", UNARY(FLOOR), STEP, FOLDS},
    {"Round", UNARY(ROUND), STEP, FOLDS},
    {"Sign", UNARY(SIGN), STEP, FOLDS},
    {"Not", lower_elementwise, IPUSIM_OP_NOT, .inputs = {1, 1}, PLAIN, FOLDS},
    {"BitwiseNot", UNARY(NOT), PLAIN, FOLDS},
    {"Sqrt", UNARY(SQRT), REAL, FOLDS},
    {"Reciprocal", UNARY(RECIPROCAL), UNBOUNDED, FOLDS},
    {"Erf", UNARY(ERF), REAL},
    {"Exp", UNARY(EXP), REAL},
    {"Sigmoid", UNARY(SIGMOID), REAL},
    {"Tanh", UNARY(TANH), REAL},
    {"Sin", UNARY(SIN), REAL},
    {"Cos", UNARY(COS), REAL},
    {"Asin", UNARY(ASIN), REAL},
    {"Acos", UNARY(ACOS), REAL},
    {"Atan", UNARY(ATAN), REAL},
    {"Asinh", UNARY(ASINH), REAL},
    {"Acosh", UNARY(ACOSH), REAL},
    {"Softplus", lower_elementwise, IPUSIM_OP_SOFTPLUS, .inputs = {1, 1}, REAL},
    {"Log", UNARY(LOG), UNBOUNDED},
    {"Tan", UNARY(TAN), UNBOUNDED},
    {"Sinh", UNARY(SINH), UNBOUNDED},
    {"Cosh", UNARY(COSH), UNBOUNDED},
    {"Atanh", UNARY(ATANH), UNBOUNDED},
    {"Gelu", UNARY(GELU), REAL, .attributes = "approximate"},
    {"IsNaN", UNARY(IS_NAN), TEST},
    {"IsInf", lower_is_inf, .inputs = {1, 1}, TEST,
     .attributes = "detect_negative detect_positive"},
    {"Add", BINARY(ADD), PLAIN, FOLDS},
    {"Sub", BINARY(SUB), PLAIN, FOLDS},
    {"Mul", BINARY(MUL), PLAIN, FOLDS},
    {"Div", BINARY(DIV), PLAIN, FOLDS},
    {"And", BINARY(AND), PLAIN, FOLDS},
    {"Or", BINARY(OR), PLAIN, FOLDS},
    {"Xor", BINARY(XOR), PLAIN, FOLDS},
    {"BitwiseAnd", BINARY(AND), PLAIN, FOLDS},
    {"BitwiseOr", BINARY(OR), PLAIN, FOLDS},
    {"BitwiseXor", BINARY(XOR), PLAIN, FOLDS},
    {"Mod", BINARY(MOD), PLAIN, FOLDS, .attributes = "fmod"},
    {"BitShift", BINARY(SHIFT_LEFT), PLAIN, .attributes = "direction"},
    {"Equal", BINARY(EQUAL), TEST, FOLDS},
    {"Less", BINARY(LESS), TEST, FOLDS},
    {"LessOrEqual", BINARY(LESS_EQUAL), TEST, FOLDS},
    {"Greater", BINARY(GREATER), TEST, FOLDS},
    {"GreaterOrEqual", BINARY(GREATER_EQUAL), TEST, FOLDS},
    {"Max", VARIADIC(MAX), PLAIN, FOLDS},
    {"Min", VARIADIC(MIN), PLAIN, FOLDS},
    {"Sum", VARIADIC(ADD), PLAIN, FOLDS},
    {"Mean", lower_mean, IPUSIM_OP_ADD, .inputs = {1, ANY_COUNT}, .least_opset = 6, REAL},
    {"Where", lower_elementwise, IPUSIM_OP_SELECT, .inputs = {3, 3}, .least_opset = 7, PLAIN,
     FOLDS},
    {"Clip", lower_clip, IPUSIM_OP_CLIP, .inputs = {1, 3}, .least_opset = 6, PLAIN, FOLDS,
     .attributes = "min max"},
    {"Pow", lower_pow, IPUSIM_OP_POW, .inputs = {2, 2}, .least_opset = 7,
     .traits = FUSES | FLOAT_PARAMETERS | MAKES_INFINITY, FOLDS},
    {"PRelu", lower_formula, CODE_FORMULA, "select(a < 0, a * b, a)", .inputs = {2, 2},
     .least_opset = 7, .traits = FUSES | HAS_WEIGHTS},
    {"LeakyRelu", ACTIVATION("leaky_relu(a, b)"), REAL, .attributes = "alpha", .defaults = {0.01F}},
    {"Elu", ACTIVATION("select(a < 0, b * expm1(min(a, 0)), a)"), REAL, .attributes = "alpha",
     .defaults = {1}},
    {"Celu", ACTIVATION("select(a < 0, b * expm1(min(a, 0) / b), a)"), REAL, .attributes = "alpha",
     .defaults = {1}},
    {"Selu", ACTIVATION("c * select(a <= 0, b * expm1(min(a, 0)), a)"), REAL,
     .attributes = "alpha gamma", .defaults = {1.67326324F, 1.05070099F}},
    {"HardSigmoid", ACTIVATION("clip(b * a + c, 0, 1)"), REAL, .attributes = "alpha beta",
     .defaults = {0.2F, 0.5F}},
    {"HardSwish", ACTIVATION("a * clip(a * 0.166666667 + 0.5, 0, 1)"), REAL},
    {"Swish", ACTIVATION("a * sigmoid(b * a)"), REAL, .attributes = "alpha", .defaults = {1}},
    {"Mish", ACTIVATION("a * tanh(softplus(a))"), REAL},
    {"ThresholdedRelu", ACTIVATION("select(a > b, a, 0)"), REAL, .attributes = "alpha",
     .defaults = {1}},
    {"Shrink", ACTIVATION("select(a > c, a - b, select(-a > c, a + b, 0))"), REAL,
     .attributes = "bias lambd", .defaults = {0, 0.5F}},
    {"Softsign", lower_formula, CODE_FORMULA, "a / (1 + abs(a))", .inputs = {1, 1}, REAL},
    {0}};
