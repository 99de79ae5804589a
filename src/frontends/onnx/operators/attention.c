/* Attention and rotary embeddings. Heads are [batch][head][token][size]. */
#include "src/frontends/onnx/operators/shared.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };
/* The stages of the scores, as the attribute qk_matmul_output_mode counts them. */
enum stage { SCALED, MASKED, CAPPED, NORMALISED };

/* An input of three axes is [batch][token][head * size], and has an attribute for its heads. */
static const struct tensor *input_heads(struct onnx_node *node, size_t input, const char *count) {
    const struct tensor *x = node_check_rank(node, input, 3, 4) ? input_tensor(node, input) : NULL;
    if (!x || x->rank == 4)
        return x;
    uint64_t heads = attribute_count(node, count, 0);
    if (x->shape[2] % heads)
        return node_fail(node, "'%s' of shape %s is not %" PRIu64 " heads",
                         node->inputs[input]->name, graph_shape_text(x), heads);
    return SHUFFLED(RESHAPED(x, x->shape[0], x->shape[1], heads, x->shape[2] / heads), 0, 2, 1, 3);
}

static void give_heads(struct onnx_node *node, const struct tensor *y) {
    if (y && node->inputs[0]->shape.rank == 3)
        y = RESHAPED(SHUFFLED(y, 0, 2, 1, 3), y->shape[0], y->shape[2], y->shape[1] * y->shape[3]);
    node_result(node, y);
}

/* Keys or values, after those of earlier tokens. */
static const struct tensor *with_past(struct onnx_node *node, size_t input, size_t past) {
    const struct tensor *x = input_heads(node, input, "kv_num_heads");
    if (node_input(node, past) && node_check_rank(node, past, 4, 4))
        x = tensor_concat((const struct tensor *[]){input_tensor(node, past), x}, 2, 2);
    node_give(node, input, x, node->inputs[input]->dtype);
    return x;
}

static const struct expr *masked(struct onnx_node *node, const struct expr *scores,
                                 uint64_t queries, uint64_t keys) {
    const struct tensor *mask = node_check_rank(node, MASK, 1, 4) ? input_tensor(node, MASK) : NULL;
    if (mask) {
        bool is_bool = mask->type == IPUSIM_BOOL;
        uint64_t given = mask->shape[mask->rank - 1];
        if (!is_bool && given < keys)
            mask = convert_aligned(node->steps, mask, IPUSIM_FLOAT);
        if (mask && given < keys && (given > 1 || node->opset >= 24))
            mask = pad_or_cut(mask, mask->rank - 1, 0, (int64_t)(keys - given),
                              is_bool ? 0 : -INFINITY);
        scores =
            FORMULA(is_bool ? "select(b, a, -inf)" : "a + float32(b)", scores, expr_tensor(mask));
    }
    /* Positions are floats, which keeps the loop vectorised. */
    const struct expr *columns = expr_tensor(counting(node->graph, IPUSIM_FLOAT, 0, keys, 1, 0));
    if (attribute_integer(node, "is_causal", 0)) {
        const struct onnx_value *past = node_input(node, PAST_KEY);
        const struct tensor *rows = counting(
            node->graph, IPUSIM_FLOAT, past ? (int64_t)past->shape.sizes[2] : 0, queries, 2, 0);
        scores = FORMULA("select(b > c, -inf, a)", scores, columns, expr_tensor(rows));
    }
    if (node_input(node, KEY_LENGTHS))
        scores = FORMULA("select(b < c, a, -inf)", scores, columns,
                         expr_tensor(along_axis(input_in_float(node, KEY_LENGTHS), 4, 0)));
    return scores;
}

