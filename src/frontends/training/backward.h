/* The backward pass. backward.c takes a tape's entries from last to first; rules.c and
 * derivatives.c turn the gradient of a result into those of its operands; and views.c carries these
 * back through the operands' views to their variables. */
#pragma once

#include "src/frontends/training/tape.h"
#include "src/ops/elementwise/expr.h"

struct backward {
    struct tape tape;
    struct graph *graph;
    struct program *steps; /* of the entry in hand */
};

/* ---- views.c ---- */

/* Adds a term, with the tensor's type and number of elements, to the tensor's gradient. */
void gradient_add(struct backward *backward, const struct tensor *tensor,
                  const struct tensor *gradient);
/* The sum of the terms that the tensor's variables have so far, in the tensor's shape. */
const struct tensor *gradient_of(struct backward *backward, const struct tensor *tensor);
/* Replaces the flat terms, of which there are some, with their sum. */
const struct tensor *sum_terms(struct program *steps, tensor_list *terms);

/* ---- rules.c ---- */

void differentiate_operation(struct backward *backward, const struct operation *operation,
                             const struct tensor *gradient);

/* ---- derivatives.c ---- */

typedef ARRAY(const struct expr *) expr_list;

/* Lists each node once, after its operands. */
bool expr_list_nodes(const struct expr *expr, expr_list *nodes);
void differentiate_expression(struct backward *backward, const struct operation *operation,
                              const struct tensor *gradient);
/* Adds a term that is still to be computed, and to which the tensor broadcasts. */
void gradient_add_expression(struct backward *backward, const struct tensor *tensor,
                             const struct expr *term);

/* The text of ipusim_op_map over a list of tensors, as an expression. */
#define TENSOR_FORMULA(graph, text, ...)                                                           \
    expr_parse(graph, text, strlen(text), (const struct tensor *[]){__VA_ARGS__},                  \
               COUNT_OF(((const struct tensor *[]){__VA_ARGS__})))
