/* Expressions: 64-bit integers with the GNU assembler's operators and their precedence. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/support/real.h"
#include "src/support/suggest.h"
#include "src/toolchain/asm/state.h"
#include "src/toolchain/relocation.h"

enum operation {
    OP_SYMBOL,   /* left.number is its index */
    OP_LOCATION, /* left.number is the section, right.number the offset */
    OP_EITHER,
    OP_BOTH,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_ADD,
    OP_SUBTRACT,
    OP_OR,
    OP_XOR,
    OP_AND,
    OP_OR_NOT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT
};

enum { MAX_EVALUATION_DEPTH = 1000 };

/* Longer spellings come first. */
static const struct binary_operator {
    char text[3];
    enum operation operation;
    int precedence;
} operators[] = {{"||", OP_EITHER, 1},   {"&&", OP_BOTH, 2},       {"==", OP_EQUAL, 3},
                 {"!=", OP_UNEQUAL, 3},  {"<>", OP_UNEQUAL, 3},    {"<=", OP_AT_MOST, 3},
                 {">=", OP_AT_LEAST, 3}, {"<<", OP_SHIFT_LEFT, 6}, {">>", OP_SHIFT_RIGHT, 6},
                 {"<", OP_LESS, 3},      {">", OP_GREATER, 3},     {"+", OP_ADD, 4},
                 {"-", OP_SUBTRACT, 4},  {"|", OP_OR, 5},          {"^", OP_XOR, 5},
                 {"&", OP_AND, 5},       {"!", OP_OR_NOT, 5},      {"*", OP_MULTIPLY, 6},
                 {"/", OP_DIVIDE, 6},    {"%", OP_REMAINDER, 6}};

/* A comparison that holds gives -1. The divisor must not be 0. */
static int64_t compute(enum operation operation, int64_t left, int64_t right) {
    uint64_t a = (uint64_t)left, b = (uint64_t)right;
    switch (operation) {
    case OP_EITHER: return left || right;
    case OP_BOTH: return left && right;
    case OP_EQUAL: return -(left == right);
    case OP_UNEQUAL: return -(left != right);
    case OP_LESS: return -(left < right);
    case OP_AT_MOST: return -(left <= right);
    case OP_GREATER: return -(left > right);
    case OP_AT_LEAST: return -(left >= right);
    case OP_ADD: return (int64_t)(a + b);
    case OP_SUBTRACT: return (int64_t)(a - b);
    case OP_OR: return left | right;
    case OP_XOR: return left ^ right;
    case OP_AND: return left & right;
    case OP_OR_NOT: return left | ~right;
    case OP_MULTIPLY: return (int64_t)(a * b);
    case OP_DIVIDE: return right == -1 ? (int64_t)-a : left / right;
    case OP_REMAINDER: return right == -1 ? 0 : left % right;
    case OP_SHIFT_LEFT: return b < 64 ? (int64_t)(a << b) : 0;
    default: return b < 64 ? (int64_t)(a >> b) : 0;
    }
}

static bool divides_by_zero(enum operation operation, int64_t right) {
    return (operation == OP_DIVIDE || operation == OP_REMAINDER) && right == 0;
}

static bool make_node(struct assembler *as, enum operation operation, struct expression left,
                      struct expression right, struct expression *result) {
    if (operation > OP_LOCATION && left.node == ASM_NONE && right.node == ASM_NONE &&
        !divides_by_zero(operation, right.number)) {
        *result = asm_constant(compute(operation, left.number, right.number));
    } else {
        if (as->nodes.count >= ASM_MAX_NODES)
            return asm_fail(as, asm_here(as), "more than the limit of %d terms with symbols",
                            ASM_MAX_NODES);
        struct expression_node *node = ARRAY_PUSH(as->nodes);
        if (!node)
            return fail_memory(as->error);
        *node = (struct expression_node){operation, left, right};
        *result = (struct expression){.node = (int32_t)as->nodes.count - 1};
    }
    result->modifier = left.modifier ? left.modifier : right.modifier;
    return true;
}

bool asm_negate(struct assembler *as, struct expression *expression) {
    return make_node(as, OP_SUBTRACT, asm_constant(0), *expression, expression);
}

/* A variable that has a value stands for that value, whatever it is set to later. */
static bool refer_to(struct assembler *as, int32_t index, struct expression *result) {
    if (as->symbols.items[index].definition != DEFINED_VARIABLE)
        return make_node(as, OP_SYMBOL, asm_constant(index), asm_constant(0), result);
    *result = as->symbols.items[index].variable;
    return true;
}

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

/* Reads 1.5h, -2e3h, infh and the like. */
static bool accept_half(struct assembler *as, struct expression *result) {
    const char *digits = as->at + (*as->at == '-');
    const char *after = digits + strspn(digits, "0123456789");
    bool is_real = is_digit(*digits) && (*after == '.' || *after == 'e' || *after == 'E');
    if (!is_real && strncmp(digits, "infh", 4) != 0)
        return false;
    double real;
    const char *end = real_parse(as->at, &real);
    if (!end || *end != 'h' || asm_name_length(end) != 1)
        return false;
    as->at = end + 1;
    *result = asm_constant(real_to_half(real));
    return true;
}

