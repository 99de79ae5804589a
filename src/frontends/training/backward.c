/* Appends the backward pass of a program. */
#include "src/frontends/training/backward.h"

#include <stdlib.h>

#include "src/frontends/training/training.h"
#include "src/ops/layout.h"

static bool any_has_gradient(const struct tape *tape, const variable_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (tape->variables[list->items[i]].gradients.count)
            return true;
    return false;
}

static void pass_through_operation(struct backward *backward, struct entry *entry) {
    const struct tensor *result = entry->operation->result;
    if (any_has_gradient(&backward->tape, &entry->written_variables))
        tensor_list_add(&entry->gradients, tensor_flatten(gradient_of(backward, result)));
    const struct tensor *gradient =
        tensor_reshape(sum_terms(backward->steps, &entry->gradients), result->rank, result->shape);
    if (gradient)
        differentiate_operation(backward, entry->operation, gradient);
}

static void pass_through(struct backward *backward, size_t index, struct program *all_steps) {
    struct entry *entry = &backward->tape.entries.items[index];
    if (!entry->is_active ||
        (!entry->gradients.count && !any_has_gradient(&backward->tape, &entry->written_variables)))
        return;
    if (entry->obstacle) {
        graph_fail(backward->graph, "no_gradient",
                   "'%s' is %s, which has no gradient, and the loss depends on it through '%s'",
                   *entry->name ? entry->name : "(unnamed)", entry->obstacle,
                   tensor_name(entry->writes.items[0]));
        return;
    }
    if (!tape_check_unchanged(&backward->tape, index) ||
        !(backward->steps = graph_add_program(backward->graph)))
        return;
    if (entry->operation)
        pass_through_operation(backward, entry);
    for (size_t i = 0; entry->is_copy && i < entry->reads.count; i++)
        if (tape_is_active(&backward->tape, entry->reads.items[i]))
            gradient_add(backward, entry->reads.items[i],
                         gradient_of(backward, entry->writes.items[i]));
    if (!graph_ok(backward->graph))
        error_prefix(graph_error(backward->graph), "the gradient of '%s': ", entry->name);
    else if (backward->steps->nodes.count)
        program_sequence(all_steps, backward->steps, entry->name);
}

static bool check_floating(const struct tensor *tensor) {
    if (!tensor_ok(tensor))
        return false;
    return type_is_floating(tensor->type) ||
           graph_fail(tensor->graph, "type_error", "'%s' is %s, which has no gradient",
                      tensor_name(tensor), type_name(tensor->type));
}

/* The seed goes into a variable, since a gradient that is constant is taken for zero. */
static void start(struct backward *backward, const struct tensor *loss, const struct tensor *seed) {
    if (!tape_is_active(&backward->tape, loss))
        graph_fail(backward->graph, "no_gradient",
                   "the steps of this program do not make '%s' depend on any of the tensors whose "
                   "gradients are wanted",
                   tensor_name(loss));
    seed = seed ? op_cast(backward->steps, seed, loss->type, "seed")
                : operation_fill(backward->steps, backward->graph, loss->type, 0, NULL, 1);
    gradient_add(backward, loss, tensor_broadcast(seed, loss->rank, loss->shape));
}

/* Copies each gradient to the tiles of its tensor, in one exchange. */
static void deliver(struct backward *backward, const struct tensor *const *tensors, size_t count,
                    const struct tensor **gradients) {
    tensor_list from = {0}, to = {0};
    for (size_t i = 0; i < count && graph_ok(backward->graph); i++) {
        const struct tensor *tensor = tensors[i];
        const char *name = graph_format(backward->graph, "gradient of %s", tensor_name(tensor));
        bool is_model = tensor_is_mapped(tensor) && tensor_is_writable(tensor);
        gradients[i] = is_model ? tensor_clone(tensor, tensor->type, name)
                                : graph_add_variable(backward->graph, tensor->type, tensor->rank,
                                                     tensor->shape, name);
        if (!is_model)
            tensor_map_linearly(gradients[i], 0, 0, 0, 0);
        tensor_list_add(&from, operand_in_order(backward->steps, gradient_of(backward, tensor)));
        tensor_list_add(&to, gradients[i]);
    }
    program_copy_many(backward->steps, from.items, to.items, to.count, "gather");
    free(from.items);
    free(to.items);
}

bool op_gradients(struct program *program, const struct tensor *loss, const struct tensor *seed,
                  const struct tensor *const *tensors, size_t count, const char *name,
                  const struct tensor **gradients) {
    if (!program || !check_floating(loss))
        return false;
    for (size_t i = 0; i < count; i++) {
        gradients[i] = NULL;
        if (!check_floating(tensors[i]))
            return false;
    }
    struct program *all_steps = graph_add_program(loss->graph);
    struct backward backward = {.graph = loss->graph, .steps = all_steps};
    if (tape_read(&backward.tape, program, tensors, count)) {
        start(&backward, loss, seed);
        for (size_t i = backward.tape.entries.count; graph_ok(loss->graph) && i-- > 0;)
            pass_through(&backward, i, all_steps);
        backward.steps = all_steps;
        deliver(&backward, tensors, count, gradients);
    }
    tape_free(&backward.tape);
    program_sequence(program, all_steps, name ? name : "backward");
    return graph_ok(loss->graph);
}

const struct tensor *op_stop_gradient(struct program *program, const struct tensor *x,
                                      const char *name) {
    if (!tensor_ok(x))
        return NULL;
    struct program *steps = graph_add_program(x->graph);
    struct operation operation = {OPERATION_STOP_GRADIENT, op_cast(steps, x, x->type, NULL),
                                  .operands = {x}};
    return operation_record(program, steps, name ? name : "stop_gradient", operation);
}
