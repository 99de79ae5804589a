/* Tells a model's constants from its weights. ONNX stores both as initializers, so this goes by how
 * each is used, by its values and by its name. docs/training.md has the rules. */
#include <ctype.h>
#include <math.h>

#include "src/frontends/training/session.h"

/* BERT's mask is the mildest in common use. */
static const double MASKING_VALUE = -10000;

/* What is known of a tensor. */
enum {
    /* From what it is made of: */
    VARIES = 1 << 0,    /* with the model's inputs */
    IS_INPUT = 1 << 1,  /* or a view of one, perhaps shifted and scaled */
    IS_LAYER = 1 << 2,  /* a product with weights */
    IS_SCORES = 1 << 3, /* a product of two tensors that vary, perhaps scaled and masked */
    /* From how it is used, directly or through views and casts: */
    AS_WEIGHT = 1 << 4,  /* in a product or a normalisation */
    AS_BIAS = 1 << 5,    /* added to a layer */
    AS_SETTING = 1 << 6, /* of an operator */
    AS_SHAPE = 1 << 7,   /* by any path */
    AS_CONDITION = 1 << 8,
    AS_OPERAND = 1 << 9, /* of any other arithmetic */
    AS_FACTOR = 1 << 10,
    AS_DIVISOR = 1 << 11,
    ON_INPUT = 1 << 12,  /* subtracted from one */
    ON_SCORES = 1 << 13, /* on their way to a softmax */
    ON_QUERY = 1 << 14,  /* multiplies a tensor that scores are made of */
    TO_SCORES = 1 << 15,
    TO_SOFTMAX = 1 << 16,
    MADE_OF = VARIES | IS_INPUT | IS_LAYER | IS_SCORES
};

struct survey {
    struct name_table facts; /* by the tensor's name */
    bool failed;
};

static unsigned facts_of(const struct survey *survey, const char *name) {
    int32_t facts = names_find(&survey->facts, span_of(name));
    return facts >= 0 ? (unsigned)facts : 0;
}

static unsigned input_facts(const struct survey *survey, const struct network_node *node,
                            size_t i) {
    return i < node->inputs.count ? facts_of(survey, node->inputs.items[i]) : 0;
}

static void add_facts(struct survey *survey, const char *name, unsigned facts) {
    if (*name)
        survey->failed |=
            !names_set(&survey->facts, span_of(name), (int32_t)(facts | facts_of(survey, name)));
}

#define IS_ONE_OF(word, ...) is_listed((const char *const[]){__VA_ARGS__, NULL}, word)

static bool passes_elements(const struct onnx_operator *op) {
    return op->folding == FOLDING_VIEW || IS_ONE_OF(op->name, "Cast", "CastLike", "Dropout");
}

static unsigned result_facts(const struct survey *survey, const struct network_node *node) {
    const struct onnx_operator *op = onnx_operator_of(node);
    unsigned any = 0, varying = 0;
    for (size_t i = 0; op->folding != FOLDING_SOURCE && i < node->inputs.count; i++) {
        any |= input_facts(survey, node, i);
        varying += (input_facts(survey, node, i) & VARIES) != 0;
    }
    if (op->traits & IS_PRODUCT) {
        bool both_vary = input_facts(survey, node, 0) & input_facts(survey, node, 1) & VARIES;
        return (any & VARIES) | (both_vary ? IS_SCORES : IS_LAYER);
    }
    if (IS_ONE_OF(op->name, "Gather"))
        return (any & VARIES) | input_facts(survey, node, 0);
    if (passes_elements(op))
        return any;
    if (IS_ONE_OF(op->name, "Add", "Sub", "Mul", "Div", "Where"))
        return any & (varying == 1 ? MADE_OF : MADE_OF & ~IS_INPUT);
    return any & VARIES;
}

