/* What the parts of the assembler share.
 *
 * The source is cut into statements, which run once, in order. Every statement's size is known
 * when it runs, so labels never move; values that are not yet known are filled in at the end. */
#pragma once

#include "src/toolchain/assembler.h"
#include "src/toolchain/source_files.h"

enum {
    ASM_MAX_SOURCE_BYTES = 32 << 20,
    ASM_MAX_STATEMENTS = 1000000, /* made, and run */
    ASM_MAX_WORK = 48 << 20,      /* bytes of text made or read, and steps of evaluation */
    ASM_MAX_OUTPUT_BYTES = 32 << 20,
    ASM_MAX_NESTING = 200, /* of macros, repeats and includes; of parentheses */
    ASM_MAX_NODES = 2000000,
    ASM_MAX_FILES = 2000,
    ASM_MAX_PARAMETERS = 256,
    ASM_MAX_ALIGNMENT = 1 << 20,
    ASM_NONE = -1
};

/* A label, a brace, a directive or an instruction. Statements live until the assembler ends. */
struct statement {
    const char *text;
    const char *line_text;          /* the whole line before macro expansion; ends at a newline */
    const struct statement *caller; /* the macro call or .irp that made it, or null */
    uint32_t file, line, column;    /* the column counts from 0 */
    uint32_t source_file, source_line; /* what the latest .loc before it says; 0 is no line */
};

struct block {
    const struct statement *statements;
    size_t count;
};

struct place {
    const struct statement *statement;
    const char *at; /* within its text */
};

/* A constant when `node` is ASM_NONE. */
struct expression {
    int64_t number;
    int32_t node;
    uint8_t modifier; /* the relocation that "@..." asked for */
};

struct expression_node {
    int operation;
    struct expression left, right;
};

/* A number, an offset in a section, or an offset from a symbol that is not defined. */
struct value {
    int64_t number;
    int32_t section;
    int32_t symbol; /* that it was reached from, if any */
};

enum definition { DEFINED_NOT, DEFINED_LABEL, DEFINED_VARIABLE };

struct asm_symbol {
    const char *name;
    enum definition definition;
    int32_t section;
    uint32_t offset;
    struct expression variable, size;
    struct place place, size_place; /* where it was defined or first used; of its .size */
    uint8_t binding, type;
    bool declared_local, is_private; /* private ones stay out of the object */
    uint32_t instances;              /* of a numeric label */
    int32_t exported;
};

struct operand {
    const char *at;
    char file; /* 'm' or 'a'; 0 for an immediate */
    uint8_t first, count;
    char suffix[4];
    struct expression immediate;
};

struct modes {
    enum isa_context context;
    bool optimize, allow_invalid_repeat, allow_invalid_operands, allow_invalid_context;
    bool warn_on_invalid_bundles, prefer_unsigned, align_repeats;
};

struct instruction {
    struct place place;
    struct modes modes;
    const struct isa_form *first_form, *form;
    struct operand operands[ISA_MAX_OPERANDS];
    uint8_t operand_count;
    bool only_signed, only_unsigned, coissue;
    int32_t section;
    uint32_t offset;
};

/* A datum whose value is filled in at the end. */
struct fixup {
    struct place place;
    struct expression expression;
    int32_t section;
    uint32_t offset;
    uint8_t bytes;
    bool is_leb128;
    uint8_t relocation; /* from .reloc, which emits no bytes of its own */
};

struct repeat_check {
    struct place place;
    int32_t section;
    uint32_t offset, body;
};

struct macro_parameter {
    struct span name, fallback;
    bool required, takes_rest;
};

struct macro {
    const char *name; /* null once purged */
    const struct macro_parameter *parameters;
    size_t parameter_count;
    struct block body;
};

/* A macro that is running. Its latest code is entry `expansion` of that section's list. */
struct invocation {
    const struct statement *statement;
    struct invocation *outer;
    uint32_t depth;
    int32_t section;
    size_t expansion;
};

struct condition {
    struct place place;
    bool active, decided, seen_else;
};

struct section_state {
    int32_t symbol;
    bool flags_guessed;
};

struct section_choice {
    int32_t current, previous;
};

struct assembler {
    struct assembler_options options;
    struct error *error;
    struct object *object;
    bool reads_files, preprocessed;
    const char *header_folder;      /* dropped from file names; may be null */
    ARRAY(uint32_t) numbered_files; /* by the number in .file: the index in the object, plus 1 */
    struct source_files originals;  /* as they were before the preprocessor changed them */
    struct arena_chunk *arena;
    size_t work, statements_made, statements_run, output_bytes;

    /* What is being read. */
    struct block rest;
    const struct statement *statement;
    const char *at;
    unsigned nesting, macro_depth, expression_depth;
    struct invocation *invocation; /* the innermost, or null */
    size_t condition_floor;
    uint32_t expansions;
    bool leaving_macro, ended;
    struct modes modes;

    struct name_table directive_names, symbol_names, macro_names, section_names, file_names;
    ARRAY(const struct directive *) directives;
    ARRAY(struct asm_symbol) symbols;
    ARRAY(struct macro) macros;
    ARRAY(struct expression_node) nodes;
    ARRAY(struct condition) conditions;
    struct section_choice section;
    ARRAY(struct section_choice) section_stack;
    ARRAY(struct section_state) section_states;

    struct place bundle_start; /* its statement is null outside a bundle */
    struct instruction bundle[2];
    unsigned bundle_count;

    ARRAY(struct instruction) unresolved;
    ARRAY(struct fixup) fixups;
    ARRAY(struct repeat_check) repeats;
};

