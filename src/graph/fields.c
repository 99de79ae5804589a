/* Reads a vertex class's declaration, such as "in float x[] align(8); uint32 count". */
#include "src/graph/model.h"

enum { MAX_FIELDS = 256, MAX_WORD = 128, MAX_VALUES = 65536, APART_GROUPS = 8 };

struct parser {
    struct graph *graph;
    struct vertex_class *class;
    const char *text, *at;
};

struct keyword {
    const char *word;
    int value;
};

static const struct keyword directions[] = {
    {"in", EDGE_IN}, {"out", EDGE_OUT}, {"inout", EDGE_IN_OUT}, {NULL, 0}};

static const struct keyword type_words[] = {{"float", IPUSIM_FLOAT},   {"half", IPUSIM_HALF},
                                            {"int", IPUSIM_INT32},     {"unsigned", IPUSIM_UINT32},
                                            {"float32", IPUSIM_FLOAT}, {"float16", IPUSIM_HALF},
                                            {"int32", IPUSIM_INT32},   {"uint32", IPUSIM_UINT32},
                                            {"int16", IPUSIM_INT16},   {"uint16", IPUSIM_UINT16},
                                            {"int8", IPUSIM_INT8},     {"uint8", IPUSIM_UINT8},
                                            {"bool", IPUSIM_BOOL},     {NULL, 0}};

static const struct keyword layouts[] = {{"span", EDGE_SPAN},
                                         {"pointer", EDGE_POINTER},
                                         {"short_span", EDGE_SHORT_SPAN},
                                         {"scaled128", EDGE_SCALED_128},
                                         {NULL, 0}};

static bool expected(struct parser *parser, const char *what) {
    return graph_fail(parser->graph, "parse_error",
                      "the fields of '%s', at character %zu: expected %s", parser->class->name,
                      (size_t)(parser->at - parser->text) + 1, what);
}

static char peek(struct parser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool accept(struct parser *parser, char punctuation) {
    bool found = peek(parser) == punctuation;
    parser->at += found;
    return found;
}

static size_t word_length(struct parser *parser) {
    peek(parser);
    return strspn(parser->at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

static bool accept_word(struct parser *parser, const char *word) {
    size_t length = word_length(parser);
    bool found = length == strlen(word) && memcmp(parser->at, word, length) == 0;
    parser->at += found ? length : 0;
    return found;
}

static const struct keyword *accept_keyword(struct parser *parser, const struct keyword *keywords) {
    for (; keywords->word; keywords++)
        if (accept_word(parser, keywords->word))
            return keywords;
    return NULL;
}

static bool parse_number(struct parser *parser, uint32_t most, char closing, uint32_t *value) {
    peek(parser);
    for (*value = 0; *parser->at >= '0' && *parser->at <= '9' && *value <= most; parser->at++)
        *value = *value * 10 + (uint32_t)(*parser->at - '0');
    if (*value < 1 || *value > most || !accept(parser, closing))
        return expected(
            parser, graph_format(parser->graph, "a number from 1 to %u, then '%c'", most, closing));
    return true;
}

static bool parse_argument(struct parser *parser, uint32_t most, uint32_t *value) {
    return accept(parser, '(') ? parse_number(parser, most, ')', value) : expected(parser, "'('");
}

static bool parse_attribute(struct parser *parser, struct edge *edge) {
    const struct keyword *layout = accept_keyword(parser, layouts);
    uint32_t number = 1;
    if (layout) {
        edge->layout = (enum edge_layout)layout->value;
    } else if (accept_word(parser, "interleaved")) {
        edge->interleaved = true;
    } else if (accept_word(parser, "align")) {
        if (parse_argument(parser, GRAPH_MAX_ALIGNMENT, &number) && number & (number - 1))
            expected(parser, "a power of two");
        edge->alignment = (uint16_t)max_u64(edge->alignment, number);
    } else if (accept_word(parser, "apart")) {
        if (parse_argument(parser, APART_GROUPS, &number))
            edge->apart |= (uint8_t)(1U << (number - 1));
    } else {
        expected(parser, "';' or one of span, pointer, short_span, scaled128, align(N), "
                         "interleaved and apart(N)");
    }
    return graph_ok(parser->graph);
}

static bool parse_edge(struct parser *parser, struct field *field) {
    field->is_scalar = !accept(parser, '[');
    if (!field->is_scalar && !accept(parser, ']'))
        return expected(parser, "']'");
    field->edge.is_table = accept(parser, '[');
    if (field->edge.is_table && !accept(parser, ']'))
        return expected(parser, "']'");
    field->edge.table_layout = EDGE_SPAN;
    field->edge.layout = field->is_scalar ? EDGE_POINTER : EDGE_SPAN;
    /* Tiles store whole words, so an output must not share one with its neighbours. */
    if (field->edge.direction & EDGE_OUT)
        field->edge.alignment = field->edge.granule = 4;
    while (peek(parser) && peek(parser) != ';')
        if (!parse_attribute(parser, &field->edge))
            return false;
    return true;
}

static bool parse_name(struct parser *parser, struct field *field) {
    size_t length = word_length(parser);
    if (!length || length > MAX_WORD)
        return expected(parser, "a field's name");
    field->name = graph_format(parser->graph, "%.*s", (int)length, parser->at);
    for (const struct field *other = parser->class->fields; other < field; other++)
        if (strcmp(other->name, field->name) == 0)
            return expected(parser, "a name that no earlier field has");
    parser->at += length;
    return true;
}

static void lay_out(struct vertex_class *class, struct field *field) {
    uint32_t element = type_size(field->type);
    uint32_t size = field->is_value ? element * field->values
                                    : edge_layout_bytes(edge_outer_layout(&field->edge));
    field->edge.offset =
        (uint32_t)round_up(class->state_bytes, field->is_value ? element : min_u64(size, 4));
    class->state_bytes = field->edge.offset + size;
}

static bool parse_field(struct parser *parser, struct field *field) {
    const struct keyword *direction = accept_keyword(parser, directions);
    const struct keyword *type = accept_keyword(parser, type_words);
    if (!type)
        return expected(parser, "a type, such as float, half, int32, uint8 or bool");
    *field = (struct field){.type = type->value, .is_value = !direction, .values = 1};
    if (!parse_name(parser, field))
        return false;
    if (direction) {
        field->edge.direction = (enum edge_direction)direction->value;
        return parse_edge(parser, field);
    }
    return !accept(parser, '[') || parse_number(parser, MAX_VALUES, ']', &field->values);
}

bool vertex_class_parse(struct graph *graph, struct vertex_class *class, const char *text) {
    struct parser parser = {graph, class, text, text};
    size_t most = 1;
    for (const char *at = text; *at && most < MAX_FIELDS; at++)
        most += *at == ';';
    class->fields = graph_allocate(graph, most, sizeof *class->fields);
    while (graph_ok(graph) && peek(&parser)) {
        if (class->field_count == most)
            return expected(&parser, "at most 256 fields");
        struct field *field = &class->fields[class->field_count++];
        if (!parse_field(&parser, field))
            return false;
        lay_out(class, field);
        if (!accept(&parser, ';') && peek(&parser))
            return expected(&parser, "';'");
    }
    return graph_ok(graph);
}
