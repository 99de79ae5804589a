/* The nodes of an element-wise expression, and the table of operators. */
#pragma once

#include "src/ops/common.h"

enum { EXPR_MAX_DEPTH = 200, EXPR_LETTERS = 26 };
enum { EXPR_UNTYPED = -1 }; /* the type of a constant that has not met an operand yet */

enum expr_kind {
    EXPR_TENSOR,
    EXPR_CONSTANT,
    EXPR_CAST,
    EXPR_OPERATOR,
    EXPR_BITS,   /* its operand's bits, as another type of that size */
    EXPR_LOWERED /* values of a loop that is being written */
};

/* Values of a loop (loop.h). Only a 64-bit integer has a high word. */
struct words {
    unsigned low, high;
};

struct expr {
    struct graph *graph;
    enum expr_kind kind;
    ipusim_type type;
    struct shape shape;
    unsigned depth;
    const struct tensor *tensor;
    long double constant; /* so that it holds any 64-bit integer */
    struct words words;
    bool keeps_infinity; /* of a cast from float to half */
    ipusim_operator op;
    const struct expr *operands[3];
};

enum { TAKES_FLOATING = 1, TAKES_INTEGER = 2, TAKES_BOOL = 4, TAKES_FP8 = 8 };

struct operator_info {
    ipusim_operator op;
    const char *name; /* null ends the table */
    unsigned operand_count;
    unsigned takes;
    bool gives_bool;
};

extern const struct operator_info operator_table[];

/* Null for what is not an operator. */
const struct operator_info *operator_find(ipusim_operator op);

const struct expr *expr_apply(ipusim_operator op, const struct expr *const *operands,
                              unsigned count);
/* As expr_parse, with letters that stand for expressions. */
const struct expr *expr_compose(struct graph *graph, const char *text, size_t size,
                                const struct expr *const *operands, size_t count);
/* Gives an untyped expression this type, and leaves any other as it is. */
const struct expr *expr_settle(const struct expr *expr, ipusim_type type);
const struct expr *expr_exact_constant(struct graph *graph, long double value);
/* Between float and uint32, or between FP8 and uint8. */
const struct expr *expr_reinterpret(const struct expr *x, ipusim_type from, ipusim_type to);

/* expr_compose for the library's own formulas, as in FORMULA("a * b + 1", x, y). */
const struct expr *expr_formula(const char *text, const struct expr *const *operands, size_t count);
#define FORMULA(text, ...)                                                                         \
    expr_formula(text, (const struct expr *[]){__VA_ARGS__},                                       \
                 sizeof((const struct expr *[]){__VA_ARGS__}) / sizeof(const struct expr *))
