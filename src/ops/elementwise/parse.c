/* Reads the text of an element-wise expression. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "src/ops/elementwise/expr.h"
#include "src/support/suggest.h"

enum { MAX_TEXT_BYTES = 16384, MAX_WORD_BYTES = 63 };

struct parser {
    struct graph *graph;
    const char *text;
    size_t size, at;
    unsigned depth;
    const struct expr *letters[EXPR_LETTERS]; /* the operands, and what has been assigned */
    size_t operand_count;
};

/* A higher level binds tighter. Of two signs that start alike, the longer comes first. */
static const struct infix {
    const char *sign;
    unsigned level;
    ipusim_operator op;
} infixes[] = {{"<<", 5, IPUSIM_OP_SHIFT_LEFT}, {">>", 5, IPUSIM_OP_SHIFT_RIGHT},
               {"==", 4, IPUSIM_OP_EQUAL},      {"!=", 4, IPUSIM_OP_NOT_EQUAL},
               {"<=", 4, IPUSIM_OP_LESS_EQUAL}, {">=", 4, IPUSIM_OP_GREATER_EQUAL},
               {"<", 4, IPUSIM_OP_LESS},        {">", 4, IPUSIM_OP_GREATER},
               {"||", 1, IPUSIM_OP_OR},         {"|", 1, IPUSIM_OP_OR},
               {"^", 2, IPUSIM_OP_XOR},         {"&&", 3, IPUSIM_OP_AND},
               {"&", 3, IPUSIM_OP_AND},         {"+", 6, IPUSIM_OP_ADD},
               {"-", 6, IPUSIM_OP_SUB},         {"*", 7, IPUSIM_OP_MUL},
               {"/", 7, IPUSIM_OP_DIV},         {"%", 7, IPUSIM_OP_REM}};

static const struct expr *parse_infix(struct parser *parser, unsigned least_level);

static const struct expr *refuse(struct parser *parser, size_t at, const char *reason) {
    return graph_fail(parser->graph, "expression_syntax", "expression, column %zu: %s", at + 1,
                      reason ? reason : "");
}

static char peek(const struct parser *parser) {
    return parser->at < parser->size ? parser->text[parser->at] : '\0';
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static void skip_spaces(struct parser *parser) {
    while (peek(parser) && strchr(" \t\r\n", peek(parser)))
        parser->at++;
}

static bool sees(struct parser *parser, const char *sign) {
    skip_spaces(parser);
    size_t length = strlen(sign);
    return parser->size - parser->at >= length &&
           memcmp(parser->text + parser->at, sign, length) == 0;
}

static bool accept(struct parser *parser, const char *sign) {
    bool seen = sees(parser, sign);
    parser->at += seen ? strlen(sign) : 0;
    return seen;
}

/* Takes a name or a number; false if it is too long to be either. */
static bool take_word(struct parser *parser, char word[MAX_WORD_BYTES + 1]) {
    bool decimal = !is_letter(peek(parser)) && !sees(parser, "0x");
    size_t length = 0;
    for (char c; length < MAX_WORD_BYTES && (c = peek(parser)); parser->at++) {
        bool exponent_sign =
            decimal && length && (c == '+' || c == '-') && (word[length - 1] | 0x20) == 'e';
        if (!is_letter(c) && !is_digit(c) && c != '_' && c != '.' && !exponent_sign)
            break;
        word[length++] = c;
    }
    word[length] = '\0';
    return length < MAX_WORD_BYTES;
}

static const struct expr *parse_number(struct parser *parser, const char *word, size_t at) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) {
        (void)fail_memory(graph_error(parser->graph));
        return NULL;
    }
    char *end;
    long double value = strtod_l(word, &end, plain);
    if (value >= 0x1p53 && value <= 0x1p64)
        value = roundl(strtold_l(word, &end, plain));
    freelocale(plain);
    if (*end)
        return refuse(parser, at, graph_format(parser->graph, "'%s' is not a number", word));
    return expr_exact_constant(parser->graph, value);
}

static const struct expr *parse_call(struct parser *parser, const char *name, size_t at) {
    const struct expr *arguments[3];
    unsigned count = 0;
    do {
        if (count == COUNT_OF(arguments))
            return refuse(parser, parser->at, "no function takes more than three operands");
        if (!(arguments[count++] = parse_infix(parser, 0)))
            return NULL;
    } while (accept(parser, ","));
    if (!accept(parser, ")"))
        return refuse(parser, parser->at, "expected ',' or ')'");

    if (count == 1 && strcmp(name, "to_bits") == 0)
        return expr_reinterpret(arguments[0], IPUSIM_FLOAT, IPUSIM_UINT32);
    if (count == 1 && strcmp(name, "from_bits") == 0)
        return expr_reinterpret(arguments[0], IPUSIM_UINT32, IPUSIM_FLOAT);
    struct suggestion nearest = {.word = name};
    for (const struct operator_info *info = operator_table; info->name; info++) {
        if (strcmp(info->name, name) == 0)
            return expr_apply(info->op, arguments, count);
        suggestion_offer(&nearest, info->name);
    }
    for (ipusim_type type = 0; type_size(type); type++) {
        if (strcmp(type_name(type), name) == 0)
            return count == 1 ? expr_cast(arguments[0], type)
                              : refuse(parser, at, "a cast takes one operand");
        suggestion_offer(&nearest, type_name(type));
    }
    return refuse(parser, at,
                  graph_format(parser->graph, "there is no function '%s'%s", name,
                               suggestion_hint(&nearest)));
}

