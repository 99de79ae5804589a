/* Gives initializers and inputs their types and tensors, and fixes symbolic dimensions. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "src/frontends/onnx/lowering.h"

/* A named dimension, and the input that fixed its size. */
struct dimension {
    uint64_t size;
    const char *input;
};

struct binder {
    struct lowering *lowering;
    struct graph *graph;
    ARRAY(struct dimension) dimensions;
    struct name_table dimension_numbers;
};

const struct onnx_feed *find_feed(const struct onnx_options *options, const char *name) {
    for (size_t i = 0; i < options->feed_count; i++)
        if (strcmp(options->feeds[i].array.name, name) == 0)
            return &options->feeds[i];
    return NULL;
}

/* Null for a size that has no name. Some exporters have one word for every unknown size. */
static const char *symbol_of(const struct declared_axis *axis) {
    static const char *const unknown[] = {"",     "?",   "*",       "-1",     "none",
                                          "null", "unk", "unknown", "dynamic"};
    if (!axis->symbol)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        if (strcasecmp(axis->symbol, unknown[i]) == 0)
            return NULL;
    return axis->symbol;
}

static bool refuse_open_shape(struct graph *graph, const struct declared_port *info) {
    struct buffer text = {0};
    describe_declared(info, &text);
    graph_fail(graph, "input_mismatch",
               "the input '%s' is %s, so its shape is open until it is given (--in %s=FILE)",
               info->name, buffer_text(&text), info->name);
    buffer_free(&text);
    return false;
}

static const struct dimension *find_symbol(const struct binder *binder, const char *symbol) {
    int32_t number = symbol ? names_find(&binder->dimension_numbers, span_of(symbol)) : -1;
    return number >= 0 ? &binder->dimensions.items[number] : NULL;
}

static bool add_symbol(struct binder *binder, const char *symbol, struct dimension dimension) {
    struct dimension *added = ARRAY_PUSH(binder->dimensions);
    if (!added || !names_set(&binder->dimension_numbers, span_of(symbol),
                             (int32_t)binder->dimensions.count - 1))
        return fail_memory(graph_error(binder->graph));
    *added = dimension;
    return true;
}

static bool fix_symbol(struct binder *binder, const char *input, const char *symbol,
                       uint64_t size) {
    const struct dimension *known = find_symbol(binder, symbol);
    if (!known)
        return add_symbol(binder, symbol, (struct dimension){size, input});
    return known->size == size || graph_fail(binder->graph, "input_mismatch",
                                             "the dimension '%s' is %" PRIu64
                                             " in the input '%s', but %" PRIu64 " in '%s'",
                                             symbol, size, input, known->size, known->input);
}

static bool check_given(struct binder *binder, const struct declared_port *info,
                        const struct npy_type *given) {
    bool ok = check_input_type(info, given, graph_error(binder->graph));
    for (unsigned axis = 0; ok && axis < info->rank; axis++) {
        const char *symbol = symbol_of(&info->axes[axis]);
        ok = !symbol || fix_symbol(binder, info->name, symbol, given->shape.sizes[axis]);
    }
    return ok;
}

static bool take_declared(struct binder *binder, const struct declared_port *info,
                          struct npy_type *result) {
    bool is_known = info->has_shape && info->rank <= SHAPE_MAX_RANK;
    result->dtype = dtype_from_onnx(info->element);
    for (; is_known && result->shape.rank < info->rank; result->shape.rank++) {
        const struct declared_axis *axis = &info->axes[result->shape.rank];
        const struct dimension *known = find_symbol(binder, symbol_of(axis));
        is_known = known || axis->size >= 0;
        if (is_known)
            result->shape.sizes[result->shape.rank] = known ? known->size : (uint64_t)axis->size;
    }
    return is_known || refuse_open_shape(binder->graph, info);
}

static struct npy_type type_of_tensor(const struct tensor *tensor, ipusim_type dtype) {
    struct npy_type type = {dtype, shape_from(tensor->rank, tensor->shape)};
    return type;
}

static bool take_tensor(struct lowering *lowering, struct onnx_value *value,
                        const struct tensor *tensor) {
    if (value->plan.shaped_node)
        return graph_fail(lowering->graph, "input_mismatch",
                          "'%s' determines a shape in the node '%s', so it cannot vary",
                          value->name, value->plan.shaped_node);
    if (tensor->type != tile_type(lowering->options.half, value->dtype) &&
        tensor->type != value->dtype)
        return graph_fail(lowering->graph, "input_mismatch", "'%s' is %s, but was given %s",
                          value->name, type_name(value->dtype), type_name(tensor->type));
    value->tensor = tensor;
    value->shape = shape_of(tensor, tensor->rank);
    value->data = NULL;
    return true;
}