static void lower_attention(struct onnx_node *node) {
    enum { SCORES_OUTPUT = 3 };
    const struct tensor *q =
        node_check_same_type(node, QUERY, MASK) ? input_heads(node, QUERY, "q_num_heads") : NULL;
    const struct tensor *k = with_past(node, KEY, PAST_KEY),
                        *v = with_past(node, VALUE, PAST_VALUE);
    if (!q || !k || !v)
        return;
    uint64_t batch = q->shape[0], heads = q->shape[1], queries = q->shape[2];
    uint64_t shared = k->shape[1], keys = k->shape[2];
    if (!shared || heads % shared || v->shape[1] != shared) {
        node_fail(node, "its %" PRIu64 " heads do not share %" PRIu64 " heads of keys and values",
                  heads, shared);
        return;
    }
    /* The heads that share their keys are more rows of one product. */
    uint64_t rows = heads / shared * queries;
    const struct tensor *products =
        nn_product(node->steps, RESHAPED(q, batch, shared, rows, q->shape[3]), tensor_transpose(k),
                   true, node->name);
    const struct expr *stages[NORMALISED];
    stages[SCALED] =
        expr_scalar(IPUSIM_OP_MUL, expr_tensor(RESHAPED(products, batch, heads, queries, keys)),
                    attribute_float(node, "scale", 1 / sqrt((double)q->shape[3])));
    stages[CAPPED] = stages[MASKED] = masked(node, stages[SCALED], queries, keys);
    double cap = attribute_float(node, "softcap", 0);
    if (cap > 0)
        stages[CAPPED] =
            FORMULA("tanh(a / b) * b", stages[MASKED], expr_constant(node->graph, cap));
    const struct tensor *weights =
        op_softmax(node->steps, op_evaluate(node->steps, stages[CAPPED], "scores"), 3, false, NULL);
    weights = convert_aligned(node->steps, weights, v->type);

    uint64_t mode = (uint64_t)attribute_integer(node, "qk_matmul_output_mode", SCALED);
    if (node_wants(node, SCORES_OUTPUT))
        node_give_converted(node, SCORES_OUTPUT,
                            mode >= NORMALISED ? weights
                                               : op_evaluate(node->steps, stages[mode], "scores"));
    const struct tensor *y =
        nn_product(node->steps, RESHAPED(weights, batch, shared, rows, keys), v, false, node->name);
    give_heads(node, RESHAPED(y, batch, heads, queries, v->shape[3]));
}

/* The cosines or sines as [batch][1][token][pair]. */
static const struct tensor *angles(struct onnx_node *node, size_t input,
                                   const struct tensor *positions) {
    unsigned rank = positions ? 2 : 3;
    const struct tensor *table =
        node_check_rank(node, input, rank, rank) ? input_tensor(node, input) : NULL;
    return with_axis(positions ? op_gather(node->steps, table, positions, 0, NULL) : table, 1);
}

static void lower_rotary_embedding(struct onnx_node *node) {
    enum { POSITIONS = 3 };
    bool is_valid =
        node_check_same_type(node, 0, POSITIONS) && node_check_rank(node, POSITIONS, 2, 2);
    const struct tensor *x = is_valid ? input_heads(node, 0, "num_heads") : NULL, *positions = NULL;
    if (!x)
        return;
    if (node_input(node, POSITIONS)) {
        positions = input_as_indices(node, POSITIONS);
        node_indexes(node, POSITIONS, node->inputs[1]->shape.sizes[0]);
    }
    const struct tensor *cosines = angles(node, 1, positions), *sines = angles(node, 2, positions);
    uint64_t size = x->shape[3],
             turned = (uint64_t)attribute_integer(node, "rotary_embedding_dim", 0);
    uint64_t pairs = (turned ? turned : size) / 2;
    if (!cosines || !sines || cosines->shape[3] != pairs || sines->shape[3] != pairs ||
        2 * pairs > size) {
        node_fail(node, "its cosines and sines are not one for each of %" PRIu64 " pairs", pairs);
        return;
    }
    bool is_interleaved = attribute_integer(node, "interleaved", 0);
    int64_t step = is_interleaved ? 2 : 1;
    const struct expr *letters[] = {
        as_float(tensor_stride(x, 3, 0, pairs, step)),
        as_float(tensor_stride(x, 3, is_interleaved ? 1 : pairs, pairs, step)), as_float(cosines),
        as_float(sines)};
    static const char *const formulas[] = {"a * c - b * d", "a * d + b * c"};
    unsigned axis = is_interleaved ? 4 : 3;
    const struct tensor *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = with_axis(
            evaluate_in_order(node->steps,
                              expr_cast(expr_formula(formulas[i], letters, 4), x->type), "rotate"),
            axis);
    const struct tensor *parts[] = {
        RESHAPED(tensor_concat(halves, 2, axis), x->shape[0], x->shape[1], x->shape[2], 2 * pairs),
        tensor_slice(x, 3, 2 * pairs, size)};
    give_heads(node, tensor_concat(parts, 2, 3));
}

const struct onnx_operator attention_operators[] = {
    {"Attention", lower_attention, .inputs = {3, 7}, .extra_outputs = 3,
     .index_inputs = INPUT(KEY_LENGTHS), .traits = NEEDS_FLOATS | MAKES_INFINITY,
     .attributes = "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
                   "softmax_precision"},
    {"RotaryEmbedding", lower_rotary_embedding, .inputs = {3, 4}, .index_inputs = INPUT(3),
     .traits = NEEDS_FLOATS, .attributes = "interleaved num_heads rotary_embedding_dim"},
    {0}};
