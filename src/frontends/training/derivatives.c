/* Differentiates a fused expression symbolically, so that each operand's gradient is one loop. */
#include <stdlib.h>

#include "src/frontends/training/backward.h"

/* A deeper gradient is computed into a tensor, which keeps the loops within their limits. */
enum { MOST_FUSED_DEPTH = 24 };

/* The gradient of each operand, or null where it is zero. a, b and c are the operands, y is the
 * result and g is its gradient. */
static const struct derivative {
    ipusim_operator op;
    const char *of[3];
} derivatives[] = {
    {IPUSIM_OP_NEG, {"-g"}},
    {IPUSIM_OP_ABS, {"g * sign(a)"}},
    {IPUSIM_OP_SIGN, {NULL}},
    {IPUSIM_OP_SQUARE, {"g * a * 2"}},
    {IPUSIM_OP_SQRT, {"g * 0.5 / y"}},
    {IPUSIM_OP_RSQRT, {"g * -0.5 * y * y * y"}},
    {IPUSIM_OP_RECIPROCAL, {"-g * y * y"}},
    {IPUSIM_OP_EXP, {"g * y"}},
    {IPUSIM_OP_LOG, {"g / a"}},
    {IPUSIM_OP_FLOOR, {NULL}},
    {IPUSIM_OP_CEIL, {NULL}},
    {IPUSIM_OP_ROUND, {NULL}},
    {IPUSIM_OP_RELU, {"select(a > 0, g, 0)"}},
    {IPUSIM_OP_SIGMOID, {"g * y * (1 - y)"}},
    {IPUSIM_OP_TANH, {"g * (1 - y * y)"}},
    {IPUSIM_OP_ERF, {"g * 1.1283791670955126 * exp(-a * a)"}},
    {IPUSIM_OP_GELU,
     {"g * (0.5 + 0.5 * erf(a * 0.7071067811865476) + a * 0.3989422804014327 * exp(-0.5 * a * "
      "a))"}},
    {IPUSIM_OP_GELU_TANH,
     {"g * (sigmoid(a * (1.5957691216057308 + 0.07135481627260025 * a * a)) + y * "
      "sigmoid(-a * (1.5957691216057308 + 0.07135481627260025 * a * a)) * "
      "(1.5957691216057308 + 0.21406444881780073 * a * a))"}},
    {IPUSIM_OP_SIN, {"g * cos(a)"}},
    {IPUSIM_OP_COS, {"-g * sin(a)"}},
    {IPUSIM_OP_TAN, {"g * (1 + y * y)"}},
    {IPUSIM_OP_ASIN, {"g * rsqrt((1 - a) * (1 + a))"}},
    {IPUSIM_OP_ACOS, {"-g * rsqrt((1 - a) * (1 + a))"}},
    {IPUSIM_OP_ATAN, {"g / (1 + a * a)"}},
    {IPUSIM_OP_SINH, {"g * cosh(a)"}},
    {IPUSIM_OP_COSH, {"g * sinh(a)"}},
    {IPUSIM_OP_ASINH, {"g * rsqrt(a * a + 1)"}},
    {IPUSIM_OP_ACOSH, {"g * rsqrt((a - 1) * (a + 1))"}},
    {IPUSIM_OP_ATANH, {"g / ((1 - a) * (1 + a))"}},
    {IPUSIM_OP_EXPM1, {"g * exp(a)"}},
    {IPUSIM_OP_LOG1P, {"g / (1 + a)"}},
    {IPUSIM_OP_EXP2, {"g * y * 0.6931471805599453"}},
    {IPUSIM_OP_LOG2, {"g * 1.4426950408889634 / a"}},
    {IPUSIM_OP_CBRT, {"g / (3 * y * y)"}},
    {IPUSIM_OP_SOFTPLUS, {"g * sigmoid(a)"}},
    {IPUSIM_OP_TRUNC, {NULL}},
    {IPUSIM_OP_ROUND_AWAY, {NULL}},
    {IPUSIM_OP_ATAN2, {"g * b / (a * a + b * b)", "-g * a / (a * a + b * b)"}},
    {IPUSIM_OP_COPYSIGN, {"g * sign(a) * sign(y)", NULL}},
    {IPUSIM_OP_REM, {"g", "-g * round((a - y) / b)"}},
    {IPUSIM_OP_MOD, {"g", "-g * round((a - y) / b)"}},
    {IPUSIM_OP_FLOOR_DIV, {NULL}},
    {IPUSIM_OP_ADD, {"g", "g"}},
    {IPUSIM_OP_SUB, {"g", "-g"}},
    {IPUSIM_OP_MUL, {"g * b", "g * a"}},
    {IPUSIM_OP_DIV, {"g / b", "-g * y / b"}},
    {IPUSIM_OP_POW,
     {"select(b == 0, 0, g * b * pow(a, b - 1))", "select(a > 0, g * y * log(a), 0)"}},
    {IPUSIM_OP_MIN, {"select(a > b, 0, g)", "select(a > b, g, 0)"}},
    {IPUSIM_OP_MAX, {"select(a < b, 0, g)", "select(a < b, g, 0)"}},
    {IPUSIM_OP_LEAKY_RELU, {"select(a > 0, g, g * b)", "select(a > 0, 0, g * a)"}},
    {IPUSIM_OP_SELECT, {NULL, "select(a, g, 0)", "select(a, 0, g)"}},
    {IPUSIM_OP_CLIP,
     {"select(a == y, g, 0)", "select(max(a, b) > c, 0, select(a < b, g, 0))",
      "select(max(a, b) > c, g, 0)"}},
};