static bool make_input_variable(struct lowering *lowering, struct onnx_value *value) {
    struct graph *graph = lowering->graph;
    if (value->plan.shaped_node)
        return value->data ||
               graph_fail(graph, "input_mismatch",
                          "the input '%s' determines a shape in the node '%s', so it "
                          "must be given before compiling (--in NAME=FILE)",
                          value->name, value->plan.shaped_node);
    if (!type_is_on_tiles(value->dtype))
        return graph_fail(graph, "unsupported_type", "the input '%s' is %s, which is not supported",
                          value->name, type_name(value->dtype));
    ipusim_type type = value->dtype;
    value->data = NULL;
    value->tensor =
        graph_add_variable(graph, type, value->shape.rank, value->shape.sizes, value->name);
    if (!value->tensor ||
        !check_room(graph, "the input", value->name, value->tensor->elements * type_size(type)))
        return false;
    tensor_map_linearly(value->tensor, 0, 0, 0, 0);
    return graph_ok(graph);
}

static bool add_input(struct binder *binder, const struct declared_port *info,
                      const struct onnx_feed *feed) {
    struct lowering *lowering = binder->lowering;
    struct onnx_value *value = find_value(lowering, info->name);
    struct onnx_array array = feed ? feed->array : (struct onnx_array){0};
    array.format = format_from_onnx(info->element);
    if (feed && feed->tensor)
        array.type = type_of_tensor(feed->tensor, dtype_from_onnx(info->element));
    if (!(feed ? check_given(binder, info, &array.type)
               : take_declared(binder, info, &array.type)) ||
        !value_take_array(binder->graph, value, &array) ||
        !(feed && feed->tensor ? take_tensor(lowering, value, feed->tensor)
                               : make_input_variable(lowering, value)))
        return false;
    *value->input =
        (struct onnx_port){value->name, value->dtype, value->tensor, .is_folded = !value->tensor};
    return true;
}

/* An input that has an initializer is a port only if it is given. */
static bool list_inputs(struct lowering *lowering) {
    const struct port_list *ports = &lowering->network->inputs;
    struct onnx_lowered *result = &lowering->result;
    result->inputs = graph_allocate(lowering->graph, ports->count + 1, sizeof *result->inputs);
    for (size_t i = 0; result->inputs && i < ports->count; i++) {
        const struct declared_port *info = &ports->items[i];
        const struct onnx_feed *feed = find_feed(&lowering->options, info->name);
        struct onnx_value *value = find_value(lowering, info->name);
        if (onnx_model_initializer(lowering->model, info->name) && (!feed || feed->tensor))
            continue;
        if (!value->input)
            value->input = &result->inputs[result->input_count++];
    }
    return graph_ok(lowering->graph);
}

/* Those that are given come first, since they fix the dimensions of the others. */
static bool add_inputs(struct lowering *lowering) {
    const struct port_list *ports = &lowering->network->inputs;
    struct binder binder = {.lowering = lowering, .graph = lowering->graph};
    for (int given = 1; given >= 0; given--) {
        for (size_t i = 0; graph_ok(binder.graph) && i < ports->count; i++) {
            const struct declared_port *info = &ports->items[i];
            const struct onnx_feed *feed = find_feed(&lowering->options, info->name);
            if (find_value(lowering, info->name)->input && (feed != NULL) == given)
                add_input(&binder, info, feed);
        }
    }
    free(binder.dimensions.items);
    names_free(&binder.dimension_numbers);
    return graph_ok(binder.graph);
}

static bool add_initializers(struct lowering *lowering) {
    const struct ipusim_model *model = lowering->model;
    for (size_t i = 0; i < model->network.initializers.count; i++) {
        const struct onnx_array *array = &model->network.initializers.items[i];
        const struct onnx_feed *feed = find_feed(&lowering->options, array->name);
        struct onnx_value *value = find_value(lowering, array->name);
        if (!value_take_array(lowering->graph, value, array) ||
            (feed && feed->tensor && !take_tensor(lowering, value, feed->tensor)))
            return false;
    }
    return true;
}

static bool add_variables(struct lowering *lowering) {
    for (size_t i = 0; graph_ok(lowering->graph) && i < lowering->options.variable_count; i++) {
        const char *name = lowering->options.variables[i];
        struct onnx_value *value = find_value(lowering, name);
        if (!onnx_model_initializer(lowering->model, name) || value->plan.shaped_node)
            return graph_fail(
                lowering->graph, "input_mismatch", "'%s' cannot be a variable: it %s", name,
                value && value->plan.shaped_node ? "determines a shape" : "is not an initializer");
        value_make_variable(lowering, value);
    }
    return graph_ok(lowering->graph);
}

bool lower_inputs(struct lowering *lowering, struct program *program) {
    const struct onnx_options *options = &lowering->options;
    for (size_t i = 0; i < options->feed_count; i++) {
        const struct onnx_feed *feed = &options->feeds[i];
        if (!(feed->tensor && onnx_model_initializer(lowering->model, feed->array.name)) &&
            !model_find_input(lowering->model, feed->array.name, graph_error(lowering->graph)))
            return false;
    }
    if (!add_initializers(lowering) || !list_inputs(lowering) || !add_inputs(lowering) ||
        !add_variables(lowering))
        return false;
    struct node_builder builder = node_begin(lowering->graph);
    for (size_t i = 0; options->half && i < lowering->value_count; i++)
        value_narrow(builder.steps, &lowering->values[i]);
    node_end(&builder, program, "(inputs)", options->barriers);
    return graph_ok(lowering->graph);
}
