/* RNN, GRU and LSTM. One product applies the input's weights to all steps. The steps are then
 * unrolled, each as a product with the state and a loop or two for the gates. */
#include "src/frontends/onnx/operators/shared.h"

enum { X, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_STATE, FIRST_CELL, PEEPHOLES };
/* An operator's code is its number of gates. */
enum { RNN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };
enum { MOST_ACTIVATIONS = 6, MOST_STEPS = 4096 };

/* a is the operand, b is alpha and c is beta. */
static const struct activation {
    const char *name, *formula;
    unsigned parameters;
    float defaults[2];
} activations[] = {
    {"Sigmoid", "sigmoid(a)", 0, {0}},
    {"Tanh", "tanh(a)", 0, {0}},
    {"Relu", "relu(a)", 0, {0}},
    {"Softsign", "a / (1 + abs(a))", 0, {0}},
    {"Softplus", "softplus(a)", 0, {0}},
    {"LeakyRelu", "leaky_relu(a, b)", 1, {0.01F}},
    {"ThresholdedRelu", "select(a > b, a, 0)", 1, {1}},
    {"Elu", "select(a < 0, b * expm1(min(a, 0)), a)", 1, {1}},
    {"Affine", "b * a + c", 2, {1, 0}},
    {"ScaledTanh", "b * tanh(c * a)", 2, {1, 1}},
    {"HardSigmoid", "clip(b * a + c, 0, 1)", 2, {0.2F, 0.5F}},
};
enum { SIGMOID, TANH };

struct layer {
    struct onnx_node *node;
    uint64_t steps, batch, hidden, gates, directions;
    bool is_batch_first, is_reversed;
    unsigned per_direction; /* activations */
    struct activation activations[MOST_ACTIVATIONS];
};

/* One direction. The state has the input's type, and everything else is float. */
struct pass {
    const struct layer *layer;
    const struct activation *activations;
    const struct tensor *weights;    /* of the state: [hidden][gates * hidden] */
    const struct tensor *reset_bias; /* of a GRU whose reset comes after the product, or null */
    const struct tensor *peepholes;  /* or null */
    const struct tensor *state, *cell;
    const struct tensor *given; /* this step's [batch][gates * hidden] from the input and biases */
};

static bool read_activations(struct layer *layer) {
    struct onnx_node *node = layer->node;
    const struct attribute *names = attribute_of_kind(node, "activations", ATTRIBUTE_TEXTS);
    const struct attribute *lists[] = {
        attribute_of_kind(node, "activation_alpha", ATTRIBUTE_FLOATS),
        attribute_of_kind(node, "activation_beta", ATTRIBUTE_FLOATS)};
    size_t count = layer->per_direction * layer->directions, used[2] = {0};
    if (names && names->count < count)
        return node_fail(node, "it has %zu activations, not %zu", names->count, count);
    for (size_t i = 0; i < count; i++) {
        size_t row = layer->gates != RNN_GATES && i % layer->per_direction == 0 ? SIGMOID : TANH;
        for (row = names ? 0 : row; names && strcmp(activations[row].name, names->texts[i]) != 0;)
            if (++row == COUNT_OF(activations))
                return node_fail(node, "the activation '%.40s' is not supported", names->texts[i]);
        layer->activations[i] = activations[row];
        for (size_t k = 0; k < COUNT_OF(lists); k++)
            if (k < activations[row].parameters && lists[k] && used[k] < lists[k]->count)
                layer->activations[i].defaults[k] = lists[k]->floats[used[k]++];
    }
    return graph_ok(node->graph);
}

