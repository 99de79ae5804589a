/* What is worked out on the host: constants, shapes, and the arithmetic that shapes are made by. */
#include <math.h>

#include "src/frontends/onnx/lowering.h"
#include "src/graph/model.h"

enum { MOST_FOLDED_ELEMENTS = 1 << 24 }; /* of a whole model */

static bool count_folded(struct onnx_node *node, uint64_t elements) {
    node->lowering->folded_elements += min_u64(elements, UINT32_MAX);
    return node->lowering->folded_elements <= MOST_FOLDED_ELEMENTS ||
           node_fail(node,
                     "the tensors that determine shapes, or are otherwise folded, have more than "
                     "%d elements in all",
                     MOST_FOLDED_ELEMENTS);
}

/* Makes an output known, and gives the room for its elements. */
static void *give_known(struct onnx_node *node, size_t output, ipusim_type dtype,
                        struct shape shape) {
    uint64_t elements = shape_product(&shape, 0, shape.rank);
    if (!node_wants(node, output) || !count_folded(node, elements))
        return NULL;
    struct onnx_value *value = node->outputs[output];
    void *data = graph_allocate(node->lowering->graph, elements + 1, type_size(dtype));
    value->dtype = dtype;
    value->shape = shape;
    value->data = data;
    value->tensor = NULL;
    return data;
}

void lower_constant(struct onnx_node *node) {
    if (node->proto->n_attribute != 1) {
        node_fail(node, "it needs exactly one attribute");
        return;
    }
    const Onnx__AttributeProto *given = node->proto->attribute[0];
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
        node_fail(node, "the attribute '%s' holds no numbers", given->name);
    array.data = array.data ? array.data : "";
    if (given->t && array.type.dtype == TYPE_NONE)
        graph_fail(node->graph, "unsupported_type", "its value is %s, which is not supported",
                   onnx_type_name(given->t->data_type));
    if (graph_ok(node->graph) && node_wants(node, 0))
        value_take_array(node->graph, node->outputs[0], &array);
}

static unsigned clamp_axis(int64_t axis, unsigned rank) {
    axis += axis < 0 ? rank : 0;
    return axis < 0 ? 0 : (unsigned)min_u64((uint64_t)axis, rank);
}

void lower_shape(struct onnx_node *node) {
    const struct shape *shape = &node->inputs[0]->shape;
    unsigned start = clamp_axis(attribute_integer(node, "start", 0), shape->rank);
    unsigned end = clamp_axis(attribute_integer(node, "end", shape->rank), shape->rank);
    int64_t *sizes =
        give_known(node, 0, IPUSIM_INT64, (struct shape){1, {end > start ? end - start : 0}});
    for (unsigned axis = start; sizes && axis < end; axis++)
        sizes[axis - start] = (int64_t)shape->sizes[axis];
}

void lower_size(struct onnx_node *node) {
    int64_t *size = give_known(node, 0, IPUSIM_INT64, (struct shape){0});
    if (size)
        *size = (int64_t)value_elements(node->inputs[0]);
}

/* The start, the limit and the step. */
enum { RANGE_INPUTS = 3 };

static void *give_range(struct onnx_node *node, bool is_finite, uint64_t count) {
    if (!is_finite)
        return node_fail(node, "it needs three scalars that give a finite range");
    return give_known(node, 0, node->inputs[0]->dtype, (struct shape){1, {count}});
}

static void integer_range(struct onnx_node *node, ipusim_type dtype) {
    exact_integer start = array_exact(dtype, node->inputs[0]->data, 0);
    exact_integer limit = array_exact(dtype, node->inputs[1]->data, 0);
    exact_integer step = array_exact(dtype, node->inputs[2]->data, 0);
    exact_integer count = step ? (limit - start + step - (step > 0 ? 1 : -1)) / step : 0;
    void *data = give_range(node, step && count <= INT32_MAX, count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && i < count; i++)
        array_store_exact(dtype, data, i, start + i * step);
}

static void real_range(struct onnx_node *node, ipusim_type dtype) {
    double start = array_element(dtype, node->inputs[0]->data, 0);
    double limit = array_element(dtype, node->inputs[1]->data, 0);
    double step = array_element(dtype, node->inputs[2]->data, 0);
    double count = ceil((limit - start) / step);
    bool is_finite = isfinite(count) && count <= INT32_MAX;
    void *data = give_range(node, is_finite, is_finite && count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && (double)i < count; i++)
        array_store(dtype, data, i, start + (double)i * step);
}

void lower_range(struct onnx_node *node) {
    bool are_scalars = node_check_same_type(node, 0, RANGE_INPUTS);
    for (size_t i = 0; i < RANGE_INPUTS; i++)
        are_scalars &= value_elements(node->inputs[i]) == 1;
    ipusim_type dtype = node->inputs[0]->dtype;
    if (!are_scalars)
        give_range(node, false, 0);
    else if (type_is_floating(dtype))
        real_range(node, dtype);
    else
        integer_range(node, dtype);
}

/* ---- Folding. In a graph of its own, each input is a constant that the views are taken of. ----
 */

