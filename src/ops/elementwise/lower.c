/* Turns an expression into the values of a loop. */
#include <stdlib.h>

#include "src/ops/elementwise/loop.h"

struct lowered {
    const struct expr *expr;
    value_id value;
};

struct lowering {
    struct loop *loop;
    ARRAY(struct lowered) done;
};

static bool same_value(const struct value *a, const struct value *b) {
    return a->kind == b->kind && a->class == b->class && a->number == b->number &&
           a->sources[0] == b->sources[0] && a->sources[1] == b->sources[1] && a->op == b->op &&
           a->has_immediate == b->has_immediate && a->immediate == b->immediate;
}

static value_id too_large(struct loop *loop, int limit, const char *what) {
    graph_fail(loop->graph, "expression_too_large",
               "the expression needs more than %d %s; evaluate it in parts", limit, what);
    return 0;
}

value_id loop_add(struct loop *loop, struct value value) {
    if (!graph_ok(loop->graph))
        return 0;
    for (value_id id = 1; id < loop->value_count; id++)
        if (same_value(&loop->values[id], &value))
            return id;
    if (loop->value_count == LOOP_MAX_VALUES)
        return too_large(loop, LOOP_MAX_VALUES, "instructions");
    loop->values[loop->value_count] = value;
    return loop->value_count++;
}

value_id loop_bits(struct loop *loop, enum value_class class, uint32_t bits) {
    if (!bits)
        return loop_add(loop, (struct value){.kind = VALUE_ZERO, .class = class});
    bits = class == CLASS_HALF ? bits * 0x10001 : bits;
    unsigned number = 0;
    while (number < loop->constant_count && loop->constants[number] != bits)
        number++;
    value_id id = loop_add(loop, (struct value){VALUE_CONSTANT, class, .number = number});
    if (id && number == loop->constant_count)
        loop->constants[loop->constant_count++] = bits;
    return id;
}

value_id loop_number(struct loop *loop, enum value_class class, double number) {
    static const ipusim_type types[] = {IPUSIM_FLOAT, IPUSIM_HALF, IPUSIM_INT32};
    return loop_bits(loop, class, type_encode(types[class], number));
}

static enum value_class class_of(ipusim_type type) {
    return type == IPUSIM_FLOAT ? CLASS_FLOAT : type == IPUSIM_HALF ? CLASS_HALF : CLASS_INTEGER;
}

static value_id lower(struct lowering *lowering, const struct expr *expr);

static value_id lower_tensor(struct loop *loop, const struct tensor *tensor) {
    unsigned number = 0;
    while (number < loop->operand_count && loop->operands[number] != tensor)
        number++;
    if (number == LOOP_MAX_OPERANDS)
        return too_large(loop, LOOP_MAX_OPERANDS, "operands");
    if (number == loop->operand_count)
        loop->operands[loop->operand_count++] = tensor;
    enum value_kind kind = tensor->elements == 1 ? VALUE_SCALAR : VALUE_ELEMENT;
    return loop_add(loop, (struct value){kind, class_of(tensor->type), .number = number});
}

static void lower_operands(struct lowering *lowering, const struct expr *expr, value_id *values) {
    for (unsigned i = 0; i < COUNT_OF(expr->operands); i++)
        values[i] = expr->operands[i] ? lower(lowering, expr->operands[i]) : 0;
}

/* A comparison in the same format stays in the $a registers, which keeps the loop vectorised. */
static value_id lower_mask(struct lowering *lowering, const struct expr *truth,
                           enum value_class class) {
    struct loop *loop = lowering->loop;
    if (truth->kind == EXPR_OPERATOR && operator_find(truth->op)->gives_bool &&
        class_of(truth->operands[0]->type) == class) {
        value_id operands[3];
        lower_operands(lowering, truth, operands);
        return float_comparison(loop, truth->op, operands);
    }
    return loop_convert(loop, VALUE_MOVE, class, integer_mask(loop, lower(lowering, truth)));
}

static value_id lower_cast(struct lowering *lowering, const struct expr *from, ipusim_type type) {
    struct loop *loop = lowering->loop;
    enum value_class class = class_of(type);
    if (from->type == IPUSIM_BOOL && class != CLASS_INTEGER) {
        value_id mask = lower_mask(lowering, from, class);
        return loop_apply(loop, VALUE_BITWISE, ISA_OP_AND, mask, loop_number(loop, class, 1));
    }
    value_id x = lower(lowering, from);
    bool floating = type_is_floating(from->type);
    if (type == IPUSIM_BOOL) {
        value_id with_zero[] = {x, loop_bits(loop, class_of(from->type), 0), 0};
        return floating
                   ? integer_truth(loop, float_comparison(loop, IPUSIM_OP_NOT_EQUAL, with_zero))
                   : integer_operator(loop, IPUSIM_OP_NOT_EQUAL, from->type, with_zero);
    }
    if (class != CLASS_INTEGER) {
        x = floating ? float_widen(loop, x)
                     : float_from_integer(loop, x, from->type == IPUSIM_UINT32);
        return float_narrow(loop, x, class);
    }
    if (floating)
        x = float_to_integer(loop, float_widen(loop, x), type == IPUSIM_UINT32);
    return integer_wrap(loop, x, type);
}

static value_id lower_operator(struct lowering *lowering, const struct expr *expr) {
    struct loop *loop = lowering->loop;
    if (expr->op == IPUSIM_OP_SELECT && type_is_floating(expr->type)) {
        value_id mask = lower_mask(lowering, expr->operands[0], class_of(expr->type));
        value_id if_true = lower(lowering, expr->operands[1]);
        return float_select(loop, mask, if_true, lower(lowering, expr->operands[2]));
    }
    value_id operands[3];
    lower_operands(lowering, expr, operands);
    ipusim_type type = expr->operands[0]->type;
    if (!type_is_floating(type))
        return integer_operator(loop, expr->op, type, operands);
    if (expr->type == IPUSIM_BOOL)
        return integer_truth(loop, float_comparison(loop, expr->op, operands));
    return float_operator(loop, expr, operands);
}

static value_id lower_node(struct lowering *lowering, const struct expr *expr) {
    switch (expr->kind) {
    case EXPR_TENSOR: return lower_tensor(lowering->loop, expr->tensor);
    case EXPR_CONSTANT:
        return loop_bits(lowering->loop, class_of(expr->type),
                         type_encode(expr->type, expr->constant));
    case EXPR_CAST:
        if (expr->keeps_infinity)
            return float_narrow_keeping_infinity(lowering->loop,
                                                 lower(lowering, expr->operands[0]));
        return lower_cast(lowering, expr->operands[0], expr->type);
    default: return lower_operator(lowering, expr);
    }
}

static value_id lower(struct lowering *lowering, const struct expr *expr) {
    if (!graph_ok(expr->graph))
        return 0;
    for (size_t i = 0; i < lowering->done.count; i++)
        if (lowering->done.items[i].expr == expr)
            return lowering->done.items[i].value;
    value_id value = lower_node(lowering, expr);
    struct lowered *done = ARRAY_PUSH(lowering->done);
    if (done)
        *done = (struct lowered){expr, value};
    else
        (void)fail_memory(graph_error(expr->graph));
    return value;
}

void loop_lower(struct loop *loop, const struct expr *expr) {
    struct lowering lowering = {.loop = loop};
    loop->graph = expr->graph;
    loop->value_count = 1;
    loop->result_type = expr->type;
    loop->result = lower(&lowering, expr);
    free(lowering.done.items);
}
