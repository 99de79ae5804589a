/* Fusion. A node whose work ends element by element may leave its result as an expression, which
 * the element-wise nodes that read it make a part of their own loop. */
#include <stdlib.h>

#include "src/frontends/onnx/lowering.h"

/* Keeps a loop within the limits on an expression, and most of its values in registers. */
enum { MOST_FUSED_SIZE = 32, MOST_LEAVES = 64 };

/* The loop in which a value is read: the number of its last node, plus one. */
enum { NO_READER = 0, NO_SINGLE_LOOP = -1 };

static void note_reader(int64_t *loops, size_t value, int64_t loop) {
    loops[value] = loops[value] == NO_READER || loops[value] == loop ? loop : NO_SINGLE_LOOP;
}

static void find_sole_readers(struct lowering *lowering) {
    size_t *reads = graph_allocate(lowering->graph, lowering->value_count + 1, sizeof *reads);
    for (size_t i = 0; reads && i < lowering->network->outputs.count; i++)
        reads[lowering->outputs[i] - lowering->values]++;
    for (size_t i = 0; reads && i < lowering->node_count; i++) {
        struct onnx_node *node = &lowering->nodes[i];
        for (size_t k = 0; k < node->input_count; k++)
            if (node_reads(node, k))
                node->inputs[k]->plan.sole_reader =
                    reads[node->inputs[k] - lowering->values]++ ? NULL : node;
    }
}

bool choose_fused(struct lowering *lowering) {
    find_sole_readers(lowering);
    int64_t *loops = graph_allocate(lowering->graph, lowering->value_count + 1, sizeof *loops);
    const struct onnx_value *values = lowering->values;
    for (size_t i = 0; loops && i < lowering->network->outputs.count; i++)
        loops[lowering->outputs[i] - values] = NO_SINGLE_LOOP;
    for (size_t i = lowering->node_count; loops && i-- > 0;) {
        const struct onnx_node *node = &lowering->nodes[i];
        struct onnx_value *result = node->outputs[0];
        int64_t loop = (int64_t)i + 1;
        if (result && (result->plan.is_fused = loops[result - values] > NO_READER))
            loop = loops[result - values];
        for (size_t k = 0; k < node->input_count; k++)
            if (node_reads(node, k))
                note_reader(loops, (size_t)(node->inputs[k] - values),
                            node->op->traits & FUSES ? loop : NO_SINGLE_LOOP);
    }
    return loops;
}

/* ---- Evaluation in memory order ---- */

struct replacement {
    const struct expr *old, *new;
};

struct alignment {
    ARRAY(struct replacement) nodes; /* each after its operands */
    const struct tensor *leaves[MOST_LEAVES];
    size_t leaf_count;
};

static const struct replacement *find_node(const struct alignment *work, const struct expr *expr) {
    for (size_t i = work->nodes.count; i-- > 0;)
        if (work->nodes.items[i].old == expr)
            return &work->nodes.items[i];
    return NULL;
}

static size_t find_leaf(const struct alignment *work, const struct tensor *tensor) {
    size_t i = 0;
    while (i < work->leaf_count && work->leaves[i] != tensor)
        i++;
    return i;
}

static bool list_nodes(struct alignment *work, const struct expr *expr) {
    if (!expr || find_node(work, expr))
        return true;
    for (size_t i = 0; i < COUNT_OF(expr->operands); i++)
        if (!list_nodes(work, expr->operands[i]))
            return false;
    if (expr->kind == EXPR_TENSOR && find_leaf(work, expr->tensor) == work->leaf_count) {
        if (work->leaf_count == MOST_LEAVES)
            return graph_fail(expr->graph, "expression_too_large", "it has too many operands");
        work->leaves[work->leaf_count++] = expr->tensor;
    }
    struct replacement *added = ARRAY_PUSH(work->nodes);
    if (added)
        added->old = expr;
    return added || fail_memory(graph_error(expr->graph));
}

