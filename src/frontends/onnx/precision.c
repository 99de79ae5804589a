/* What half precision must not spoil. Under `half` a node still works in float if it follows one of
 * the model's own casts to float, or leads to a cast to integers. And since the tile's half
 * arithmetic makes a NaN of an infinity, the nodes that may meet one, as in a mask, are found. */
#include <math.h>

#include "src/frontends/onnx/lowering.h"

static bool is_product(const struct onnx_operator *op) {
    return op->lower == lower_matmul || op->lower == lower_gemm || op->lower == lower_conv;
}

/* Its results are of modest size and are not whole numbers, whatever it is given. */
static bool normalises(const struct onnx_operator *op) {
    return op->lower == lower_softmax || op->lower == lower_batch_normalization ||
           op->lower == lower_layer_normalization;
}

/* TYPE_NONE for a node that is not a valid Cast. */
static ipusim_type cast_target(const struct call *call) {
    const Onnx__AttributeProto *to = attribute_find(call, "to");
    return call->op->lower == lower_cast && to ? dtype_from_onnx(to->i) : TYPE_NONE;
}

static bool casts_to_integers(const struct call *call) {
    ipusim_type dtype = cast_target(call);
    return dtype != TYPE_NONE && dtype != IPUSIM_BOOL && !type_is_floating(dtype);
}

static bool keeps_type(const struct onnx_operator *op) {
    bool compares = op->lower == lower_elementwise && op->code >= IPUSIM_OP_EQUAL &&
                    op->code <= IPUSIM_OP_GREATER_EQUAL;
    return !compares && op->folding != FOLDING_SOURCE && op->lower != lower_cast &&
           op->lower != lower_arg_extreme;
}

/* ---- Before the nodes are lowered, when few types are known ---- */

struct outlook {
    bool varies;       /* it depends on the elements of an input */
    bool follows_cast; /* to float */
    bool needs_float;
};

static void look_forward(const struct call *call, struct outlook *outlooks) {
    const struct onnx_value *values = call->lowering->values;
    struct outlook result = {0};
    for (size_t i = 0; i < call->input_count; i++) {
        if (!call->inputs[i])
            continue;
        result.varies |= outlooks[call->inputs[i] - values].varies;
        result.follows_cast |= outlooks[call->inputs[i] - values].follows_cast;
    }
    result.varies &= call->op->folding != FOLDING_SOURCE;
    result.follows_cast &= keeps_type(call->op) && !normalises(call->op);
    result.follows_cast |= cast_target(call) == IPUSIM_FLOAT;
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            outlooks[call->outputs[i] - values] = result;
}

static void look_back(struct call *call, struct outlook *outlooks) {
    const struct onnx_value *values = call->lowering->values;
    bool needs_float = casts_to_integers(call), follows_cast = false;
    for (size_t i = 0; i < call->output_count; i++) {
        if (!call->outputs[i])
            continue;
        needs_float |= outlooks[call->outputs[i] - values].needs_float;
        follows_cast |= outlooks[call->outputs[i] - values].follows_cast;
    }
    if (call->op->folding == FOLDING_SOURCE || normalises(call->op))
        return;
    if (needs_float)
        call->precision = PRECISION_INTEGERS;
    for (size_t i = 0; i < call->input_count; i++) {
        struct outlook *input = call->inputs[i] ? &outlooks[call->inputs[i] - values] : NULL;
        if (input && input->varies)
            input->needs_float |= needs_float && !is_product(call->op);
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
    for (size_t i = 0; i < lowering->call_count; i++)
        look_forward(&lowering->calls[i], outlooks);
    for (size_t i = lowering->call_count; i-- > 0;)
        look_back(&lowering->calls[i], outlooks);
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
    form->precision = PRECISION_INTEGERS;
    return value->float_form = form;
}

void value_narrow(struct program *steps, struct onnx_value *value) {
    if (!value->tensor || value->tensor->type != IPUSIM_FLOAT)
        return;
    add_float_form(value->tensor->graph, value, value->tensor);
    value->tensor = convert_aligned(steps, value->tensor, IPUSIM_HALF);
}

static struct onnx_value *float_form(struct call *call, struct onnx_value *value) {
    if (!value || value->dtype != IPUSIM_FLOAT || value->precision != PRECISION_HALF)
        return value;
    if (value->float_form)
        return value->float_form;
    if (value->data)
        return add_float_form(call->graph, value, NULL);
    return add_float_form(call->graph, value,
                          convert_aligned(call->steps, value->tensor, IPUSIM_FLOAT));
}

static enum precision own_precision(const struct call *call) {
    if (cast_target(call) == IPUSIM_FLOAT)
        return type_is_floating(call->inputs[0]->dtype) ? PRECISION_CAST : PRECISION_INTEGERS;
    return call->op->lower == lower_range ? PRECISION_INTEGERS : PRECISION_HALF;
}

void precision_choose(struct call *call) {
    if (!call->lowering->options.half)
        return;
    call->precision = max_u64(call->precision, own_precision(call));
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i] && call->inputs[i]->dtype == IPUSIM_FLOAT)
            call->precision = max_u64(call->precision, call->inputs[i]->precision);
}

