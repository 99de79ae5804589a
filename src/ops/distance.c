/* Distances between rows: those that broadcast against each other, or all pairs. */
#include "src/ops/layout.h"
#include "src/ops/reduce.h"

static const char *const metric_names[] = {"dot", "l2", "squared_l2", "cosine"};

static bool is_metric(struct graph *graph, ipusim_metric metric) {
    if (metric < 0 || (size_t)metric >= COUNT_OF(metric_names))
        graph_fail(graph, "unknown_operator", "%d is not a metric", metric);
    return graph_ok(graph);
}

/* Folds the rows of two operands whose other axes broadcast. */
static const struct tensor *fold_rows(struct program *steps, enum fold fold, const struct tensor *a,
                                      const struct tensor *b) {
    struct shape shape = shape_of(a, a->rank), other = shape_of(b, b->rank);
    shape_broadcast(&shape, &other);
    unsigned last = shape.rank - 1;
    struct extent extent = {shape_product(&shape, 0, last), shape.sizes[last], 1};
    if (!extent.outer || !extent.length)
        return operation_fill(steps, a->graph, IPUSIM_FLOAT, last, shape.sizes, 0);
    const struct tensor *many = a->elements < b->elements ? b : a, *few = many == a ? b : a;
    many = tensor_broadcast(many, shape.rank, shape.sizes);
    if (few->elements != extent.length)
        few = tensor_broadcast(few, shape.rank, shape.sizes);
    return tensor_reshape(reduce_middle(steps, fold, extent, many, few), last, shape.sizes);
}

static const struct expr *cosine_distance(struct program *steps, const struct tensor *a,
                                          const struct tensor *b) {
    const struct tensor *sums[3];
    sums[0] = fold_rows(steps, FOLD_PRODUCTS, a, b);
    sums[1] = fold_rows(steps, FOLD_PRODUCTS, a, a);
    sums[2] = fold_rows(steps, FOLD_PRODUCTS, b, b);
    static const char text[] = "select(b == 0 | c == 0, 1, 1 - a * rsqrt(b) * rsqrt(c))";
    return expr_parse(a->graph, text, sizeof text - 1, sums, COUNT_OF(sums));
}

static bool rows_match(const struct tensor *a, const struct tensor *b, const char *name) {
    struct shape shape = shape_of(a, a->rank), other = shape_of(b, b->rank);
    if (a->type != b->type)
        graph_fail(a->graph, "type_error", "%s: the operands are %s and %s; cast one of them", name,
                   type_name(a->type), type_name(b->type));
    else if (!a->rank || !b->rank || a->shape[a->rank - 1] != b->shape[b->rank - 1] ||
             !shape_broadcast(&shape, &other))
        graph_fail(a->graph, "shape_error",
                   "%s: %s and %s need rows of one length, and other axes that broadcast", name,
                   graph_shape_text(a), graph_shape_text(b));
    return graph_ok(a->graph) && operand_is_floating(a, name);
}

const struct tensor *op_distance(struct program *program, ipusim_metric metric,
                                 const struct tensor *a, const struct tensor *b, const char *name) {
    if (!operand_prepare(a) || !operand_prepare(b))
        return NULL;
    if (!is_metric(a->graph, metric) || !rows_match(a, b, metric_names[metric]))
        return NULL;
    struct operation operation = {OPERATION_DISTANCE, .operands = {a, b}, .variant = metric};
    struct program *steps = graph_add_program(a->graph);
    if (!(a = operand_in_order(steps, a)) || !(b = operand_in_order(steps, b)))
        return NULL;
    enum fold fold = metric == IPUSIM_METRIC_DOT ? FOLD_PRODUCTS : FOLD_SQUARED_DIFFERENCES;
    const struct expr *value = metric == IPUSIM_METRIC_COSINE
                                   ? cosine_distance(steps, a, b)
                                   : expr_tensor(fold_rows(steps, fold, a, b));
    if (metric == IPUSIM_METRIC_L2)
        value = expr_unary(IPUSIM_OP_SQRT, value);
    operation.result = op_evaluate(steps, expr_cast(value, a->type), "finish");
    return operation_record(program, steps, name ? name : metric_names[metric], operation);
}

static const struct tensor *squared_norms(struct program *steps, const struct tensor *rows) {
    struct program *own = graph_add_program(rows->graph);
    return operation_finish(steps, own, "norms", fold_rows(own, FOLD_PRODUCTS, rows, rows));
}

/* The product of all pairs, and the rows' norms, give every metric. */
const struct tensor *op_pairwise_distance(struct program *program, ipusim_metric metric,
                                          const struct tensor *queries,
                                          const struct tensor *vectors, const char *name) {
    static const char *const formulas[] = {[IPUSIM_METRIC_L2] = "sqrt(max(b + c - 2 * a, 0))",
                                           [IPUSIM_METRIC_SQUARED_L2] = "max(b + c - 2 * a, 0)",
                                           [IPUSIM_METRIC_COSINE] = "1 - a * b * c"};
    if (!operand_prepare(queries) || !operand_prepare(vectors) ||
        !is_metric(queries->graph, metric))
        return NULL;
    if (queries->rank != 2 || vectors->rank != 2 || queries->shape[1] != vectors->shape[1])
        return graph_fail(queries->graph, "shape_error",
                          "pairwise_distance: %s and %s are not [Q, D] and [N, D]",
                          graph_shape_text(queries), graph_shape_text(vectors));
    struct program *steps = graph_add_program(queries->graph);
    const struct tensor *terms[3] = {op_matmul(steps, queries, tensor_transpose(vectors),
                                               &(ipusim_matmul_options){.float_result = 1}, NULL)};
    if (terms[0] && metric != IPUSIM_METRIC_DOT) {
        terms[1] = RESHAPE(squared_norms(steps, queries), queries->shape[0], 1);
        terms[2] = squared_norms(steps, vectors);
        for (int i = 1; i < 3 && metric == IPUSIM_METRIC_COSINE; i++)
            terms[i] = op_map(steps, "select(a == 0, 0, rsqrt(a))", &terms[i], 1, "scale");
        terms[0] = op_map(steps, formulas[metric], terms, COUNT_OF(terms), "finish");
    }
    return operation_finish(program, steps, name ? name : metric_names[metric], terms[0]);
}