static const struct expr *rebuild(const struct alignment *work, const struct expr *old) {
    struct expr *node = graph_allocate(old->graph, 1, sizeof *node);
    if (!node)
        return NULL;
    *node = *old;
    node->shape = (struct shape){0};
    for (size_t i = 0; i < COUNT_OF(old->operands) && old->operands[i]; i++) {
        node->operands[i] = find_node(work, old->operands[i])->new;
        shape_broadcast(&node->shape, &node->operands[i]->shape);
    }
    return node;
}

const struct tensor *evaluate_in_order(struct program *steps, const struct expr *expr,
                                       const char *name) {
    struct alignment work = {0};
    const struct tensor *result = NULL;
    if (expr && list_nodes(&work, expr) && work.leaf_count) {
        const struct expr *aligned[MOST_LEAVES], *last = NULL;
        struct axis_order order = align_operands(work.leaves, work.leaf_count, aligned);
        for (size_t i = 0; i < work.nodes.count && graph_ok(expr->graph); i++) {
            const struct expr *old = work.nodes.items[i].old;
            last = work.nodes.items[i].new = old->kind == EXPR_TENSOR
                                                 ? aligned[find_leaf(&work, old->tensor)]
                                                 : rebuild(&work, old);
        }
        result = graph_ok(expr->graph) ? evaluate_aligned(steps, last, &order, name) : NULL;
    } else if (expr) {
        result = op_evaluate(steps, expr, name);
    }
    free(work.nodes.items);
    return result;
}

const struct tensor *node_map(struct onnx_node *node, const char *text,
                              const struct tensor *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    return evaluate_in_order(node->steps,
                             expr_parse(node->graph, text, strlen(text), operands, count), NULL);
}

/* ---- Between nodes ---- */

struct shape node_broadcast_shape(struct onnx_node *node) {
    struct shape shape = {0};
    for (size_t i = 0; i < node->input_count; i++)
        if (node_reads(node, i) && !shape_broadcast(&shape, &node->inputs[i]->shape))
            node_fail(node, "the shapes %s and %s do not broadcast",
                      shape_text(node->graph, &shape),
                      shape_text(node->graph, &node->inputs[i]->shape));
    return shape;
}

/* An expression that would be worked out once for each copy of an element is computed first. */
static bool is_repeated(const struct onnx_node *node, const struct onnx_value *value) {
    for (size_t i = 0; i < node->input_count; i++) {
        struct shape both = value->shape;
        if (node_reads(node, i) && shape_broadcast(&both, &node->inputs[i]->shape) &&
            shape_elements(&both) > value_elements(value))
            return true;
    }
    return false;
}

const struct expr *input_expr(struct onnx_node *node, size_t index) {
    const struct onnx_value *value = node_input(node, index);
    if (value && value->pending && !value->tensor && !is_repeated(node, value) &&
        node->fused_size + value->pending_size < MOST_FUSED_SIZE) {
        node->fused_size += value->pending_size;
        return value->pending;
    }
    node->fused_size++;
    return expr_tensor(input_tensor(node, index));
}

void node_give_expr(struct onnx_node *node, const struct expr *expr, ipusim_type dtype,
                    const char *name) {
    if (!expr || !node_wants(node, 0) || !node_describe(node, 0, &expr->shape, expr->type, dtype))
        return;
    struct onnx_value *value = node->outputs[0];
    if (expr->kind == EXPR_TENSOR) {
        value->tensor = expr->tensor;
    } else if (value->plan.is_fused || value->quantised.codes) {
        value->pending = expr;
        value->pending_size = (unsigned)max_u64(node->fused_size + 1, expr->depth);
    } else {
        value->tensor = evaluate_in_order(node->steps, expr, name);
    }
}

void node_give_float(struct onnx_node *node, const struct expr *expr, const char *name) {
    ipusim_type dtype = node->inputs[0]->dtype, type = node_tile_type(node, dtype);
    bool keeps_infinity = type == IPUSIM_HALF && node_may_meet_infinity(node);
    node_give_expr(node, keeps_infinity ? expr_convert(expr, type) : expr_cast(expr, type), dtype,
                   name);
}