static size_t position_of(const expr_list *nodes, const struct expr *node) {
    for (size_t i = nodes->count; i-- > 0;)
        if (nodes->items[i] == node ||
            (node->kind == EXPR_TENSOR && nodes->items[i]->tensor == node->tensor))
            return i;
    return nodes->count;
}

bool expr_list_nodes(const struct expr *expr, expr_list *nodes) {
    if (position_of(nodes, expr) < nodes->count)
        return true;
    for (size_t i = 0; i < COUNT_OF(expr->operands); i++)
        if (expr->operands[i] && !expr_list_nodes(expr->operands[i], nodes))
            return false;
    const struct expr **slot = ARRAY_PUSH(*nodes);
    if (!slot)
        return graph_fail_memory(expr->graph);
    *slot = expr;
    return true;
}

/* `value` is the node itself, or the tensor that it was computed into. */
static const struct expr *operand_gradient(const struct expr *node, size_t operand,
                                           const struct expr *value, const struct expr *gradient) {
    if (node->kind == EXPR_CAST)
        return expr_cast(gradient, node->operands[0]->type);
    const struct expr *letters[EXPR_LETTERS] = {node->operands[0], node->operands[1],
                                                node->operands[2], ['g' - 'a'] = gradient,
                                                ['y' - 'a'] = value};
    for (size_t i = 0; i < COUNT_OF(derivatives); i++) {
        const char *text = derivatives[i].of[operand];
        if (derivatives[i].op == node->op)
            return text ? expr_compose(node->graph, text, strlen(text), letters, EXPR_LETTERS)
                        : NULL;
    }
    return graph_fail(node->graph, "no_gradient", "%s has no gradient",
                      operator_find(node->op)->name);
}

void gradient_add_expression(struct backward *backward, const struct tensor *tensor,
                             const struct expr *term) {
    if (!term || !tape_is_active(&backward->tape, tensor))
        return;
    struct shape shape = shape_of(tensor, tensor->rank);
    shape_broadcast(&shape, &term->shape);
    term = expr_cast(term, tensor->type);
    const struct tensor *values =
        term && term->kind == EXPR_TENSOR ? term->tensor : op_evaluate(backward->steps, term, NULL);
    gradient_add(backward, tensor_broadcast(tensor, shape.rank, shape.sizes),
                 tensor_broadcast(values, shape.rank, shape.sizes));
}

struct adjoint {
    bool is_active;
    const struct expr *gradient; /* in the shape of the whole expression; null for zero */
};

static void mark_active(struct backward *backward, const expr_list *nodes,
                        struct adjoint *adjoints) {
    for (size_t i = 0; i < nodes->count; i++) {
        const struct expr *node = nodes->items[i];
        bool is_active = tape_is_active(&backward->tape, node->tensor);
        for (size_t k = 0; k < COUNT_OF(node->operands) && node->operands[k]; k++)
            is_active |= adjoints[position_of(nodes, node->operands[k])].is_active;
        adjoints[i].is_active =
            is_active && type_is_floating(node->type) && !type_is_fp8(node->type);
    }
}

static void pass_to_operands(const expr_list *nodes, struct adjoint *adjoints,
                             const struct expr *node, const struct expr *value,
                             const struct expr *gradient) {
    for (size_t k = 0; k < COUNT_OF(node->operands) && node->operands[k]; k++) {
        struct adjoint *operand = &adjoints[position_of(nodes, node->operands[k])];
        const struct expr *term =
            operand->is_active ? operand_gradient(node, k, value, gradient) : NULL;
        if (term)
            operand->gradient =
                operand->gradient ? expr_binary(IPUSIM_OP_ADD, operand->gradient, term) : term;
    }
}

void differentiate_expression(struct backward *backward, const struct operation *operation,
                              const struct tensor *gradient) {
    expr_list nodes = {0};
    struct adjoint *adjoints = expr_list_nodes(operation->expr, &nodes)
                                   ? graph_allocate(backward->graph, nodes.count, sizeof *adjoints)
                                   : NULL;
    if (adjoints) {
        mark_active(backward, &nodes, adjoints);
        adjoints[nodes.count - 1].gradient = expr_tensor(gradient);
    }
    for (size_t i = nodes.count; adjoints && i-- > 0;) {
        const struct expr *node = nodes.items[i], *own = adjoints[i].gradient;
        if (own && node->kind == EXPR_TENSOR) {
            gradient_add_expression(backward, node->tensor, own);
        } else if (own) {
            if (own->depth > MOST_FUSED_DEPTH)
                own = expr_tensor(op_evaluate(backward->steps, own, NULL));
            pass_to_operands(&nodes, adjoints, node,
                             node == operation->expr ? expr_tensor(operation->result) : node, own);
        }
    }
    free(nodes.items);
}
