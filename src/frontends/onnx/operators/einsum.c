/* Einsum, as batched products of two operands at a time, from left to right. */
#include "src/frontends/onnx/operators/shared.h"

/* The axes of an ellipsis come first, as in a result, and then the letters in ASCII's order. */
enum { FIRST_LETTER = TENSOR_MAX_RANK, LABELS = FIRST_LETTER + 52, MOST_OPERANDS = 32 };
typedef uint64_t label_set;

struct term {
    const struct tensor *tensor;
    unsigned rank, labels[TENSOR_MAX_RANK];
};

struct equation {
    struct onnx_node *node;
    struct term operands[MOST_OPERANDS], result;
    uint64_t sizes[LABELS];
    unsigned uses[LABELS], ellipsis_rank;
};

static label_set bit(unsigned label) { return (label_set)1 << label; }

static label_set labels_of(const struct term *term) {
    label_set set = 0;
    for (unsigned i = 0; i < term->rank; i++)
        set |= bit(term->labels[i]);
    return set;
}

static bool add_label(struct term *term, unsigned label) {
    if (term->rank == TENSOR_MAX_RANK)
        return false;
    term->labels[term->rank++] = label;
    return true;
}

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* Reads up to a comma, an arrow or the end. An ellipsis stands for `spread` axes. */
static bool read_term(const char **text, unsigned spread, struct term *term) {
    for (const char *at = *text; *at && *at != ',' && *at != '-'; at = *text) {
        bool is_ellipsis = strncmp(at, "...", 3) == 0;
        *text += is_ellipsis ? 3 : 1;
        for (unsigned i = 0; is_ellipsis && i < spread; i++)
            if (!add_label(term, FIRST_LETTER - spread + i))
                return false;
        unsigned letter = *at >= 'a' ? 26U + (unsigned)(*at - 'a') : (unsigned)(*at - 'A');
        if (!is_ellipsis && *at != ' ' &&
            (!is_letter(*at) || !add_label(term, FIRST_LETTER + letter)))
            return false;
    }
    return true;
}

static bool read_operand(struct equation *equation, const char **text, size_t input) {
    const struct shape *shape = &equation->node->inputs[input]->shape;
    struct term *term = &equation->operands[input], letters = {0};
    const char *ahead = *text;
    if (!read_term(&ahead, 0, &letters) || letters.rank > shape->rank ||
        !read_term(text, shape->rank - letters.rank, term) || term->rank != shape->rank)
        return false;
    equation->ellipsis_rank =
        (unsigned)max_u64(equation->ellipsis_rank, shape->rank - letters.rank);
    for (unsigned i = 0; i < term->rank; i++) {
        uint64_t *size = &equation->sizes[term->labels[i]];
        if (!equation->uses[term->labels[i]]++ || *size == 1)
            *size = shape->sizes[i];
        if (shape->sizes[i] != *size && shape->sizes[i] != 1)
            return false;
    }
    return true;
}

static bool read_equation(struct equation *equation, const char *text) {
    for (size_t i = 0; i < equation->node->input_count; i++)
        if ((i && *text++ != ',') || !read_operand(equation, &text, i))
            return false;
    struct term *result = &equation->result;
    bool is_implicit = !*text;
    for (unsigned label = 0; is_implicit && label < LABELS; label++)
        if ((label < FIRST_LETTER ? equation->uses[label] : equation->uses[label] == 1) &&
            !add_label(result, label))
            return false;
    if (is_implicit)
        return true;
    if (strncmp(text, "->", 2) != 0)
        return false;
    text += 2;
    bool is_valid = read_term(&text, equation->ellipsis_rank, result) && !*text;
    for (unsigned i = 0; i < result->rank; i++)
        is_valid &= equation->uses[result->labels[i]] > 0;
    return is_valid && (unsigned)__builtin_popcountll(labels_of(result)) == result->rank;
}

/* A view with each label once and at its full size: a repeated one takes the diagonal. */
static struct term distinct_view(const struct equation *equation, size_t input) {
    const struct term *given = &equation->operands[input];
    const struct shape *shape = &equation->node->inputs[input]->shape;
    struct term term = {0};
    uint64_t sizes[TENSOR_MAX_RANK] = {0};
    int64_t strides[TENSOR_MAX_RANK] = {0};
    for (unsigned i = 0; i < given->rank; i++) {
        unsigned place = 0;
        while (place < term.rank && term.labels[place] != given->labels[i])
            place++;
        if (place == term.rank)
            add_label(&term, given->labels[i]);
        sizes[place] = equation->sizes[given->labels[i]];
        strides[place] +=
            shape->sizes[i] == 1 ? 0 : (int64_t)shape_product(shape, i + 1, shape->rank);
    }
    term.tensor = tensor_strided(input_tensor(equation->node, input), 0, term.rank, sizes, strides);
    return term;
}

