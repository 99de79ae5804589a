/* What the readers and the printer of vertex classes' text share. */
#pragma once

#include "src/toolchain/vertex/text.h"

struct class_parser {
    const char *text, *at;
    const char *file; /* null where the text is one class's members */
    struct vertex_class *class;
    struct error *error;
};

/* print.c: each is in the order of its enumeration, with a null at the end. */
extern const char *const vertex_kind_words[], *const constraint_words[], *const layout_words[];

/* tokens.c. All skip space first. Those named "accept" never fail: they only say what they find. */
char parser_peek(struct class_parser *parser);
bool parser_accept(struct class_parser *parser, const char *punctuation);
bool parser_accept_word(struct class_parser *parser, const char *word);
/* The word's index, or -1. */
int parser_accept_one_of(struct class_parser *parser, const char *const *words);
size_t parser_word_length(struct class_parser *parser);
bool parser_expect(struct class_parser *parser, const char *punctuation);
bool parser_number(struct class_parser *parser, uint32_t least, uint32_t most, uint32_t *number);
bool parser_alignment(struct class_parser *parser, uint32_t *alignment);
/* The caller frees the string. */
bool parser_string(struct class_parser *parser, char **string);
/* Both give false. The second puts the place in front of a failure that is already there. */
bool parser_expected(struct class_parser *parser, const char *what);
bool parser_locate_failure(struct class_parser *parser);

/* parse_field.c: a field's type, name and attributes. */
struct field_extras {
    bool has_offset;
    uint8_t apart; /* a bit for each apart(N) */
};

bool parse_field(struct class_parser *parser, struct vertex_field *field,
                 struct field_extras *extras);