static bool read_layer(struct onnx_node *node, struct layer *layer) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    unsigned direction = attribute_choice(node, "direction", directions);
    const uint64_t *x = node->inputs[X]->shape.sizes;
    bool is_batch_first = attribute_integer(node, "layout", 0);
    *layer = (struct layer){
        node,
        .steps = x[is_batch_first],
        .batch = x[!is_batch_first],
        .hidden = attribute_count(node, "hidden_size", node->inputs[STATE_WEIGHTS]->shape.sizes[2]),
        .gates = (uint64_t)node->code,
        .directions = direction == 2 ? 2 : 1,
        .is_batch_first = is_batch_first,
        .is_reversed = direction == 1,
        .per_direction = node->code == RNN_GATES ? 1 : (unsigned)node->code - 1};
    uint64_t sides = layer->directions, width = layer->gates * layer->hidden;
    struct shape state = is_batch_first ? SIZES(layer->batch, sides, layer->hidden)
                                        : SIZES(sides, layer->batch, layer->hidden);
    if (node_check_rank(node, X, 3, 3) && (!layer->steps || layer->steps > MOST_STEPS))
        node_fail(node, "a sequence of %" PRIu64 " steps is not supported; the most is %d",
                  layer->steps, MOST_STEPS);
    return node_check_same_type(node, X, LENGTHS) &&
           node_check_shape(node, INPUT_WEIGHTS, SIZES(sides, width, x[2])) &&
           node_check_shape(node, STATE_WEIGHTS, SIZES(sides, width, layer->hidden)) &&
           node_check_shape(node, BIASES, SIZES(sides, 2 * width)) &&
           node_check_shape(node, LENGTHS, SIZES(layer->batch)) &&
           node_check_shape(node, FIRST_STATE, state) &&
           node_check_shape(node, FIRST_CELL, state) &&
           node_check_shape(node, PEEPHOLES, SIZES(sides, 3 * layer->hidden)) &&
           read_activations(layer);
}

/* ---- One step ---- */

/* `count` gates' columns from `first` on. */
static const struct tensor *gate_columns(const struct pass *pass, const struct tensor *x,
                                         uint64_t first, uint64_t count) {
    uint64_t hidden = pass->layer->hidden;
    return x ? tensor_slice(x, x->rank - 1, first * hidden, (first + count) * hidden) : NULL;
}

static const struct expr *gate(const struct pass *pass, const struct tensor *x, uint64_t number) {
    return as_float(gate_columns(pass, x, number, 1));
}

static const struct expr *activate(const struct pass *pass, unsigned which, const struct expr *x) {
    struct graph *graph = pass->layer->node->graph;
    const struct activation *activation = &pass->activations[which];
    double limit = attribute_float(pass->layer->node, "clip", INFINITY);
    if (isfinite(limit) && which < 2)
        x = expr_scalar(IPUSIM_OP_MIN, expr_scalar(IPUSIM_OP_MAX, x, -limit), limit);
    return FORMULA(activation->formula, x, expr_constant(graph, activation->defaults[0]),
                   expr_constant(graph, activation->defaults[1]));
}

static const struct tensor *times_weights(const struct pass *pass, const struct tensor *x,
                                          uint64_t first, uint64_t count) {
    const struct onnx_node *node = pass->layer->node;
    return nn_product(node->steps, x, gate_columns(pass, pass->weights, first, count), true,
                      node->name);
}

static const struct expr *gate_sum(const struct pass *pass, const struct tensor *recurrent,
                                   uint64_t number) {
    return FORMULA("a + b", gate(pass, pass->given, number), gate(pass, recurrent, number));
}

static const struct expr *step_gru(const struct pass *pass) {
    enum { UPDATE, RESET, CANDIDATE };
    struct onnx_node *node = pass->layer->node;
    bool resets_after = attribute_integer(node, "linear_before_reset", 0);
    const struct tensor *recurrent = times_weights(pass, pass->state, 0, resets_after ? 3 : 2);
    const struct expr *reset = activate(pass, 0, gate_sum(pass, recurrent, RESET)), *remembered;
    if (resets_after) {
        remembered = gate(pass, recurrent, CANDIDATE);
        if (pass->reset_bias)
            remembered = FORMULA("a + b", remembered, as_float(pass->reset_bias));
        remembered = FORMULA("a * b", reset, remembered);
    } else {
        const struct expr *kept =
            expr_cast(FORMULA("a * b", reset, as_float(pass->state)), pass->state->type);
        remembered =
            expr_tensor(times_weights(pass, op_evaluate(node->steps, kept, "reset"), CANDIDATE, 1));
    }
    const struct expr *candidate =
        activate(pass, 1, FORMULA("a + b", gate(pass, pass->given, CANDIDATE), remembered));
    return FORMULA("(1 - a) * b + a * c", activate(pass, 0, gate_sum(pass, recurrent, UPDATE)),
                   candidate, as_float(pass->state));
}

