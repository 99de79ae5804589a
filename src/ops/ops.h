/* The built-in operations, for builders inside the library. include/ipusim/ops.h says what they do.
 *
 * As in src/graph/graph.h, a failure is kept in the graph and gives null, and null arguments give
 * null. Each operation appends one sequence called `name` (null for the operation's own) to the
 * program. Its result never shares storage with an operand. */
#pragma once

#include "ipusim/ops.h"
#include "src/graph/graph.h"

/* ---- Element-wise expressions. Building one adds no steps, and a node may be used many times. */

struct expr;

const struct expr *expr_tensor(const struct tensor *tensor);
/* Takes the type of the operands beside it, or of a cast around it. */
const struct expr *expr_constant(struct graph *graph, double value);
const struct expr *expr_cast(const struct expr *x, ipusim_type type);
/* A cast that keeps an infinity, of which the tile's own conversion to half makes a NaN. */
const struct expr *expr_convert(const struct expr *x, ipusim_type type);
const struct expr *expr_unary(ipusim_operator op, const struct expr *x);
const struct expr *expr_binary(ipusim_operator op, const struct expr *a, const struct expr *b);
const struct expr *expr_ternary(ipusim_operator op, const struct expr *a, const struct expr *b,
                                const struct expr *c);
/* expr_binary(op, x, expr_constant(value)) */
const struct expr *expr_scalar(ipusim_operator op, const struct expr *x, double value);
/* The text of ipusim_op_map, such as "a - 0.01 * b". */
const struct expr *expr_parse(struct graph *graph, const char *text, size_t size,
                              const struct tensor *const *operands, size_t count);

/* Computes the expression in one loop. The result is mapped like an operand of its shape. */
const struct tensor *op_evaluate(struct program *program, const struct expr *expr,
                                 const char *name);
/* Evaluates into `to`, which may be one of the operands. There is no copy unless `to` has another
 * shape, or the expression reads another view of its variable. */
void op_assign(struct program *program, const struct expr *expr, const struct tensor *to,
               const char *name);

/* Shorthands for op_evaluate. */
const struct tensor *op_map(struct program *program, const char *text,
                            const struct tensor *const *operands, size_t count, const char *name);
const struct tensor *op_unary(struct program *program, ipusim_operator op, const struct tensor *x,
                              const char *name);
const struct tensor *op_binary(struct program *program, ipusim_operator op, const struct tensor *a,
                               const struct tensor *b, const char *name);
const struct tensor *op_cast(struct program *program, const struct tensor *x, ipusim_type type,
                             const char *name);

/* ---- Reductions ---- */

/* Removes the axes whose bits are set in `axes` (bit 0 for the first), or with `keep` leaves them
 * with size 1. Floating-point sums are formed in float. */
const struct tensor *op_reduce(struct program *program, ipusim_reduction reduction,
                               const struct tensor *x, uint32_t axes, bool keep, const char *name);
/* `extreme` is IPUSIM_REDUCE_MIN or IPUSIM_REDUCE_MAX; `last` picks the last of equal elements. */
const struct tensor *op_arg_extreme(struct program *program, ipusim_reduction extreme,
                                    const struct tensor *x, unsigned axis, bool last,
                                    const char *name);
const struct tensor *op_softmax(struct program *program, const struct tensor *x, unsigned axis,
                                bool logarithm, const char *name);
const struct tensor *op_distance(struct program *program, ipusim_metric metric,
                                 const struct tensor *a, const struct tensor *b, const char *name);
const struct tensor *op_pairwise_distance(struct program *program, ipusim_metric metric,
                                          const struct tensor *queries,
                                          const struct tensor *vectors, const char *name);

/* ---- Indexing and products ---- */

const struct tensor *op_gather(struct program *program, const struct tensor *table,
                               const struct tensor *indices, unsigned axis, const char *name);

/* `options` may be null. Each operand's elements are fetched once, along whichever of its last two
 * axes is contiguous, so transposed views and sliding windows need no copy beforehand. */
const struct tensor *op_matmul(struct program *program, const struct tensor *a,
                               const struct tensor *b, const ipusim_matmul_options *options,
                               const char *name);
/* Here the options are never null. */
const struct tensor *graph_add_matmul_operand(struct graph *graph, ipusim_matmul_operand operand,
                                              ipusim_type type, const struct shape *left,
                                              const struct shape *right,
                                              const ipusim_matmul_options *options,
                                              const char *name);
