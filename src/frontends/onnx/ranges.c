/* Bounds on integers. The tiles work on an int64 as a pair of words, which is several times slower
 * than one. So an int64 is held as int32 where constants, types and shapes prove that it fits. */
#include "src/frontends/onnx/lowering.h"

/* Beyond every type, and small enough that its square does not overflow. */
static const exact_integer UNBOUNDED = (exact_integer)1 << 63;

static exact_integer least_of(exact_integer a, exact_integer b) { return a < b ? a : b; }
static exact_integer most_of(exact_integer a, exact_integer b) { return a > b ? a : b; }

static struct range either(struct range a, struct range b) {
    return (struct range){least_of(a.least, b.least), most_of(a.most, b.most)};
}

static struct range type_bounds(ipusim_type type) {
    if (type_is_floating(type) || type_size(type) == sizeof(int64_t))
        return (struct range){-UNBOUNDED, UNBOUNDED};
    double least, most;
    type_range(type, &least, &most);
    return (struct range){(int64_t)least, (int64_t)most};
}

bool range_is_narrow(struct range range) {
    return range.least >= INT32_MIN && range.most <= INT32_MAX;
}

struct range value_range(const struct onnx_value *value) {
    if (value->has_range)
        return value->range;
    if (!value->data || type_is_floating(value->dtype))
        return type_bounds(value->tensor ? value->tensor->type : value->dtype);
    struct range range = {0, 0};
    for (uint64_t i = 0, count = value_elements(value); i < count; i++) {
        exact_integer element = least_of(array_exact(value->dtype, value->data, i), UNBOUNDED);
        range =
            i ? either(range, (struct range){element, element}) : (struct range){element, element};
    }
    return range;
}

/* A result that may wrap may be anything. */
void value_set_range(struct onnx_value *value, struct range range) {
    value->range = range;
    value->has_range = range.least >= INT64_MIN && range.most <= INT64_MAX;
}

static exact_integer magnitude(struct range range) { return most_of(-range.least, range.most); }

static struct range product(struct range a, struct range b) {
    exact_integer corners[] = {a.least * b.least, a.least * b.most, a.most * b.least,
                               a.most * b.most};
    struct range range = {corners[0], corners[0]};
    for (size_t i = 1; i < COUNT_OF(corners); i++)
        range = either(range, (struct range){corners[i], corners[i]});
    return range;
}

static struct range binary_range(ipusim_operator op, struct range a, struct range b) {
    bool is_positive = a.least >= 0 && b.least >= 0;
    switch (op) {
    case IPUSIM_OP_ADD: return (struct range){a.least + b.least, a.most + b.most};
    case IPUSIM_OP_SUB: return (struct range){a.least - b.most, a.most - b.least};
    case IPUSIM_OP_MUL: return product(a, b);
    case IPUSIM_OP_DIV: return (struct range){is_positive ? 0 : -magnitude(a), magnitude(a)};
    case IPUSIM_OP_REM:
    case IPUSIM_OP_MOD: {
        /* By zero, the remainder is the dividend. */
        exact_integer size = b.least > 0 ? b.most : most_of(magnitude(a), magnitude(b));
        return (struct range){is_positive ? 0 : -size, size};
    }
    case IPUSIM_OP_MIN: return (struct range){least_of(a.least, b.least), least_of(a.most, b.most)};
    case IPUSIM_OP_MAX: return (struct range){most_of(a.least, b.least), most_of(a.most, b.most)};
    case IPUSIM_OP_AND:
    case IPUSIM_OP_OR:
    case IPUSIM_OP_XOR:
        return range_is_narrow(either(a, b)) ? type_bounds(IPUSIM_INT32)
                                             : type_bounds(IPUSIM_INT64);
    default: return type_bounds(IPUSIM_INT64);
    }
}