static const struct expr *peeping_gate(const struct pass *pass, const struct tensor *recurrent,
                                       uint64_t number) {
    const struct expr *sum = gate_sum(pass, recurrent, number);
    if (pass->peepholes)
        sum =
            FORMULA("a + b * c", sum, gate(pass, pass->peepholes, number), expr_tensor(pass->cell));
    return activate(pass, 0, sum);
}

/* `is_running` says for each sequence whether it has this step; null if all have. */
static const struct expr *unless_ended(const struct expr *is_running, const struct expr *next,
                                       const struct tensor *former) {
    return is_running ? FORMULA("select(a, b, c)", is_running, next, as_float(former)) : next;
}

static const struct expr *step_lstm(struct pass *pass, const struct expr *is_running) {
    enum { ADMIT, SHOW, FORGET, CANDIDATE };
    struct onnx_node *node = pass->layer->node;
    const struct tensor *recurrent = times_weights(pass, pass->state, 0, LSTM_GATES);
    const struct expr *admit = peeping_gate(pass, recurrent, ADMIT);
    const struct expr *forget = attribute_integer(node, "input_forget", 0)
                                    ? FORMULA("1 - a", admit)
                                    : peeping_gate(pass, recurrent, FORGET);
    const struct expr *cell = FORMULA("a * b + c * d", forget, expr_tensor(pass->cell), admit,
                                      activate(pass, 1, gate_sum(pass, recurrent, CANDIDATE)));
    pass->cell = op_evaluate(node->steps, unless_ended(is_running, cell, pass->cell), "cell");
    return FORMULA("a * b", peeping_gate(pass, recurrent, SHOW),
                   activate(pass, 2, expr_tensor(pass->cell)));
}

static void step(struct pass *pass, const struct expr *is_running) {
    const struct expr *next;
    if (pass->layer->gates == LSTM_GATES)
        next = step_lstm(pass, is_running);
    else if (pass->layer->gates == GRU_GATES)
        next = step_gru(pass);
    else
        next = activate(pass, 0, gate_sum(pass, times_weights(pass, pass->state, 0, 1), 0));
    next = expr_cast(unless_ended(is_running, next, pass->state), pass->state->type);
    pass->state = op_evaluate(pass->layer->node->steps, next, "state");
}

/* ---- A whole direction ---- */

static const struct tensor *first_state(const struct layer *layer, size_t input, uint64_t side,
                                        ipusim_type type) {
    struct onnx_node *node = layer->node;
    if (!node_input(node, input))
        return filled(node->graph, type, &SIZES(layer->batch, layer->hidden), 0);
    return convert_aligned(
        node->steps, tensor_index(input_tensor(node, input), layer->is_batch_first, side), type);
}

/* [step][batch][gates * hidden], with the biases that can be added now. */
static const struct tensor *project_inputs(struct pass *pass, const struct tensor *x,
                                           uint64_t side) {
    const struct layer *layer = pass->layer;
    struct onnx_node *node = layer->node;
    const struct tensor *weights =
        tensor_transpose(tensor_index(input_tensor(node, INPUT_WEIGHTS), 0, side));
    x = nn_product(node->steps, RESHAPED(x, layer->steps * layer->batch, x->shape[2]), weights,
                   true, node->name);
    const struct tensor *biases = tensor_index(input_tensor(node, BIASES), 0, side);
    if (biases) {
        const struct tensor *of_state = gate_columns(pass, biases, layer->gates, layer->gates);
        if (attribute_integer(node, "linear_before_reset", 0)) {
            pass->reset_bias = gate_columns(pass, of_state, 2, 1);
            of_state =
                pad_or_cut(gate_columns(pass, of_state, 0, 2), 0, 0, (int64_t)layer->hidden, 0);
        }
        x = MAP(node, "a + b", x,
                MAP(node, "float32(a) + float32(b)", gate_columns(pass, biases, 0, layer->gates),
                    of_state));
    }
    return RESHAPED(x, layer->steps, layer->batch, layer->gates * layer->hidden);
}

