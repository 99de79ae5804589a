/* Checks the values of a compiled model's inputs. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/frontends/onnx/compile.h"
#include "src/frontends/onnx/lowering.h"

bool input_rule_make(struct input_rule *rule, const char *name, const struct onnx_port *port,
                     bool by_sample) {
    *rule = (struct input_rule){name, .is_folded = port->is_folded};
    for (const struct index_check *check = port->index_checks; check; check = check->next) {
        const struct tensor *tensor = port->tensor;
        rule->period = by_sample ? tensor->elements / tensor->shape[0] : tensor->elements;
        struct index_check *copy = malloc(sizeof *copy);
        if (!copy)
            return false;
        *copy = *check;
        copy->next = rule->index_checks;
        rule->index_checks = copy;
        copy->node = strdup(check->node);
        copy->is_index = calloc(rule->period, sizeof *copy->is_index);
        if (!copy->node || !copy->is_index)
            return false;
        for (uint64_t i = 0; i < tensor->elements; i++)
            copy->is_index[i % rule->period] |= check->is_index[i];
    }
    return true;
}

void input_rule_free(struct input_rule *rule) {
    while (rule->index_checks) {
        struct index_check *check = rule->index_checks;
        rule->index_checks = check->next;
        free((void *)check->node);
        free(check->is_index);
        free(check);
    }
}

static bool check_indices(const struct input_rule *rule, const struct index_check *check,
                          const struct npy_array *array, struct error *error) {
    ipusim_type dtype = array->type.dtype;
    for (size_t i = 0; i < array->data.size / type_size(dtype); i++) {
        int64_t index;
        if (check->is_index[i % rule->period] &&
            !index_check_element(check, dtype, array->data.data, i, &index))
            return fail_input(error,
                              "element %zu of the input '%s' is %.10g, but the node '%s' (%s) "
                              "has only %" PRIu64 " entries to index",
                              i, rule->name, array_element(dtype, array->data.data, i), check->node,
                              check->operator_name, check->limit);
    }
    return true;
}

bool input_rule_check(const struct input_rule *rule, const struct npy_array *array,
                      struct error *error) {
    if (rule->is_folded)
        return true;
    bool ok = true;
    for (const struct index_check *check = rule->index_checks; ok && check; check = check->next)
        ok = check_indices(rule, check, array, error);
    return ok;
}
