/* Chooses what is worked out on the host: whatever a shape is made from, and arithmetic on
 * constants of double precision, which the tiles cannot hold. */
#include "src/frontends/onnx/lowering.h"

/* ---- Forward: what is constant ---- */

static void mark_constants(struct lowering *lowering);

static void mark_initializers(struct lowering *lowering) {
    const struct onnx_options *options = &lowering->options;
    for (size_t i = 0; i < lowering->network->initializers.count; i++) {
        const struct onnx_array *array = &lowering->network->initializers.items[i];
        struct value_plan *plan = &lowering->values[i].plan;
        plan->is_constant = !find_feed(options, array->name) && !array->format;
        plan->is_double = array->type.dtype == IPUSIM_DOUBLE;
    }
    for (size_t i = 0; i < options->variable_count; i++) {
        struct onnx_value *value = find_value(lowering, options->variables[i]);
        if (value)
            value->plan.is_constant = false;
    }
}

static bool gives_double(const struct onnx_node *node, bool takes_double) {
    const struct attribute *to = attribute_find(node, "to"), *value = attribute_find(node, "value");
    if (to && to->kind == ATTRIBUTE_INTEGER)
        return dtype_from_onnx(to->integers[0]) == IPUSIM_DOUBLE;
    if (node_is(node, "CastLike"))
        return node->inputs[1]->plan.is_double;
    return takes_double ||
           (value && value->kind == ATTRIBUTE_TENSOR && value->tensor->type.dtype == IPUSIM_DOUBLE);
}

static void mark_body_constants(const struct onnx_node *node, struct lowering *body) {
    for (size_t i = 0, first = first_capture(node, body); i < body->network->captures.count; i++) {
        body->captures[i]->plan.is_constant = node->inputs[first + i]->plan.is_constant;
        body->captures[i]->plan.is_double = node->inputs[first + i]->plan.is_double;
    }
    mark_constants(body);
}

static void mark_node_constants(const struct onnx_node *node) {
    for (size_t i = 0; i < MOST_BODIES && node->bodies[i]; i++)
        mark_body_constants(node, node->bodies[i]);
    bool is_constant = node->op->folding != FOLDING_NONE, takes_double = false;
    for (size_t i = 0; i < node->input_count; i++) {
        bool is_shape = node->op->shape_inputs & INPUT(i) && node->op->folding != FOLDING_SOURCE;
        if (!node_reads(node, i) || is_shape)
            continue;
        is_constant &= node->inputs[i]->plan.is_constant;
        takes_double |= node->inputs[i]->plan.is_double;
    }
    for (size_t i = 0; is_constant && i < node->output_count; i++) {
        struct value_plan *plan = node->outputs[i] ? &node->outputs[i]->plan : NULL;
        if (!plan)
            continue;
        plan->is_constant = true;
        plan->is_double = gives_double(node, takes_double);
        plan->is_folded = takes_double || plan->is_double;
    }
}

static void mark_constants(struct lowering *lowering) {
    mark_initializers(lowering);
    for (size_t i = 0; i < lowering->node_count; i++)
        mark_node_constants(&lowering->nodes[i]);
}

/* ---- Backward: from what the host needs to everything that it is made from ---- */

static void mark_folded(struct lowering *lowering);

/* Whether that is news. `shaped_node` may be null. */
static bool demand(struct onnx_value *value, const char *shaped_node) {
    if (!value)
        return false;
    bool is_new = !value->plan.is_folded;
    value->plan.is_folded = true;
    value->plan.shaped_node = shaped_node ? shaped_node : value->plan.shaped_node;
    return is_new;
}

static bool pass_demand(const struct onnx_value *from, struct onnx_value *to) {
    return from && from->plan.is_folded && demand(to, from->plan.shaped_node);
}

static void mark_body(const struct onnx_node *node, struct lowering *body) {
    mark_folded(body);
    for (size_t i = 0, first = first_capture(node, body); i < body->network->captures.count; i++)
        pass_demand(body->captures[i], node->inputs[first + i]);
}

static void mark_branches(struct onnx_node *node) {
    if (node->inputs[0]->plan.is_constant)
        demand(node->inputs[0], NULL);
    for (size_t k = 0; k < MOST_BODIES; k++) {
        for (size_t i = 0; i < node->output_count; i++) {
            pass_demand(node->outputs[i], node->bodies[k]->outputs[i]);
            pass_demand(node->outputs[i], node->inputs[0]);
        }
        mark_body(node, node->bodies[k]);
    }
}

/* A Loop is unrolled if its count decides a shape, or if its body needs to know its inputs. Input
 * i + 1 of the body, the condition first, comes from its output i. */
static void mark_loop(struct onnx_node *node) {
    struct lowering *body = node->bodies[0];
    size_t inputs = body->network->inputs.count, carried = inputs - 2;
    node->is_unrolled |=
        node->output_count > carried ||
        (body->options.differentiable && node->inputs[0] && node->inputs[0]->plan.is_constant);
    for (size_t i = 0; i < carried; i++)
        node->is_unrolled |= pass_demand(node->outputs[i], body->outputs[1 + i]);
    for (bool has_news = true; has_news;) {
        mark_body(node, body);
        for (size_t i = 0; i < inputs; i++)
            node->is_unrolled |= body->inputs[i]->plan.is_folded;
        /* A loop that has no condition ignores its body's. */
        has_news = node->is_unrolled && node->inputs[1] && demand(body->outputs[0], node->name);
        for (size_t i = 1; i < inputs; i++)
            has_news |= pass_demand(body->inputs[i], body->outputs[i - 1]);
    }
    for (size_t i = 0; i < 2 && node->is_unrolled; i++)
        demand(node->inputs[i], node->name);
    for (size_t i = 2; i < inputs; i++)
        pass_demand(body->inputs[i], node->inputs[i]);
}

static void mark_node_folded(struct onnx_node *node) {
    const char *shaped_node = NULL;
    for (size_t i = 0; node->op->folding != FOLDING_SOURCE && i < node->output_count; i++) {
        const struct onnx_value *output = node->outputs[i];
        node->is_folded |= output && output->plan.is_folded;
        if (output && output->plan.shaped_node)
            shaped_node = output->plan.shaped_node;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->op->shape_inputs & INPUT(i))
            demand(node->inputs[i], node->name);
        else if (node->is_folded && node_reads(node, i))
            demand(node->inputs[i], shaped_node);
    }
}

static void mark_folded(struct lowering *lowering) {
    for (size_t i = lowering->node_count; i-- > 0;) {
        struct onnx_node *node = &lowering->nodes[i];
        if (node_is(node, "If"))
            mark_branches(node);
        else if (node_is(node, "Loop"))
            mark_loop(node);
        else if (node->bodies[0])
            mark_body(node, node->bodies[0]);
        else
            mark_node_folded(node);
    }
}

void choose_folded(struct lowering *lowering) {
    mark_constants(lowering);
    mark_folded(lowering);
}