/* Appends the labels of `from` that are in the set, and gives the product of their sizes. */
static uint64_t take_labels(const struct equation *equation, const struct term *from, label_set set,
                            struct term *to) {
    uint64_t size = 1;
    for (unsigned i = 0; i < from->rank; i++) {
        if (!(set & bit(from->labels[i])))
            continue;
        size *= equation->sizes[from->labels[i]];
        if (!add_label(to, from->labels[i]))
            node_fail(equation->node, "a product would have more than %d axes", TENSOR_MAX_RANK);
    }
    return size;
}

/* With the axes of `order`, which has the same labels. */
static const struct tensor *arranged(const struct term *term, const struct term *order) {
    unsigned axes[TENSOR_MAX_RANK] = {0};
    for (unsigned i = 0; i < order->rank; i++)
        while (term->labels[axes[i]] != order->labels[i])
            axes[i]++;
    return tensor_shuffle(term->tensor, axes);
}

static const struct tensor *in_own_shape(const struct equation *equation, const struct term *term,
                                         const struct tensor *x) {
    struct shape shape = {.rank = term->rank};
    for (unsigned i = 0; i < term->rank; i++)
        shape.sizes[i] = equation->sizes[term->labels[i]];
    return with_shape(x, shape);
}

static struct term sum_all_but(const struct equation *equation, struct term term, label_set kept) {
    uint32_t axes = 0;
    for (unsigned i = 0; i < term.rank; i++)
        axes |= kept & bit(term.labels[i]) ? 0 : 1U << i;
    if (!axes || !term.tensor)
        return term;
    struct program *steps = equation->node->steps;
    struct term result = {0};
    take_labels(equation, &term, kept, &result);
    const struct tensor *sum = reduce_aligned(steps, IPUSIM_REDUCE_SUM, term.tensor, axes, NULL);
    result.tensor = in_own_shape(equation, &result, convert_aligned(steps, sum, term.tensor->type));
    return result;
}

/* [batch][rows][depth] by [batch][depth][columns]. The AMP takes no integers. */
static const struct tensor *multiply(struct onnx_node *node, const struct tensor *a,
                                     const struct tensor *b) {
    if (!a || !b)
        return NULL;
    if (a->shape[2] == 1)
        return MAP(node, "a * b", a, b);
    if (type_is_floating(a->type))
        return nn_product(node->steps, a, b, false, node->name);
    const struct tensor *terms = MAP(node, "a * b", with_axis(a, 3), with_axis(b, 1));
    return convert_aligned(
        node->steps, reduce_aligned(node->steps, IPUSIM_REDUCE_SUM, terms, 1 << 2, NULL), a->type);
}

static struct term contract(const struct equation *equation, struct term a, struct term b,
                            label_set kept) {
    a = sum_all_but(equation, a, kept | labels_of(&b));
    b = sum_all_but(equation, b, kept | labels_of(&a));
    label_set both = labels_of(&a) & labels_of(&b);
    struct term left = {0}, right = {0}, result = {0};
    uint64_t batch = take_labels(equation, &a, both & kept, &left);
    uint64_t rows = take_labels(equation, &a, ~both, &left);
    result = left;
    uint64_t depth = take_labels(equation, &a, both & ~kept, &left);
    take_labels(equation, &a, both & kept, &right);
    take_labels(equation, &a, both & ~kept, &right);
    uint64_t columns = take_labels(equation, &b, ~both, &right);
    take_labels(equation, &b, ~both, &result);
    const struct tensor *product =
        multiply(equation->node, RESHAPED(arranged(&a, &left), batch, rows, depth),
                 RESHAPED(arranged(&b, &right), batch, depth, columns));
    result.tensor = in_own_shape(equation, &result, product);
    return result;
}

static void lower_einsum(struct onnx_node *node) {
    const struct attribute *text = attribute_of_kind(node, "equation", ATTRIBUTE_TEXT);
    struct equation equation = {.node = node};
    if (!text || node->input_count > MOST_OPERANDS || !read_equation(&equation, text->texts[0]))
        node_fail(node, "the equation '%.80s' does not suit its inputs",
                  text ? text->texts[0] : "");
    if (!graph_ok(node->graph) || !node_check_same_type(node, 0, node->input_count))
        return;
    struct term total = distinct_view(&equation, 0);
    for (size_t i = 1; i < node->input_count && graph_ok(node->graph); i++) {
        label_set kept = labels_of(&equation.result);
        for (size_t later = i + 1; later < node->input_count; later++)
            kept |= labels_of(&equation.operands[later]);
        total = contract(&equation, total, distinct_view(&equation, i), kept);
    }
    total = sum_all_but(&equation, total, labels_of(&equation.result));
    if (graph_ok(node->graph))
        node_result(node, arranged(&total, &equation.result));
}

const struct onnx_operator einsum_operators[] = {
    {"Einsum", lower_einsum, .inputs = {1, ANY_COUNT},
     .traits = IS_PRODUCT | HAS_WEIGHTS | MAKES_INFINITY, .attributes = "equation"},
    {0}};