static bool is_setting(const struct onnx_operator *op, size_t input) {
    if (IS_ONE_OF(op->name, "BatchNormalization"))
        return input >= 3;
    if (IS_ONE_OF(op->name, "Attention"))
        return input == 3;
    if (IS_ONE_OF(op->name, "RNN", "GRU", "LSTM"))
        return input >= 4 && input <= 6;
    return input >= 1 && IS_ONE_OF(op->name, "Clip", "Dropout", "Pad", "Pow", "Gather", "OneHot",
                                   "RotaryEmbedding", "QuantizeLinear", "DequantizeLinear",
                                   "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss");
}

static unsigned arithmetic_use(const char *op, size_t input, unsigned other, unsigned result) {
    unsigned use = AS_OPERAND | (result & TO_SOFTMAX);
    if (result & IS_SCORES && result & TO_SOFTMAX)
        use |= ON_SCORES;
    if (IS_ONE_OF(op, "Add") && other & IS_LAYER && !(use & ON_SCORES))
        use |= AS_BIAS;
    if (IS_ONE_OF(op, "Sub") && input == 1 && other & IS_INPUT)
        use |= ON_INPUT;
    if (IS_ONE_OF(op, "Div") && input == 1)
        use |= AS_DIVISOR;
    if (IS_ONE_OF(op, "Mul"))
        use |= result & TO_SCORES ? AS_FACTOR | ON_QUERY : AS_FACTOR;
    return use;
}

static unsigned use_of(const struct survey *survey, const struct network_node *node, size_t input,
                       unsigned result) {
    const struct onnx_operator *op = onnx_operator_of(node);
    if (op->shape_inputs & INPUT(input))
        return AS_SHAPE;
    if (op->folding == FOLDING_SOURCE || op->type_inputs & INPUT(input))
        return 0;
    if (result & AS_SHAPE)
        return AS_SHAPE;
    if (is_setting(op, input))
        return AS_SETTING;
    if (IS_ONE_OF(op->name, "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual") ||
        (IS_ONE_OF(op->name, "Where") && input == 0))
        return AS_CONDITION;
    if (passes_elements(op))
        return result & ~(unsigned)MADE_OF;
    if (op->traits & IS_PRODUCT)
        return result & IS_SCORES && result & TO_SOFTMAX ? AS_WEIGHT | TO_SCORES : AS_WEIGHT;
    if (op->traits & HAS_WEIGHTS)
        return AS_WEIGHT;
    if (IS_ONE_OF(op->name, "Softmax", "LogSoftmax"))
        return AS_OPERAND | TO_SOFTMAX;
    if (IS_ONE_OF(op->name, "Add", "Sub", "Mul", "Div", "Where"))
        return arithmetic_use(op->name, input, input_facts(survey, node, !input), result);
    return AS_OPERAND;
}

static void survey_model(struct survey *survey, const ipusim_model *model) {
    const struct network *network = &model->network;
    for (size_t i = 0; i < network->inputs.count; i++) {
        const char *name = network->inputs.items[i].name;
        if (!onnx_model_initializer(model, name))
            add_facts(survey, name, VARIES | IS_INPUT);
    }
    for (size_t i = 0; i < network->nodes.count; i++) {
        const struct network_node *node = &network->nodes.items[i];
        unsigned facts = result_facts(survey, node);
        for (size_t k = 0; k < node->outputs.count; k++)
            add_facts(survey, node->outputs.items[k], facts);
    }
    for (size_t i = network->nodes.count; i-- > 0;) {
        const struct network_node *node = &network->nodes.items[i];
        unsigned result = 0;
        for (size_t k = 0; k < node->outputs.count; k++)
            result |= facts_of(survey, node->outputs.items[k]);
        for (size_t k = 0; k < node->inputs.count; k++)
            add_facts(survey, node->inputs.items[k], use_of(survey, node, k, result));
    }
}

struct values {
    double least, most;
    bool has_zero, has_others; /* than the least and the most */
};