static const struct expr *parse_name(struct parser *parser, const char *name, size_t at) {
    if (accept(parser, "("))
        return parse_call(parser, name, at);
    if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0)
        return expr_constant(parser->graph, name[0] == 'i' ? INFINITY : NAN);
    size_t index = (size_t)(name[0] - 'a');
    if (name[1] || index >= EXPR_LETTERS ||
        (index >= parser->operand_count && !parser->letters[index]))
        return refuse(parser, at,
                      graph_format(parser->graph,
                                   "'%s' is not an operand; there are %zu, named from 'a' on", name,
                                   parser->operand_count));
    return parser->letters[index];
}

static const struct expr *negate(const struct expr *x) {
    /* So that the least integer, whose magnitude is out of range, can be written. */
    if (x && x->kind == EXPR_CONSTANT && x->type == EXPR_UNTYPED)
        return expr_exact_constant(x->graph, -x->constant);
    return expr_unary(IPUSIM_OP_NEG, x);
}

static const struct expr *parse_primary(struct parser *parser) {
    if (accept(parser, "(")) {
        const struct expr *inner = parse_infix(parser, 0);
        return !inner || accept(parser, ")") ? inner : refuse(parser, parser->at, "expected ')'");
    }
    size_t at = parser->at;
    char first = peek(parser), word[MAX_WORD_BYTES + 1];
    if (!is_letter(first) && !is_digit(first) && first != '.')
        return refuse(parser, at, "expected an operand, a number, a function or '('");
    if (!take_word(parser, word))
        return refuse(parser, at, "the word is too long");
    return is_letter(first) ? parse_name(parser, word, at) : parse_number(parser, word, at);
}

static const struct expr *parse_prefix(struct parser *parser) {
    if (parser->depth == EXPR_MAX_DEPTH)
        return refuse(parser, parser->at, "nested too deeply");
    parser->depth++;
    const struct expr *result;
    if (accept(parser, "-"))
        result = negate(parse_prefix(parser));
    else if (accept(parser, "!") || accept(parser, "~"))
        result = expr_unary(IPUSIM_OP_NOT, parse_prefix(parser));
    else
        result = parse_primary(parser);
    parser->depth--;
    return result;
}

static const struct infix *next_infix(struct parser *parser) {
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (sees(parser, infixes[i].sign))
            return &infixes[i];
    return NULL;
}

static const struct expr *parse_infix(struct parser *parser, unsigned least_level) {
    const struct expr *left = parse_prefix(parser);
    const struct infix *infix;
    while (left && (infix = next_infix(parser)) && infix->level >= least_level) {
        accept(parser, infix->sign);
        left = expr_binary(infix->op, left, parse_infix(parser, infix->level + 1));
    }
    return left;
}

/* Reads each "t = a * b;" that comes before the result. */
static bool parse_assignments(struct parser *parser) {
    while (memchr(parser->text + parser->at, ';', parser->size - parser->at)) {
        skip_spaces(parser);
        char letter = peek(parser);
        size_t at = parser->at++;
        if (letter < 'a' || letter > 'z' || sees(parser, "==") || !accept(parser, "="))
            return refuse(parser, at, "expected a letter and '=', since a ';' follows");
        if (!(parser->letters[letter - 'a'] = parse_infix(parser, 0)))
            return false;
        if (!accept(parser, ";"))
            return refuse(parser, parser->at, "expected an operator or ';'");
    }
    return true;
}

const struct expr *expr_compose(struct graph *graph, const char *text, size_t size,
                                const struct expr *const *operands, size_t count) {
    if (size > MAX_TEXT_BYTES)
        return graph_fail(graph, "expression_too_large", "the expression is longer than %d bytes",
                          MAX_TEXT_BYTES);
    struct parser parser = {graph, text, size, .operand_count = count};
    for (size_t i = 0; i < min_u64(count, EXPR_LETTERS); i++)
        parser.letters[i] = operands[i];
    const struct expr *expr = parse_assignments(&parser) ? parse_infix(&parser, 0) : NULL;
    skip_spaces(&parser);
    if (expr && parser.at < size)
        return refuse(&parser, parser.at, "expected an operator or the end");
    return expr;
}

const struct expr *expr_formula(const char *text, const struct expr *const *operands,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    return text ? expr_compose(operands[0]->graph, text, strlen(text), operands, count) : NULL;
}

const struct expr *expr_parse(struct graph *graph, const char *text, size_t size,
                              const struct tensor *const *operands, size_t count) {
    const struct expr *leaves[EXPR_LETTERS];
    count = min_u64(count, EXPR_LETTERS);
    for (size_t i = 0; i < count; i++)
        leaves[i] = expr_tensor(operands[i]);
    return expr_compose(graph, text, size, leaves, count);
}