static struct number element_of(const struct tensor *tensor, uint64_t index,
                                const struct onnx_node *node) {
    struct run run = view_run(tensor->view, index, 1);
    if (run.variable->id >= node->input_count)
        return load_number(IPUSIM_INT32, run.variable->data, 0); /* padding */
    const struct onnx_value *input = node->inputs[run.variable->id];
    return load_number(input->dtype, input->data, run.offset);
}

static void fold_views(struct onnx_node *node) {
    node->op->lower(node);
    for (size_t i = 0; graph_ok(node->graph) && i < node->output_count; i++) {
        struct onnx_value *value = node->outputs[i];
        const struct tensor *view = value ? value->tensor : NULL;
        void *data = view ? give_known(node, i, value->dtype, value->shape) : NULL;
        for (uint64_t at = 0; data && at < view->elements; at++)
            store_number(value->dtype, data, at, element_of(view, at, node));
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

static exact_integer divide(struct onnx_node *node, exact_integer a, exact_integer b) {
    if (!b)
        node_fail(node, "it divides an integer by zero");
    return b ? a / b : 0;
}

/* The result wraps when it is stored. */
static exact_integer apply_to_integers(struct onnx_node *node, exact_integer a, exact_integer b) {
    switch (node->op->code) {
    case IPUSIM_OP_ABS: return a < 0 ? -a : a;
    case IPUSIM_OP_NEG: return -a;
    case IPUSIM_OP_SQRT: node_check_floating(node, 0); return 0;
    case IPUSIM_OP_RECIPROCAL: return divide(node, 1, a);
    case IPUSIM_OP_RELU: return a > 0 ? a : 0;
    case IPUSIM_OP_NOT: return !a;
    case IPUSIM_OP_ADD: return a + b;
    case IPUSIM_OP_SUB: return a - b;
    case IPUSIM_OP_MUL: return (exact_integer)((uint64_t)a * (uint64_t)b);
    case IPUSIM_OP_DIV: return divide(node, a, b);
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

static struct number apply(struct onnx_node *node, struct number a, struct number b) {
    if (a.is_real)
        return (struct number){true, .real = apply_to_reals(node->op->code, a.real, b.real)};
    return (struct number){.integer = apply_to_integers(node, a.integer, b.integer)};
}

static struct number fold_element(struct onnx_node *node, ipusim_type dtype, uint64_t index) {
    struct number result = element_of(node->inputs[0]->tensor, index, node);
    if (node->op->code == IPUSIM_OP_SELECT) {
        bool is_true = cast_number(IPUSIM_BOOL, result).integer;
        return element_of(node->inputs[is_true ? 1 : 2]->tensor, index, node);
    }
    if (node->op->inputs.most == 1)
        return apply(node, result, result);
    for (size_t i = 1; i < node->input_count; i++) {
        struct number operand = element_of(node->inputs[i]->tensor, index, node);
        result = cast_number(dtype, apply(node, result, operand));
    }
    return result;
}

static void fold_elementwise(struct onnx_node *node) {
    ipusim_type dtype = elementwise_dtype(node);
    struct shape shape = {0};
    for (size_t i = 0; i < node->input_count; i++)
        if (!shape_broadcast(&shape, &node->inputs[i]->shape))
            node_fail(node, "the shapes %s and %s do not broadcast",
                      shape_text(node->graph, &shape),
                      shape_text(node->graph, &node->inputs[i]->shape));
    uint64_t elements = shape_product(&shape, 0, shape.rank);
    for (size_t i = 0; i < node->input_count && count_folded(node, elements); i++)
        node->inputs[i]->tensor =
            tensor_broadcast(node->inputs[i]->tensor, shape.rank, shape.sizes);
    void *data = graph_ok(node->graph) ? give_known(node, 0, dtype, shape) : NULL;
    for (uint64_t at = 0; data && at < elements && graph_ok(node->graph); at++)
        store_number(dtype, data, at, fold_element(node, dtype, at));
}

/* Input i becomes variable i of the node's graph. */
static bool stand_in_for_inputs(struct onnx_node *node) {
    struct onnx_value *copies = graph_allocate(node->graph, node->input_count, sizeof *copies);
    struct onnx_value **inputs =
        graph_allocate(node->graph, node->input_count, sizeof(struct onnx_value *));
    for (size_t i = 0; inputs && i < node->input_count; i++) {
        if (node->inputs[i]) {
            copies[i] = *node->inputs[i];
            inputs[i] = &copies[i];
        }
        copies[i].tensor = graph_add_variable(node->graph, IPUSIM_INT32, copies[i].shape.rank,
                                              copies[i].shape.sizes, copies[i].name);
    }
    node->inputs = inputs;
    return graph_ok(node->graph);
}

void fold_node(struct onnx_node *node) {
    if (node->op->folding == FOLDING_NONE) {
        node_fail(node, "its result determines a shape, but this operator cannot be folded at "
                        "compile time");
        return;
    }
    struct onnx_node folding = *node;
    if (!(folding.graph = graph_create(graph_target(node->graph)))) {
        (void)fail_memory(graph_error(node->graph));
        return;
    }
    if (stand_in_for_inputs(&folding))
        (node->op->folding == FOLDING_VIEW ? fold_views : fold_elementwise)(&folding);
    graph_take_error(folding.graph, graph_error(node->graph));
    graph_destroy(folding.graph);
}