static bool parse_number(struct assembler *as, struct expression *result) {
    struct place place = asm_here(as);
    struct span token = {as->at, asm_name_length(as->at)};
    struct span digits = {as->at, strspn(as->at, "0123456789")};
    char letter = as->at[digits.length];
    as->at += token.length;
    if (token.length == digits.length + 1 && (letter == 'b' || letter == 'f')) {
        int32_t index;
        return asm_numeric_label(as, digits, letter == 'f', &index) && refer_to(as, index, result);
    }
    if (letter == '.')
        return asm_fail(as, place,
                        "a real number needs the suffix 'h' for half precision; for single "
                        "precision write its bits, or use .float");
    bool is_binary =
        token.text[0] == '0' && (token.text[1] | 0x20) == 'b' && is_digit(token.text[2]);
    char *end;
    errno = 0;
    uint64_t number = is_binary ? strtoull(token.text + 2, &end, 2) : strtoull(token.text, &end, 0);
    if (errno == ERANGE)
        return asm_fail(as, place, "the number does not fit in 64 bits");
    if (end + strspn(end, "uUlL") != as->at)
        return asm_fail(as, place, "'%.*s' is not a number", SPAN_ARGUMENTS(token));
    *result = asm_constant((int64_t)number);
    return true;
}

static bool parse_name(struct assembler *as, struct expression *result) {
    const char *start = as->at;
    struct span name;
    int32_t index;
    if (!asm_scan_name(as, &name))
        return false;
    if (span_is(name, "."))
        return make_node(as, OP_LOCATION, asm_constant(as->section.current),
                         asm_constant(asm_section(as)->size), result);
    const char *end = as->at;
    as->at = start;
    bool ok = asm_symbol(as, name, &index) && refer_to(as, index, result);
    as->at = end;
    return ok;
}

static bool parse_binary(struct assembler *as, int precedence, struct expression *result);
static bool parse_unary(struct assembler *as, struct expression *result);

static bool parse_primary(struct assembler *as, struct expression *result) {
    char first = asm_peek(as);
    *result = asm_constant(0);
    if (accept_half(as, result))
        return true;
    if (is_digit(first))
        return parse_number(as, result);
    if (first == '$')
        return asm_parse_csr(as, &result->number);
    if (first == '\'' && asm_skip_quoted(as->at) > as->at + 1) {
        as->at++;
        result->number = (uint8_t)asm_scan_character(as);
        return asm_expect(as, "'");
    }
    if (first == '"' || asm_name_length(as->at))
        return parse_name(as, result);
    if (!first || !strchr("(+-~!", first))
        return asm_fail(as, asm_here(as), "expected a number or a symbol");
    as->at++;
    if (first == '(')
        return parse_binary(as, 0, result) && asm_expect(as, ")");
    if (!parse_unary(as, result))
        return false;
    switch (first) {
    case '-': return asm_negate(as, result);
    case '~': return make_node(as, OP_XOR, *result, asm_constant(-1), result);
    case '!':
        return make_node(as, OP_EQUAL, *result, asm_constant(0), result) && asm_negate(as, result);
    default: return true;
    }
}

static bool parse_unary(struct assembler *as, struct expression *result) {
    if (as->expression_depth >= ASM_MAX_NESTING)
        return asm_fail(as, asm_here(as), "the expression nests deeper than the limit of %d",
                        ASM_MAX_NESTING);
    as->expression_depth++;
    bool ok = parse_primary(as, result);
    as->expression_depth--;
    if (!ok || asm_peek(as) != '@')
        return ok;
    result->modifier = relocation_by_modifier(as->at);
    if (!result->modifier)
        return asm_fail(as, asm_here(as), "unknown modifier '%.40s'", as->at);
    as->at += strlen(relocation_rule(result->modifier)->modifier);
    return true;
}

static const struct binary_operator *next_operator(struct assembler *as) {
    char first = asm_peek(as);
    for (size_t index = 0; first && first != ',' && index < COUNT_OF(operators); index++) {
        const char *text = operators[index].text;
        if (text[0] == first && (!text[1] || text[1] == as->at[1]))
            return &operators[index];
    }
    return NULL;
}

static bool parse_binary(struct assembler *as, int precedence, struct expression *result) {
    if (!parse_unary(as, result))
        return false;
    for (;;) {
        const struct binary_operator *next = next_operator(as);
        if (!next || next->precedence <= precedence)
            return true;
        as->at += strlen(next->text);
        struct expression right;
        if (!parse_binary(as, next->precedence, &right) ||
            !make_node(as, next->operation, *result, right, result))
            return false;
    }
}

