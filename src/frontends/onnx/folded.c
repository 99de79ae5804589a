/* Chooses what is worked out on the host: whatever a shape is made from, and arithmetic on
 * constants that the tiles cannot hold. */
#include "src/frontends/onnx/lowering.h"

static bool takes_as_shape(const struct onnx_node *node, size_t input) {
    return input < 8 && node->op->shape_inputs >> input & 1;
}

static bool is_too_wide_type(ipusim_type dtype) {
    return dtype != TYPE_NONE && !dtype_is_supported(dtype);
}

static bool exceeds_int32(const int64_t *values, uint64_t count) {
    for (uint64_t i = 0; i < count; i++)
        if (values[i] < INT32_MIN || values[i] > INT32_MAX)
            return true;
    return false;
}

static bool is_too_wide_array(const struct onnx_array *array) {
    if (array->type.dtype == IPUSIM_INT64)
        return exceeds_int32(array->data, npy_bytes(&array->type) / sizeof(int64_t));
    return is_too_wide_type(array->type.dtype);
}

/* The value of a Constant or ConstantOfShape. */
static bool has_too_wide_attribute(const struct onnx_node *node) {
    const Onnx__AttributeProto *tensor = attribute_find(node, "value");
    const Onnx__AttributeProto *one = attribute_find(node, "value_int");
    const Onnx__AttributeProto *several = attribute_find(node, "value_ints");
    if (tensor && tensor->t) {
        struct onnx_array array = tensor_proto_array(tensor->t);
        return is_too_wide_array(&array);
    }
    return (one && exceeds_int32(&one->i, 1)) ||
           (several && exceeds_int32(several->ints, several->n_ints));
}

static void mark_initializers(struct lowering *lowering) {
    const struct onnx_options *options = &lowering->options;
    for (size_t i = 0; i < lowering->model->initializers.count; i++) {
        const struct onnx_array *array = &lowering->model->initializers.items[i];
        struct onnx_value *value = find_value(lowering, array->name);
        value->is_constant = !find_feed(options, array->name);
        value->is_too_wide = is_too_wide_array(array);
    }
    for (size_t i = 0; i < options->variable_count; i++) {
        struct onnx_value *value = find_value(lowering, options->variables[i]);
        if (value)
            value->is_constant = false;
    }
}

static void mark_constants(const struct onnx_node *node) {
    bool is_constant = node->op->folding != FOLDING_NONE, takes_wide = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct onnx_value *input = node->inputs[i];
        bool is_range = node->op->lower == lower_range;
        if (!input ||
            (!is_range && (takes_as_shape(node, i) || node->op->folding == FOLDING_SOURCE)))
            continue;
        is_constant &= input->is_constant;
        takes_wide |= input->is_too_wide;
    }
    bool gives_wide = takes_wide || has_too_wide_attribute(node);
    const Onnx__AttributeProto *to = attribute_find(node, "to");
    if (to) {
        ipusim_type dtype = dtype_from_onnx(to->i);
        gives_wide = dtype == IPUSIM_INT64 ? takes_wide : is_too_wide_type(dtype);
    }
    for (size_t i = 0; is_constant && i < node->output_count; i++) {
        struct onnx_value *output = node->outputs[i];
        if (!output)
            continue;
        output->is_constant = true;
        output->is_too_wide = gives_wide;
        output->is_folded = takes_wide || gives_wide;
    }
}

/* Works back from what the host needs to everything that it is made from. */
static void mark_folded(struct onnx_node *node) {
    const char *shaped_node = NULL;
    for (size_t i = 0; node->op->folding != FOLDING_SOURCE && i < node->output_count; i++) {
        const struct onnx_value *output = node->outputs[i];
        node->is_folded |= output && output->is_folded;
        if (output && output->shaped_node)
            shaped_node = output->shaped_node;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        struct onnx_value *input = node->inputs[i];
        if (!input)
            continue;
        input->is_folded |= node->is_folded || takes_as_shape(node, i);
        if (takes_as_shape(node, i))
            input->shaped_node = node->name;
        else if (shaped_node)
            input->shaped_node = shaped_node;
    }
}

void choose_folded(struct lowering *lowering) {
    mark_initializers(lowering);
    for (size_t i = 0; i < lowering->node_count; i++)
        mark_constants(&lowering->nodes[i]);
    for (size_t i = lowering->node_count; i-- > 0;)
        mark_folded(&lowering->nodes[i]);
}
