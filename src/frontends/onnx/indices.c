/* Follows the indices of each node back to the constants and inputs that they are views or casts
 * of. The tiles give zeros for an index out of range, so only the host can refuse one. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/frontends/onnx/lowering.h"
#include "src/lowering/compile.h"

/* What fills a variable: an input, or the result of a cast. */
struct origin {
    const struct onnx_value *value;
    const struct onnx_value *cast_from; /* null for an input */
};

/* The elements of a variable that are indices. */
struct reached {
    const struct variable *variable;
    bool *is_index;
};
typedef ARRAY(struct reached) reached_list;

struct tracer {
    struct graph *graph;
    struct origin *origins; /* by variable */
};

bool index_check_element(const struct index_check *check, ipusim_type dtype, const void *data,
                         uint64_t element, int64_t *index) {
    struct number number = load_number(dtype, data, element);
    bool is_number = true;
    for (unsigned i = check->cast_count; i-- > 0;) {
        is_number &= !number.is_real || !isnan(number.real) || check->casts[i] == IPUSIM_BOOL ||
                     type_is_floating(check->casts[i]);
        number = cast_number(check->casts[i], number);
    }
    *index = (int64_t)cast_number(IPUSIM_INT64, number).integer;
    return is_number && *index >= -(int64_t)check->limit && *index < (int64_t)check->limit;
}

static void note_origin(struct tracer *tracer, struct origin origin) {
    const struct tensor *tensor = origin.value ? origin.value->tensor : NULL;
    if (!tensor || !tensor->elements)
        return;
    const struct variable *variable = view_run(tensor->view, 0, 1).variable;
    tracer->origins[variable->id] = origin;
}

static bool *marks_of(reached_list *list, const struct variable *variable) {
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].variable == variable)
            return list->items[i].is_index;
    struct reached *added = ARRAY_PUSH(*list);
    if (added)
        *added = (struct reached){variable, calloc(variable->elements, sizeof(bool))};
    return added ? added->is_index : NULL;
}

static bool check_constant(struct tracer *tracer, const struct index_check *check,
                           const struct onnx_value *value, uint64_t at, struct run run) {
    int64_t index;
    return index_check_element(check, type_in_numpy(value->tensor->type), run.variable->data,
                               run.variable->is_fill ? 0 : run.offset, &index) ||
           graph_fail(tracer->graph, "invalid_model",
                      "the node '%s' (%s): element %" PRIu64 " of '%s' gives the index %" PRId64
                      ", but the axis that it indexes has the size %" PRIu64,
                      check->node, check->operator_name, at, value->name, index, check->limit);
}

/* A null `is_index` stands for all of the value's elements. */
static void reach_variables(struct tracer *tracer, const struct index_check *check,
                            const struct onnx_value *value, const bool *is_index,
                            reached_list *list) {
    for (uint64_t at = 0; at < value->tensor->elements && graph_ok(tracer->graph); at++) {
        if (is_index && !is_index[at])
            continue;
        struct run run = view_run(value->tensor->view, at, 1);
        if (run.variable->is_constant) {
            check_constant(tracer, check, value, at, run);
        } else if (tracer->origins[run.variable->id].value) {
            bool *marks = marks_of(list, run.variable);
            if (marks)
                marks[run.offset] = true;
            else
                graph_fail_memory(tracer->graph);
        }
    }
}

/* From the order of a variable's memory to that of the tensor. */
static bool *marks_in_order(struct graph *graph, const struct tensor *tensor,
                            const struct reached *reached) {
    bool *is_index = graph_allocate(graph, tensor->elements, sizeof *is_index);
    for (uint64_t at = 0; is_index && at < tensor->elements;) {
        struct run run = view_run(tensor->view, at, tensor->elements - at);
        for (uint64_t i = 0; i < run.count; i++, at++)
            is_index[at] =
                run.variable == reached->variable && reached->is_index[run.offset + i * run.stride];
    }
    return is_index;
}

static void add_check(struct graph *graph, struct onnx_port *port, struct index_check check) {
    struct index_check *added = graph_allocate(graph, 1, sizeof *added);
    if (!added)
        return;
    *added = check;
    added->next = port->index_checks;
    port->index_checks = added;
}

static void trace(struct tracer *tracer, const struct index_check *check,
                  const struct onnx_value *value) {
    reached_list list = {0};
    reach_variables(tracer, check, value, check->is_index, &list);
    for (size_t i = 0; i < list.count && graph_ok(tracer->graph); i++) {
        struct origin origin = tracer->origins[list.items[i].variable->id];
        struct index_check earlier = *check;
        earlier.is_index = marks_in_order(tracer->graph, origin.value->tensor, &list.items[i]);
        if (!origin.cast_from) {
            add_check(tracer->graph, origin.value->input, earlier);
        } else if (earlier.cast_count < MOST_INDEX_CASTS && origin.cast_from->tensor) {
            earlier.casts[earlier.cast_count++] = origin.value->dtype;
            trace(tracer, &earlier, origin.cast_from);
        }
    }
    for (size_t i = 0; i < list.count; i++)
        free(list.items[i].is_index);
    free(list.items);
}

void node_indexes(struct onnx_node *node, size_t input, uint64_t limit) {
    node->indices = node->inputs[input];
    node->index_limit = limit;
}

bool trace_indices(struct lowering *lowering) {
    struct graph *graph = lowering->graph;
    struct tracer tracer = {
        graph, graph_allocate(graph, graph->variables.count + 1, sizeof *tracer.origins)};
    for (size_t i = 0; tracer.origins && i < lowering->value_count; i++) {
        const struct onnx_value *value = &lowering->values[i];
        if (value->input)
            note_origin(&tracer, (struct origin){value, NULL});
        if (value->input && value->float_form)
            note_origin(&tracer, (struct origin){value->float_form, NULL});
    }
    for (size_t i = 0; graph_ok(graph) && i < lowering->node_count; i++) {
        struct onnx_node *node = &lowering->nodes[i];
        const struct onnx_value *result = node->outputs[0];
        if (node->is_folded)
            continue;
        if (node_is_cast(node) && result && !result->format &&
            result->tensor != node->inputs[0]->tensor)
            note_origin(&tracer, (struct origin){result, node->inputs[0]});
        else if (node->indices && node->indices->tensor)
            trace(&tracer,
                  &(struct index_check){.node = node->name,
                                        .operator_name = node->op->name,
                                        .limit = node->index_limit},
                  node->indices);
    }
    return graph_ok(graph);
}