struct directive {
    const char *name; /* null ends a list */
    bool (*run)(struct assembler *as, int argument);
    int argument;
};

extern const struct directive asm_condition_directives[], asm_macro_directives[],
    asm_symbol_directives[], asm_section_directives[], asm_data_directives[], asm_mode_directives[],
    asm_source_directives[];

static inline struct place asm_here(const struct assembler *as) {
    return (struct place){as->statement, as->at};
}
static inline struct place asm_place(const struct assembler *as, const char *at) {
    return (struct place){as->statement, at};
}
static inline struct expression asm_constant(int64_t number) {
    return (struct expression){.number = number, .node = ASM_NONE};
}
static inline bool asm_is_constant(struct value value) {
    return value.section == ASM_NONE && value.symbol == ASM_NONE;
}

/* diagnostics.c */
__attribute__((format(printf, 3, 4))) void asm_error(struct assembler *as, struct place place,
                                                     const char *format, ...);
__attribute__((format(printf, 3, 4))) void asm_warn(struct assembler *as, struct place place,
                                                    const char *format, ...);
#define asm_fail(...) (asm_error(__VA_ARGS__), error_false())
bool asm_spend(struct assembler *as, size_t work);

/* scan.c: each of these skips the blanks before what it reads. */
void *asm_allocate(struct assembler *as, size_t size); /* zeroed; freed with the assembler */
char *asm_copy(struct assembler *as, struct span text);
void asm_free_arena(struct assembler *as);
bool asm_is_word_character(char character);
size_t asm_name_length(const char *text);
const char *asm_skip_blanks(const char *text);
const char *asm_skip_quoted(const char *text); /* one character, or a whole literal */
struct span asm_trim(const char *start, const char *end);
char asm_peek(struct assembler *as);
bool asm_accept(struct assembler *as, const char *text);
bool asm_expect(struct assembler *as, const char *text);
bool asm_expect_end(struct assembler *as);
bool asm_scan_name(struct assembler *as, struct span *name); /* bare or quoted */
bool asm_scan_string(struct assembler *as, struct span *string);
struct span asm_scan_field(struct assembler *as); /* up to a comma or the end */
char asm_scan_character(struct assembler *as);    /* of a literal; does not skip blanks */
void asm_skip_rest(struct assembler *as);

/* source.c */
struct statement_list {
    struct statement *items;
    size_t count, capacity;
};
bool asm_split_line(struct assembler *as, const char *text, struct statement origin,
                    struct statement_list *list);
/* The line as the user wrote it. */
struct span asm_original_line(struct assembler *as, const struct statement *statement);
bool asm_run_list(struct assembler *as, struct statement_list *list); /* and frees it */
bool asm_run_source(struct assembler *as, const char *name, struct span text);
bool asm_read_included(struct assembler *as, bool as_text, const char **path, struct span *text);

/* statements.c */
bool asm_register_directives(struct assembler *as);
bool asm_run_block(struct assembler *as, struct block block);

/* conditions.c, macros.c */
bool asm_is_skipping(const struct assembler *as);
bool asm_is_condition(struct span name);
bool asm_call_macro(struct assembler *as, int32_t index);

/* expression.c */
bool asm_parse_expression(struct assembler *as, struct expression *expression);
bool asm_parse_number(struct assembler *as, int64_t least, int64_t most, int64_t *number);
bool asm_negate(struct assembler *as, struct expression *expression);
/* Turns the expression into a constant if its value is known by now. */
bool asm_fold(struct assembler *as, struct expression *expression);
bool asm_evaluate(struct assembler *as, struct expression expression, struct place place,
                  struct value *value);
bool asm_fail_not_constant(struct assembler *as, struct place place, struct value value);

/* symbols.c */
bool asm_symbol(struct assembler *as, struct span name, int32_t *index);
bool asm_numeric_label(struct assembler *as, struct span digits, bool forward, int32_t *index);
bool asm_define_label(struct assembler *as, struct span name);
bool asm_assign(struct assembler *as, struct span name);
bool asm_predefine(struct assembler *as, const char *name, int64_t value);
bool asm_export_symbols(struct assembler *as);
bool asm_relocate(struct assembler *as, struct place place, int32_t section, uint32_t offset,
                  enum relocation_type type, struct value value);

/* sections.c */
struct object_section *asm_section(struct assembler *as);
bool asm_select_section(struct assembler *as, const char *name);
bool asm_emit_nop(struct assembler *as);
bool asm_emit(struct assembler *as, const void *data, size_t size); /* null data for zeros */
bool asm_align(struct assembler *as, uint32_t alignment);

/* debug_info.c */
/* Notes where the next `size` bytes of the present section come from. */
bool asm_note_source(struct assembler *as, uint32_t size);
bool asm_write_file_table(struct assembler *as);

/* data.c */
bool asm_resolve_fixups(struct assembler *as);

/* operands.c, aliases.c, forms.c, bundles.c */
bool asm_parse_operands(struct assembler *as, struct instruction *instruction);
bool asm_parse_csr(struct assembler *as, int64_t *number);
bool asm_instruction(struct assembler *as, struct span mnemonic);
const struct isa_form *asm_find_mnemonic(struct span mnemonic);
bool asm_choose_form(struct assembler *as, struct instruction *instruction);
bool asm_emit_instruction(struct assembler *as, struct instruction *instruction);
bool asm_resolve_instructions(struct assembler *as);
bool asm_issue(struct assembler *as, struct instruction *instruction);
bool asm_open_bundle(struct assembler *as);
bool asm_close_bundle(struct assembler *as);
bool asm_check_repeats(struct assembler *as);
