/* What half precision must not spoil. Under `half` a node still works in float if it follows one of
 * the model's own casts to float, or leads to a cast to integers. And since the tile's half
 * arithmetic makes a NaN of an infinity, the nodes that may meet one, as in a mask, are found. */
#include <math.h>

#include "src/frontends/onnx/lowering.h"

static bool is_product(const struct onnx_operator *op) { return op->traits & IS_PRODUCT; }
static bool normalises(const struct onnx_operator *op) { return op->traits & NORMALISES; }

/* TYPE_NONE for a node that is not a valid Cast. */
static ipusim_type cast_target(const struct onnx_node *node) {
    const struct attribute *to = attribute_find(node, "to");
    bool is_valid = node_is_cast(node) && to && to->kind == ATTRIBUTE_INTEGER;
    return is_valid ? dtype_from_onnx(to->integers[0]) : TYPE_NONE;
}

static bool casts_to_integers(const struct onnx_node *node) {
    ipusim_type dtype = cast_target(node);
    return node->op->traits & QUANTISES ||
           (dtype != TYPE_NONE && dtype != IPUSIM_BOOL && !type_is_floating(dtype));
}

static bool keeps_type(const struct onnx_operator *op) {
    return !(op->traits & (CHANGES_TYPE | QUANTISES)) && op->folding != FOLDING_SOURCE;
}

/* ---- Before the nodes are lowered, when few types are known ---- */

struct outlook {
    bool varies;       /* it depends on the elements of an input */
    bool follows_cast; /* to float */
    bool needs_float;
};

static void look_forward(const struct onnx_node *node, struct outlook *outlooks) {
    const struct onnx_value *values = node->lowering->values;
    struct outlook result = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        result.varies |= outlooks[node->inputs[i] - values].varies;
        result.follows_cast |= outlooks[node->inputs[i] - values].follows_cast;
    }
    result.varies &= node->op->folding != FOLDING_SOURCE;
    result.follows_cast &= keeps_type(node->op) && !normalises(node->op);
    result.follows_cast |= cast_target(node) == IPUSIM_FLOAT;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            outlooks[node->outputs[i] - values] = result;
}

static void look_back(struct onnx_node *node, struct outlook *outlooks) {
    const struct onnx_value *values = node->lowering->values;
    bool needs_float = casts_to_integers(node), follows_cast = false;
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        needs_float |= outlooks[node->outputs[i] - values].needs_float;
        follows_cast |= outlooks[node->outputs[i] - values].follows_cast;
    }
    if (node->op->folding == FOLDING_SOURCE || normalises(node->op))
        return;
    if (needs_float)
        node->precision = PRECISION_INTEGERS;
    for (size_t i = 0; i < node->input_count; i++) {
        struct outlook *input = node->inputs[i] ? &outlooks[node->inputs[i] - values] : NULL;
        if (input && input->varies)
            input->needs_float |= needs_float && !is_product(node->op);
        else if (input)
            input->needs_float |= needs_float || follows_cast;
    }
}

bool precision_plan(struct lowering *lowering) {
    if (!lowering->options.half)
        return true;
    struct outlook *outlooks =
        graph_allocate(lowering->graph, lowering->value_count + 1, sizeof *outlooks);
    if (!outlooks)
        return false;
    for (size_t i = 0; i < lowering->value_count; i++)
        outlooks[i].varies = lowering->values[i].tensor;
    for (size_t i = 0; i < lowering->node_count; i++)
        look_forward(&lowering->nodes[i], outlooks);
    for (size_t i = lowering->node_count; i-- > 0;)
        look_back(&lowering->nodes[i], outlooks);
    return true;
}

/* ---- The two forms of a float value ---- */

/* Gives the value its float form, which is `tensor`, or else is made from its data when needed. */
static struct onnx_value *add_float_form(struct graph *graph, struct onnx_value *value,
                                         const struct tensor *tensor) {
    struct onnx_value *form = graph_allocate(graph, 1, sizeof *form);
    if (!form)
        return value;
    *form = *value;
    form->tensor = tensor;
    form->pending = NULL;
    form->original = NULL;
    form->precision = PRECISION_INTEGERS;
    return value->float_form = form;
}

void value_narrow(struct program *steps, struct onnx_value *value) {
    if (!value->tensor || value->tensor->type != IPUSIM_FLOAT)
        return;
    value->pending = NULL;
    add_float_form(value->tensor->graph, value, value->tensor);
    value->tensor = convert_aligned(steps, value->tensor, IPUSIM_HALF);
}

