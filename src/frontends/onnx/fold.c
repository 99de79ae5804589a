/* What is worked out on the host: constants, shapes, and the arithmetic that shapes are made by. */
#include <math.h>

#include "src/frontends/onnx/lowering.h"
#include "src/graph/model.h"

enum { MOST_FOLDED_ELEMENTS = 1 << 24 }; /* of a whole model */

static bool count_folded(struct call *call, uint64_t elements) {
    call->lowering->folded_elements += min_u64(elements, UINT32_MAX);
    return call->lowering->folded_elements <= MOST_FOLDED_ELEMENTS ||
           call_fail(call,
                     "the tensors that determine shapes, or are otherwise folded, have more than "
                     "%d elements in all",
                     MOST_FOLDED_ELEMENTS);
}

/* Makes an output known, and gives the room for its elements. */
static void *give_known(struct call *call, size_t output, ipusim_type dtype, struct shape shape) {
    uint64_t elements = shape_product(&shape, 0, shape.rank);
    if (!call_wants(call, output) || !count_folded(call, elements))
        return NULL;
    struct onnx_value *value = call->outputs[output];
    void *data = graph_allocate(call->lowering->graph, elements + 1, type_size(dtype));
    value->dtype = dtype;
    value->shape = shape;
    value->data = data;
    value->tensor = NULL;
    return data;
}

void lower_constant(struct call *call) {
    if (call->node->n_attribute != 1) {
        call_fail(call, "it needs exactly one attribute");
        return;
    }
    const Onnx__AttributeProto *given = call->node->attribute[0];
    struct onnx_array array = {0};
    if (given->t)
        array = tensor_proto_array(given->t);
    else if (given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT)
        array = (struct onnx_array){NULL, {IPUSIM_FLOAT, {0, {0}}}, &given->f};
    else if (given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT)
        array = (struct onnx_array){NULL, {IPUSIM_INT64, {0, {0}}}, &given->i};
    else if (given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS)
        array = (struct onnx_array){NULL, {IPUSIM_FLOAT, {1, {given->n_floats}}}, given->floats};
    else if (given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS)
        array = (struct onnx_array){NULL, {IPUSIM_INT64, {1, {given->n_ints}}}, given->ints};
    else
        call_fail(call, "the attribute '%s' holds no numbers", given->name);
    array.data = array.data ? array.data : "";
    if (given->t && array.type.dtype == TYPE_NONE)
        graph_fail(call->graph, "unsupported_type", "its value is %s, which is not supported",
                   onnx_type_name(given->t->data_type));
    if (graph_ok(call->graph) && call_wants(call, 0))
        value_take_array(call->graph, call->outputs[0], &array);
}

static unsigned clamp_axis(int64_t axis, unsigned rank) {
    axis += axis < 0 ? rank : 0;
    return axis < 0 ? 0 : (unsigned)min_u64((uint64_t)axis, rank);
}

void lower_shape(struct call *call) {
    const struct shape *shape = &call->inputs[0]->shape;
    unsigned start = clamp_axis(attribute_integer(call, "start", 0), shape->rank);
    unsigned end = clamp_axis(attribute_integer(call, "end", shape->rank), shape->rank);
    int64_t *sizes =
        give_known(call, 0, IPUSIM_INT64, (struct shape){1, {end > start ? end - start : 0}});
    for (unsigned axis = start; sizes && axis < end; axis++)
        sizes[axis - start] = (int64_t)shape->sizes[axis];
}

void lower_size(struct call *call) {
    int64_t *size = give_known(call, 0, IPUSIM_INT64, (struct shape){0});
    if (size)
        *size = (int64_t)value_elements(call->inputs[0]);
}

/* The start, the limit and the step. */
enum { RANGE_INPUTS = 3 };

static void *give_range(struct call *call, bool is_finite, uint64_t count) {
    if (!is_finite)
        return call_fail(call, "it needs three scalars that give a finite range");
    return give_known(call, 0, call->inputs[0]->dtype, (struct shape){1, {count}});
}

static void integer_range(struct call *call, ipusim_type dtype) {
    exact_integer start = array_exact(dtype, call->inputs[0]->data, 0);
    exact_integer limit = array_exact(dtype, call->inputs[1]->data, 0);
    exact_integer step = array_exact(dtype, call->inputs[2]->data, 0);
    exact_integer count = step ? (limit - start + step - (step > 0 ? 1 : -1)) / step : 0;
    void *data = give_range(call, step && count <= INT32_MAX, count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && i < count; i++)
        array_store_exact(dtype, data, i, start + i * step);
}