struct range elementwise_range(const struct onnx_node *node) {
    struct range range = value_range(node->inputs[0]);
    switch (node->code) {
    case CODE_CAST: return range;
    case IPUSIM_OP_NEG: return (struct range){-range.most, -range.least};
    case IPUSIM_OP_NOT: return (struct range){~range.most, ~range.least};
    case IPUSIM_OP_ABS: return (struct range){0, magnitude(range)};
    case IPUSIM_OP_RELU: return (struct range){0, most_of(range.most, 0)};
    case IPUSIM_OP_SIGN: return (struct range){-1, 1};
    case IPUSIM_OP_SELECT:
        return either(value_range(node->inputs[1]), value_range(node->inputs[2]));
    case CODE_FORMULA: return type_bounds(IPUSIM_INT64);
    default: break;
    }
    for (size_t i = 1; i < node->input_count; i++) {
        ipusim_operator bound = i == 1 ? IPUSIM_OP_MAX : IPUSIM_OP_MIN;
        if (node->inputs[i])
            range = binary_range(node->code == IPUSIM_OP_CLIP ? bound : node->code, range,
                                 value_range(node->inputs[i]));
        if (range.least < INT64_MIN || range.most > INT64_MAX)
            range = type_bounds(IPUSIM_INT64);
    }
    return range;
}

struct range sum_range(const struct onnx_value *value, uint64_t count) {
    return product(value_range(value), (struct range){0, min_u64(count, INT64_MAX)});
}

struct onnx_value *value_widened(struct onnx_node *node, struct onnx_value *value) {
    if (!value || value->dtype != IPUSIM_INT64 ||
        value_tile_type(node->lowering, value) == IPUSIM_INT64)
        return value;
    struct onnx_value *wide = value_copy(node->graph, value);
    if (!wide)
        return value;
    value_set_range(wide, value_range(value));
    wide->stays_wide = true;
    wide->original = NULL;
    wide->pending = NULL;
    wide->tensor =
        value->data
            ? NULL
            : convert_aligned(node->steps, value_tensor(node->lowering, value, NULL), IPUSIM_INT64);
    return wide;
}

static bool holds_int64_data(const struct onnx_node *node, size_t input) {
    return node_reads(node, input) && node->inputs[input]->dtype == IPUSIM_INT64 &&
           !((node->op->shape_inputs | node->op->index_inputs) & INPUT(input));
}

static bool only_chooses(const struct onnx_operator *op) {
    return op->traits & CHOOSES || op->folding == FOLDING_VIEW;
}

void ranges_widen_inputs(struct onnx_node *node) {
    if (node->op->traits & (FUSES | OWN_RANGES) || !graph_ok(node->graph))
        return;
    bool widens = false;
    for (size_t i = 0; i < node->input_count; i++)
        widens |= holds_int64_data(node, i) &&
                  (!only_chooses(node->op) ||
                   value_tile_type(node->lowering, node->inputs[i]) == IPUSIM_INT64);
    struct onnx_value **inputs =
        widens ? graph_allocate(node->graph, node->input_count, sizeof(struct onnx_value *)) : NULL;
    for (size_t i = 0; inputs && i < node->input_count; i++)
        inputs[i] =
            holds_int64_data(node, i) ? value_widened(node, node->inputs[i]) : node->inputs[i];
    node->inputs = inputs ? inputs : node->inputs;
}

/* Padding, and an index that is out of range, give zeros. The least of no elements is anything. */
void ranges_finish(struct onnx_node *node) {
    if (!only_chooses(node->op) || !graph_ok(node->graph) || !holds_int64_data(node, 0) ||
        !value_elements(node->inputs[0]))
        return;
    struct range range = {0, 0};
    for (size_t i = 0; i < node->input_count; i++)
        if (holds_int64_data(node, i))
            range = either(range, value_range(node->inputs[i]));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !node->outputs[i]->has_range &&
            node->outputs[i]->dtype == IPUSIM_INT64)
            value_set_range(node->outputs[i], range);
}