static struct values values_of(const struct onnx_array *array) {
    struct values values = {.least = INFINITY, .most = -INFINITY};
    uint64_t count = array_elements(&array->type);
    for (uint64_t i = 0; i < count; i++) {
        double value = array_element(array->type.dtype, array->data, i);
        values.least = fmin(values.least, value);
        values.most = fmax(values.most, value);
        values.has_zero |= value == 0;
    }
    for (uint64_t i = 0; i < count && !values.has_others; i++) {
        double value = array_element(array->type.dtype, array->data, i);
        values.has_others = value != values.least && value != values.most;
    }
    return values;
}

static bool is_mask(struct values values, unsigned facts) {
    if (values.least == -INFINITY || values.most == INFINITY)
        return values.least <= values.most;
    if (facts & AS_WEIGHT)
        return false;
    if (values.least <= MASKING_VALUE)
        return values.has_zero || !(facts & AS_BIAS);
    bool has_two = values.has_zero && !values.has_others && values.least < values.most;
    return has_two && !(facts & AS_BIAS) && (values.most == 1 || facts & ON_SCORES);
}

static bool is_attention_scale(struct values values, unsigned facts) {
    if (facts & AS_WEIGHT || !(facts & (AS_FACTOR | AS_DIVISOR)) || values.least != values.most)
        return false;
    return facts & ON_SCORES || (facts & ON_QUERY && values.most != 1);
}

/* Whether the name ends in one of the words, as "layer.0.attn_mask" does in "mask". */
static bool ends_in_word(const char *name, const char *const *words) {
    for (size_t length = strlen(name); *words; words++) {
        size_t start = length - strlen(*words);
        if (start <= length && strcmp(name + start, *words) == 0 &&
            (!start || !isalnum((unsigned char)name[start - 1])))
            return true;
    }
    return false;
}

static bool has_constant_name(const char *name) {
    static const char *const words[] = {
        "mask",         "eps",         "epsilon", "inv_freq", "cos_cached", "sin_cached",
        "running_mean", "running_var", "alibi",   "pe",       NULL};
    /* Simplifiers turn Constant nodes into initializers that keep the name of their result. */
    return ends_in_word(name, words) || (strstr(name, "/Constant") && strstr(name, "_output_"));
}

static bool has_weight_name(const char *name) {
    static const char *const words[] = {"weight", "bias", "gamma", "beta", "kernel", NULL};
    return ends_in_word(name, words);
}

static struct verdict judge(const struct onnx_array *array, unsigned facts) {
    if (facts & AS_SHAPE)
        return (struct verdict){.reason = "it determines a shape"};
    if (facts & AS_SETTING)
        return (struct verdict){.reason = "a setting or statistic of an operator"};
    if (facts & AS_CONDITION && !(facts & (AS_WEIGHT | AS_OPERAND)))
        return (struct verdict){.reason = "only a condition uses it"};
    struct values values = values_of(array);
    if (is_mask(values, facts))
        return (struct verdict){.reason = "it has the values of a mask"};
    if (is_attention_scale(values, facts))
        return (struct verdict){.reason = "it scales attention scores"};
    if (!array->type.shape.rank)
        return (struct verdict){.reason = "a scalar"};
    if (facts & AS_WEIGHT || has_weight_name(array->name))
        return (struct verdict){0};
    if (has_constant_name(array->name))
        return (struct verdict){.reason = "it has the name of a constant"};
    if (facts & AS_BIAS)
        return (struct verdict){0};
    if (facts & (ON_INPUT | AS_DIVISOR))
        return (struct verdict){.reason = "it normalises a tensor", .is_doubtful = true};
    if (array_elements(&array->type) == 1)
        return (struct verdict){.reason = "a single number", .is_doubtful = true};
    return (struct verdict){0};
}

bool judge_initializers(const ipusim_model *model, struct verdict *verdicts) {
    struct survey survey = {0};
    survey_model(&survey, model);
    for (size_t i = 0; i < model->network.initializers.count; i++) {
        const struct onnx_array *array = &model->network.initializers.items[i];
        if (can_be_trained(array))
            verdicts[i] = judge(array, facts_of(&survey, array->name));
    }
    names_free(&survey.facts);
    return !survey.failed;
}