void precision_widen_inputs(struct call *call) {
    if (!call->lowering->options.half || call->op->folding == FOLDING_SOURCE)
        return;
    /* A variance or an exponent often lies outside half's range or between its steps. */
    bool has_float_parameters =
        call->op->lower == lower_batch_normalization || call->op->lower == lower_pow;
    struct onnx_value **inputs =
        graph_allocate(call->graph, call->input_count + 1, sizeof(struct onnx_value *));
    if (!inputs)
        return;
    for (size_t i = 0; i < call->input_count; i++) {
        bool widens = call->precision != PRECISION_HALF || (i > 0 && has_float_parameters);
        inputs[i] = widens ? float_form(call, call->inputs[i]) : call->inputs[i];
    }
    call->inputs = inputs;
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

static bool may_make_infinity(const struct call *call) {
    const struct onnx_operator *op = call->op;
    if (op->lower == lower_elementwise && op->code == IPUSIM_OP_DIV)
        return !call->inputs[1]->data || any_element(call->inputs[1], is_tiny);
    if (op->lower == lower_elementwise)
        return op->code == IPUSIM_OP_LOG || op->code == IPUSIM_OP_RECIPROCAL;
    return op->lower == lower_pow || op->lower == lower_pad ||
           op->lower == lower_constant_of_shape || op->lower == lower_reduce;
}

bool call_may_meet_infinity(const struct call *call) {
    for (size_t i = 0; i < call->input_count; i++)
        if (value_may_be_infinite(call->inputs[i]))
            return true;
    return may_make_infinity(call);
}

static bool gives_finite_halves(const struct call *call) {
    if (is_product(call->op))
        return !value_may_be_infinite(call_input(call, 2));
    if (call->op->lower == lower_softmax)
        return !call->op->code;
    return normalises(call->op) || !call_may_meet_infinity(call);
}

void precision_finish(struct call *call) {
    bool returns_to_half = call->precision == PRECISION_INTEGERS && normalises(call->op);
    int is_finite = -1; /* found once, and only if a result is half */
    for (size_t i = 0; i < call->output_count && graph_ok(call->graph); i++) {
        struct onnx_value *value = call->outputs[i];
        if (!value)
            continue;
        value->precision = returns_to_half ? PRECISION_HALF : call->precision;
        if (call->lowering->options.half && value->precision == PRECISION_HALF && call->steps)
            value_narrow(call->steps, value);
        if (!value->tensor || value->tensor->type != IPUSIM_HALF)
            continue;
        if (is_finite < 0)
            is_finite = gives_finite_halves(call);
        value->is_finite = is_finite;
    }
}
