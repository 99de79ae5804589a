/* Refuses a model for what can be seen without lowering it: its operators, opset and types. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/frontends/onnx/lowering.h"

struct missing_operator {
    const char *name, *first_node;
    size_t node_count;
};

struct missing {
    ARRAY(struct missing_operator) operators;
    struct name_table numbers;
    const struct network_node *misdated; /* a node whose opset is not supported */
    const char *sparse_name;
};

static bool note_missing(struct missing *missing, const struct network_node *node) {
    int32_t number = names_find(&missing->numbers, span_of(node->operator_name));
    if (number >= 0) {
        missing->operators.items[number].node_count++;
        return true;
    }
    struct missing_operator *added = ARRAY_PUSH(missing->operators);
    if (added)
        *added = (struct missing_operator){node->operator_name, node->name, 1};
    return added && names_set(&missing->numbers, span_of(node->operator_name),
                              (int32_t)missing->operators.count - 1);
}

static bool find_missing(const struct network *network, struct missing *missing) {
    if (network->sparse_name)
        missing->sparse_name = network->sparse_name;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const struct network_node *node = &network->nodes.items[i];
        const struct onnx_operator *op = onnx_operator_of(node);
        if (!op && !note_missing(missing, node))
            return false;
        /* An older model runs too if none of its operators has changed since. */
        if (op && !missing->misdated &&
            (node->opset < op->least_opset || node->opset > ONNX_MOST_OPSET))
            missing->misdated = node;
        for (size_t k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].kind == ATTRIBUTE_GRAPH &&
                !find_missing(node->attributes[k].graph, missing))
                return false;
    }
    return true;
}

static void refuse_missing(struct missing *missing, struct error *error) {
    struct buffer text = {0};
    for (size_t i = 0; i < missing->operators.count; i++) {
        const struct missing_operator *op = &missing->operators.items[i];
        bool is_one = op->node_count == 1;
        buffer_printf(&text, "\n  %s: %zu node%s", op->name, op->node_count, is_one ? "" : "s");
        if (*op->first_node)
            buffer_printf(&text, ", %s'%s'", is_one ? "" : "such as ", op->first_node);
    }
    fail_input(error, "the model uses operators that are not supported:%s", buffer_text(&text));
    error->class_name = "unsupported_operator";
    buffer_free(&text);
}

static bool check_input_types(const struct ipusim_model *model, struct error *error) {
    for (size_t i = 0; i < model->network.inputs.count; i++) {
        const struct declared_port *port = &model->network.inputs.items[i];
        if (port->is_tensor && (type_is_on_tiles(dtype_from_onnx(port->element)) ||
                                onnx_model_initializer(model, port->name)))
            continue;
        error->class_name = "unsupported_type";
        return fail_input(error, "the input '%s' is %s, which is not supported", port->name,
                          port->is_tensor ? onnx_type_name(port->element) : "not a tensor");
    }
    return true;
}

static bool refuse_opset(const struct network_node *node, struct error *error) {
    error->class_name = "unsupported_opset";
    return fail_input(error,
                      "the model has opset %" PRId64 ", but opsets %d to %d are supported, and "
                      "its %s is not supported as that opset defines it; export it with one of "
                      "those, or use onnx.version_converter",
                      node->opset,
                      (int)max_u64(ONNX_LEAST_OPSET, onnx_operator_of(node)->least_opset),
                      ONNX_MOST_OPSET, node->operator_name);
}

bool check_support(const struct ipusim_model *model, struct error *error) {
    struct missing missing = {0};
    if (!find_missing(&model->network, &missing))
        (void)fail_memory(error);
    else if (missing.operators.count)
        refuse_missing(&missing, error);
    free(missing.operators.items);
    names_free(&missing.numbers);
    if (error->status || !check_input_types(model, error))
        return false;
    if (missing.misdated)
        return refuse_opset(missing.misdated, error);
    return !missing.sparse_name ||
           fail_input(error, "the initializer '%s' is sparse, which is not supported",
                      missing.sparse_name);
}