static void real_range(struct call *call, ipusim_type dtype) {
    double start = array_element(dtype, call->inputs[0]->data, 0);
    double limit = array_element(dtype, call->inputs[1]->data, 0);
    double step = array_element(dtype, call->inputs[2]->data, 0);
    double count = ceil((limit - start) / step);
    bool is_finite = isfinite(count) && count <= INT32_MAX;
    void *data = give_range(call, is_finite, is_finite && count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && (double)i < count; i++)
        array_store(dtype, data, i, start + (double)i * step);
}

void lower_range(struct call *call) {
    bool are_scalars = call_check_same_type(call, 0, RANGE_INPUTS);
    for (size_t i = 0; i < RANGE_INPUTS; i++)
        are_scalars &= value_elements(call->inputs[i]) == 1;
    ipusim_type dtype = call->inputs[0]->dtype;
    if (!are_scalars)
        give_range(call, false, 0);
    else if (type_is_floating(dtype))
        real_range(call, dtype);
    else
        integer_range(call, dtype);
}

/* ---- Folding. In a graph of its own, each input is a constant that the views are taken of. ----
 */

static struct number element_of(const struct tensor *tensor, uint64_t index,
                                const struct call *call) {
    struct run run = view_run(tensor->view, index, 1);
    if (run.variable->id >= call->input_count)
        return load_number(IPUSIM_INT32, run.variable->data, 0); /* padding */
    const struct onnx_value *input = call->inputs[run.variable->id];
    return load_number(input->dtype, input->data, run.offset);
}

static void fold_views(struct call *call) {
    call->op->lower(call);
    for (size_t i = 0; graph_ok(call->graph) && i < call->output_count; i++) {
        struct onnx_value *value = call->outputs[i];
        const struct tensor *view = value ? value->tensor : NULL;
        void *data = view ? give_known(call, i, value->dtype, value->shape) : NULL;
        for (uint64_t at = 0; data && at < view->elements; at++)
            store_number(value->dtype, data, at, element_of(view, at, call));
    }
}

static double apply_to_reals(int32_t code, double a, double b) {
    switch (code) {
    case IPUSIM_OP_ABS: return fabs(a);
    case IPUSIM_OP_NEG: return -a;
    case IPUSIM_OP_CEIL: return ceil(a);
    case IPUSIM_OP_FLOOR: return floor(a);
    case IPUSIM_OP_SQRT: return sqrt(a);
    case IPUSIM_OP_RECIPROCAL: return 1 / a;
    case IPUSIM_OP_RELU: return a > 0 ? a : 0;
    case IPUSIM_OP_NOT: return a == 0;
    case IPUSIM_OP_ADD: return a + b;
    case IPUSIM_OP_SUB: return a - b;
    case IPUSIM_OP_MUL: return a * b;
    case IPUSIM_OP_DIV: return a / b;
    case IPUSIM_OP_MIN: return fmin(a, b);
    case IPUSIM_OP_MAX: return fmax(a, b);
    case IPUSIM_OP_AND: return a != 0 && b != 0;
    case IPUSIM_OP_OR: return a != 0 || b != 0;
    case IPUSIM_OP_EQUAL: return a == b;
    case IPUSIM_OP_LESS: return a < b;
    case IPUSIM_OP_LESS_EQUAL: return a <= b;
    case IPUSIM_OP_GREATER: return a > b;
    case IPUSIM_OP_GREATER_EQUAL: return a >= b;
    default: return a;
    }
}

static exact_integer divide(struct call *call, exact_integer a, exact_integer b) {
    if (!b)
        call_fail(call, "it divides an integer by zero");
    return b ? a / b : 0;
}