/* Gives [step][1][batch][hidden], and leaves the last states in the pass. */
static const struct tensor *run_pass(struct pass *pass, const struct tensor *x, uint64_t side) {
    const struct layer *layer = pass->layer;
    struct onnx_node *node = layer->node;
    const struct tensor *projected = project_inputs(pass, x, side);
    pass->weights = tensor_transpose(tensor_index(input_tensor(node, STATE_WEIGHTS), 0, side));
    pass->peepholes = tensor_index(input_tensor(node, PEEPHOLES), 0, side);
    pass->state = first_state(layer, FIRST_STATE, side, x->type);
    pass->cell = first_state(layer, FIRST_CELL, side, IPUSIM_FLOAT);
    const struct tensor *lengths = along_axis(input_in_float(node, LENGTHS), 2, 0);
    const struct tensor **states =
        graph_allocate(node->graph, layer->steps, sizeof(const struct tensor *));
    for (uint64_t i = 0; i < layer->steps && graph_ok(node->graph); i++) {
        uint64_t at = side || layer->is_reversed ? layer->steps - 1 - i : i;
        pass->given = tensor_index(projected, 0, at);
        step(pass, expr_scalar(IPUSIM_OP_GREATER, expr_tensor(lengths), (double)at));
        states[at] = RESHAPED(pass->state, 1, 1, layer->batch, layer->hidden);
    }
    const struct tensor *y = states ? tensor_concat(states, layer->steps, 0) : NULL;
    if (!lengths || !node_wants(node, 0))
        return y;
    return MAP(node, "select(b < c, a, 0)", y,
               counting(node->graph, IPUSIM_FLOAT, 0, layer->steps, 4, 0), lengths);
}

static void lower_recurrent(struct onnx_node *node) {
    struct layer layer;
    const struct tensor *x = read_layer(node, &layer) ? input_tensor(node, X) : NULL;
    if (!(x = layer.is_batch_first ? SHUFFLED(x, 1, 0, 2) : x))
        return;
    const struct tensor *outputs[2] = {0}, *states[2] = {0}, *cells[2] = {0};
    unsigned side_axis = layer.is_batch_first;
    for (uint64_t side = 0; side < layer.directions; side++) {
        struct pass pass = {&layer, .activations = layer.activations + side * layer.per_direction};
        outputs[side] = run_pass(&pass, x, side);
        states[side] = with_axis(pass.state, side_axis);
        cells[side] = with_axis(pass.cell, side_axis);
    }
    const struct tensor *y = tensor_concat(outputs, layer.directions, 1);
    node_result(node, layer.is_batch_first ? SHUFFLED(y, 2, 0, 1, 3) : y);
    node_give_converted(node, 1, tensor_concat(states, layer.directions, side_axis));
    node_give_converted(node, 2, tensor_concat(cells, layer.directions, side_axis));
}

#define RECURRENT                                                                                  \
    .least_opset = 7, .index_inputs = INPUT(LENGTHS), .traits = NEEDS_FLOATS | HAS_WEIGHTS
#define COMMON "activation_alpha activation_beta activations clip direction hidden_size layout"

const struct onnx_operator recurrent_operators[] = {
    {"RNN", lower_recurrent, RNN_GATES, RECURRENT, .inputs = {3, 6}, .extra_outputs = 1,
     .attributes = COMMON},
    {"GRU", lower_recurrent, GRU_GATES, RECURRENT, .inputs = {3, 6}, .extra_outputs = 1,
     .attributes = COMMON " linear_before_reset"},
    {"LSTM", lower_recurrent, LSTM_GATES, RECURRENT, .inputs = {3, 8}, .extra_outputs = 2,
     .attributes = COMMON " input_forget"},
    {0}};