static struct onnx_value *float_form(struct onnx_node *node, struct onnx_value *value) {
    if (!value || value->dtype != IPUSIM_FLOAT || value->precision != PRECISION_HALF)
        return value;
    if (value->float_form)
        return value->float_form;
    if (value->data)
        return add_float_form(node->graph, value, NULL);
    const struct tensor *half = value_tensor(node->lowering, value, NULL);
    return add_float_form(node->graph, value, convert_aligned(node->steps, half, IPUSIM_FLOAT));
}

static enum precision own_precision(const struct onnx_node *node) {
    bool is_like_float = node_is(node, "CastLike") && node->inputs[1]->dtype == IPUSIM_FLOAT &&
                         node->inputs[0]->dtype != IPUSIM_FLOAT && !node->inputs[0]->data;
    if (cast_target(node) == IPUSIM_FLOAT || is_like_float)
        return type_is_floating(node->inputs[0]->dtype) ? PRECISION_CAST : PRECISION_INTEGERS;
    return node_is(node, "Range") ? PRECISION_INTEGERS : PRECISION_HALF;
}

void precision_choose(struct onnx_node *node) {
    if (!node->lowering->options.half)
        return;
    node->precision = max_u64(node->precision, own_precision(node));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->dtype == IPUSIM_FLOAT)
            node->precision = max_u64(node->precision, node->inputs[i]->precision);
}

void precision_widen_inputs(struct onnx_node *node) {
    if (!node->lowering->options.half || node->op->folding == FOLDING_SOURCE)
        return;
    /* A variance, a scale or an exponent often lies outside half's range or between its steps. */
    bool has_float_parameters = node->op->traits & FLOAT_PARAMETERS;
    struct onnx_value **inputs =
        graph_allocate(node->graph, node->input_count + 1, sizeof(struct onnx_value *));
    if (!inputs)
        return;
    for (size_t i = 0; i < node->input_count; i++) {
        bool widens = node->precision != PRECISION_HALF || (i > 0 && has_float_parameters);
        widens &= !(node->op->type_inputs & INPUT(i));
        inputs[i] = widens ? float_form(node, node->inputs[i]) : node->inputs[i];
    }
    node->inputs = inputs;
}

/* ---- Infinities ---- */

static bool is_infinite(double element) { return isinf(element); }
static bool is_tiny(double element) { return fabs(element) < 0x1p-24; }

static bool any_element(const struct onnx_value *value, bool (*test)(double)) {
    uint64_t count = value_elements(value);
    for (uint64_t i = 0; i < count; i++)
        if (test(array_element(value->dtype, value->data, i)))
            return true;
    return false;
}

bool value_may_be_infinite(const struct onnx_value *value) {
    if (!value || !type_is_floating(value->dtype))
        return false;
    return value->data ? any_element(value, is_infinite) : !value->is_finite;
}

static bool may_make_infinity(const struct onnx_node *node) {
    if (node_is(node, "Div"))
        return !node->inputs[1]->data || any_element(node->inputs[1], is_tiny);
    return node->op->traits & MAKES_INFINITY;
}

bool node_may_meet_infinity(const struct onnx_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (value_may_be_infinite(node->inputs[i]))
            return true;
    return may_make_infinity(node);
}

static bool gives_finite_halves(const struct onnx_node *node) {
    if (node->op->traits & MAKES_INFINITY)
        return false;
    if (is_product(node->op))
        return !value_may_be_infinite(node_input(node, 2));
    return normalises(node->op) || !node_may_meet_infinity(node);
}

void precision_finish(struct onnx_node *node) {
    bool returns_to_half = node->precision == PRECISION_INTEGERS && normalises(node->op);
    int is_finite = -1; /* found once, and only if a result is half */
    for (size_t i = 0; i < node->output_count && graph_ok(node->graph); i++) {
        struct onnx_value *value = node->outputs[i];
        if (!value)
            continue;
        value->precision = returns_to_half ? PRECISION_HALF : node->precision;
        bool narrows =
            node->lowering->options.half && value->precision == PRECISION_HALF && node->steps;
        if (narrows && value->pending && value->pending->type == IPUSIM_FLOAT)
            value_tensor(node->lowering, value, NULL);
        if (narrows)
            value_narrow(node->steps, value);
        if (value->data || value_tile_type(node->lowering, value) != IPUSIM_HALF)
            continue;
        if (is_finite < 0)
            is_finite = gives_finite_halves(node);
        value->is_finite = is_finite;
    }
}