bool asm_parse_expression(struct assembler *as, struct expression *expression) {
    return parse_binary(as, 0, expression) && asm_fold(as, expression);
}

enum outcome { KNOWN, NOT_CONSTANT, DIVISION_BY_ZERO, TOO_DEEP };

static enum outcome combine(enum operation operation, struct value left, struct value right,
                            struct value *value) {
    bool same_base =
        left.section == right.section && (left.section != ASM_NONE || left.symbol == right.symbol);
    bool cancels = operation == OP_SUBTRACT || (operation >= OP_EQUAL && operation <= OP_AT_LEAST);
    if (same_base && (cancels || asm_is_constant(left)))
        *value = (struct value){0, ASM_NONE, ASM_NONE};
    else if ((operation == OP_ADD || operation == OP_SUBTRACT) && asm_is_constant(right))
        *value = left;
    else if (operation == OP_ADD && asm_is_constant(left))
        *value = right;
    else {
        bool blame_right =
            asm_is_constant(left) || (right.section == ASM_NONE && right.symbol != ASM_NONE);
        *value = blame_right ? right : left;
        return NOT_CONSTANT;
    }
    if (divides_by_zero(operation, right.number))
        return DIVISION_BY_ZERO;
    value->number = compute(operation, left.number, right.number);
    return KNOWN;
}

/* With NOT_CONSTANT, `value` is the operand that stood in the way. */
static enum outcome evaluate(struct assembler *as, struct expression expression, unsigned depth,
                             struct value *value) {
    *value = (struct value){expression.number, ASM_NONE, ASM_NONE};
    if (expression.node == ASM_NONE)
        return KNOWN;
    if (depth > MAX_EVALUATION_DEPTH || ++as->work > ASM_MAX_WORK)
        return TOO_DEEP;
    const struct expression_node *node = &as->nodes.items[expression.node];
    if (node->operation == OP_LOCATION) {
        *value = (struct value){node->right.number, (int32_t)node->left.number, ASM_NONE};
        return KNOWN;
    }
    if (node->operation == OP_SYMBOL) {
        const struct asm_symbol *symbol = &as->symbols.items[node->left.number];
        if (symbol->definition == DEFINED_VARIABLE)
            return evaluate(as, symbol->variable, depth + 1, value);
        *value = (struct value){symbol->offset, symbol->section, (int32_t)node->left.number};
        return KNOWN;
    }
    enum outcome outcome = evaluate(as, node->left, depth + 1, value);
    struct value left = *value;
    if (outcome == KNOWN)
        outcome = evaluate(as, node->right, depth + 1, value);
    return outcome == KNOWN ? combine(node->operation, left, *value, value) : outcome;
}

bool asm_fold(struct assembler *as, struct expression *expression) {
    struct value value;
    if (evaluate(as, *expression, 0, &value) == KNOWN && asm_is_constant(value)) {
        expression->node = ASM_NONE;
        expression->number = value.number;
    }
    return asm_spend(as, 0);
}

bool asm_fail_not_constant(struct assembler *as, struct place place, struct value value) {
    if (value.section != ASM_NONE)
        return asm_fail(as, place,
                        "a constant is needed here, but an address is not known until linking; "
                        "only the distance between labels of one section is");
    const struct asm_symbol *symbol = &as->symbols.items[value.symbol];
    const char *instance = strchr(symbol->name, ':');
    if (instance && is_digit(symbol->name[0]))
        return asm_fail(as, place, "there is no label '%.*s:' after this",
                        (int)(instance - symbol->name), symbol->name);
    struct suggestion suggestion = {.word = symbol->name};
    for (size_t index = 0; index < min_u64(as->symbols.count, 20000); index++)
        if (as->symbols.items[index].definition != DEFINED_NOT)
            suggestion_offer(&suggestion, as->symbols.items[index].name);
    return asm_fail(as, place, "'%s' is not defined%s", symbol->name, suggestion_hint(&suggestion));
}

bool asm_evaluate(struct assembler *as, struct expression expression, struct place place,
                  struct value *value) {
    switch (evaluate(as, expression, 0, value)) {
    case KNOWN: return true;
    case NOT_CONSTANT: return asm_fail_not_constant(as, place, *value);
    case DIVISION_BY_ZERO: return asm_fail(as, place, "division by zero");
    default: return asm_fail(as, place, "the expression refers to itself, or is too involved");
    }
}

bool asm_parse_number(struct assembler *as, int64_t least, int64_t most, int64_t *number) {
    asm_peek(as);
    struct place place = asm_here(as);
    struct expression expression;
    struct value value;
    if (!parse_binary(as, 0, &expression) || !asm_evaluate(as, expression, place, &value))
        return false;
    if (!asm_is_constant(value))
        return asm_fail_not_constant(as, place, value);
    *number = value.number;
    if (value.number < least || value.number > most)
        return asm_fail(as, place, "%" PRId64 " is not between %" PRId64 " and %" PRId64,
                        value.number, least, most);
    return true;
}