/* The result wraps when it is stored. */
static exact_integer apply_to_integers(struct call *call, exact_integer a, exact_integer b) {
    switch (call->op->code) {
    case IPUSIM_OP_ABS: return a < 0 ? -a : a;
    case IPUSIM_OP_NEG: return -a;
    case IPUSIM_OP_SQRT: call_check_floating(call, 0); return 0;
    case IPUSIM_OP_RECIPROCAL: return divide(call, 1, a);
    case IPUSIM_OP_RELU: return a > 0 ? a : 0;
    case IPUSIM_OP_NOT: return !a;
    case IPUSIM_OP_ADD: return a + b;
    case IPUSIM_OP_SUB: return a - b;
    case IPUSIM_OP_MUL: return (exact_integer)((uint64_t)a * (uint64_t)b);
    case IPUSIM_OP_DIV: return divide(call, a, b);
    case IPUSIM_OP_MIN: return a < b ? a : b;
    case IPUSIM_OP_MAX: return a > b ? a : b;
    case IPUSIM_OP_AND: return a && b;
    case IPUSIM_OP_OR: return a || b;
    case IPUSIM_OP_EQUAL: return a == b;
    case IPUSIM_OP_LESS: return a < b;
    case IPUSIM_OP_LESS_EQUAL: return a <= b;
    case IPUSIM_OP_GREATER: return a > b;
    case IPUSIM_OP_GREATER_EQUAL: return a >= b;
    default: return a;
    }
}

static struct number apply(struct call *call, struct number a, struct number b) {
    if (a.is_real)
        return (struct number){true, .real = apply_to_reals(call->op->code, a.real, b.real)};
    return (struct number){.integer = apply_to_integers(call, a.integer, b.integer)};
}

static struct number fold_element(struct call *call, ipusim_type dtype, uint64_t index) {
    struct number result = element_of(call->inputs[0]->tensor, index, call);
    if (call->op->code == IPUSIM_OP_SELECT) {
        bool is_true = cast_number(IPUSIM_BOOL, result).integer;
        return element_of(call->inputs[is_true ? 1 : 2]->tensor, index, call);
    }
    if (call->op->most_inputs == 1)
        return apply(call, result, result);
    for (size_t i = 1; i < call->input_count; i++) {
        struct number operand = element_of(call->inputs[i]->tensor, index, call);
        result = cast_number(dtype, apply(call, result, operand));
    }
    return result;
}

static void fold_elementwise(struct call *call) {
    ipusim_type dtype = elementwise_dtype(call);
    struct shape shape = {0};
    for (size_t i = 0; i < call->input_count; i++)
        if (!shape_broadcast(&shape, &call->inputs[i]->shape))
            call_fail(call, "the shapes %s and %s do not broadcast",
                      shape_text(call->graph, &shape),
                      shape_text(call->graph, &call->inputs[i]->shape));
    uint64_t elements = shape_product(&shape, 0, shape.rank);
    for (size_t i = 0; i < call->input_count && count_folded(call, elements); i++)
        call->inputs[i]->tensor =
            tensor_broadcast(call->inputs[i]->tensor, shape.rank, shape.sizes);
    void *data = graph_ok(call->graph) ? give_known(call, 0, dtype, shape) : NULL;
    for (uint64_t at = 0; data && at < elements && graph_ok(call->graph); at++)
        store_number(dtype, data, at, fold_element(call, dtype, at));
}

/* Input i becomes variable i of the call's graph. */
static bool stand_in_for_inputs(struct call *call) {
    struct onnx_value *copies = graph_allocate(call->graph, call->input_count, sizeof *copies);
    struct onnx_value **inputs =
        graph_allocate(call->graph, call->input_count, sizeof(struct onnx_value *));
    for (size_t i = 0; inputs && i < call->input_count; i++) {
        if (call->inputs[i]) {
            copies[i] = *call->inputs[i];
            inputs[i] = &copies[i];
        }
        copies[i].tensor = graph_add_variable(call->graph, IPUSIM_INT32, copies[i].shape.rank,
                                              copies[i].shape.sizes, copies[i].name);
    }
    call->inputs = inputs;
    return graph_ok(call->graph);
}

void fold_call(struct call *call) {
    if (call->op->folding == FOLDING_NONE) {
        call_fail(call, "its result determines a shape, but this operator cannot be folded at "
                        "compile time");
        return;
    }
    struct call folding = *call;
    if (!(folding.graph = graph_create(graph_target(call->graph)))) {
        (void)fail_memory(graph_error(call->graph));
        return;
    }
    if (stand_in_for_inputs(&folding))
        (call->op->folding == FOLDING_VIEW ? fold_views : fold_elementwise)(&folding);
    graph_take_error(folding.graph, graph_error(call->graph));
    graph_destroy(folding.graph);
}
