/* .macro, .rept and .irp. */
#include <stdlib.h>

#include "src/toolchain/asm/state.h"

struct bindings {
    const struct macro_parameter *parameters;
    const struct span *values;
    size_t count;
};

static struct span first_word(const struct statement *statement) {
    return (struct span){statement->text, asm_name_length(statement->text)};
}

static int nesting_change(struct span word, bool is_macro) {
    if (is_macro)
        return span_is(word, ".macro") - (span_is(word, ".endm") || span_is(word, ".endmacro"));
    return (span_is(word, ".rept") || span_is(word, ".irp") || span_is(word, ".irpc")) -
           span_is(word, ".endr");
}

/* Takes the statements up to the matching .endm or .endr out of those still to run. */
static bool take_body(struct assembler *as, bool is_macro, struct block *body) {
    int depth = 1;
    for (size_t index = 0; index < as->rest.count; index++) {
        struct span word = first_word(&as->rest.statements[index]);
        if (!asm_spend(as, word.length + 1))
            return false;
        depth += nesting_change(word, is_macro);
        if (depth == 0) {
            *body = (struct block){as->rest.statements, index};
            as->rest.statements += index + 1;
            as->rest.count -= index + 1;
            return true;
        }
    }
    return asm_fail(as, asm_place(as, as->statement->text), "this has no %s",
                    is_macro ? ".endm" : ".endr");
}

static struct span word_at(const char *text) {
    struct span word = {text, 0};
    while (asm_is_word_character(text[word.length]))
        word.length++;
    return word;
}

static int find_parameter(const struct macro_parameter *parameters, size_t count,
                          struct span name) {
    for (size_t index = 0; index < count; index++)
        if (span_equals(parameters[index].name, name))
            return (int)index;
    return -1;
}

static bool is_operator(char character) { return character && strchr("+-*/%&|^<>=!~", character); }

/* Blanks end an argument unless they are in parentheses or beside an operator. A register's
 * suffix, as in `$m0+=`, is no operator. */
static struct span scan_argument(struct assembler *as) {
    asm_peek(as);
    const char *start = as->at;
    int depth = 0;
    while (*as->at && (depth > 0 || *as->at != ',')) {
        const char *next = asm_skip_blanks(as->at);
        if (next == as->at) {
            depth += (*as->at == '(') - (*as->at == ')');
            as->at = asm_skip_quoted(as->at);
        } else if (depth > 0 || is_operator(*next) || (*start != '$' && is_operator(as->at[-1]))) {
            as->at = next;
        } else {
            break;
        }
    }
    struct span argument = asm_trim(start, as->at);
    if (*start == '"' && argument.length >= 2 && start[argument.length - 1] == '"' &&
        asm_skip_quoted(start) == start + argument.length)
        return (struct span){start + 1, argument.length - 2};
    return argument;
}

/* Appends what the backslash at `text` stands for, and gives the text after it. */
static const char *substitute(const char *text, struct bindings bindings, uint32_t serial,
                              struct buffer *out) {
    if (text[1] == '(' && text[2] == ')')
        return text + 3;
    if (text[1] == '@') {
        buffer_printf(out, "%u", serial);
        return text + 2;
    }
    struct span name = word_at(text + 1);
    int index = find_parameter(bindings.parameters, bindings.count, name);
    if (index < 0) {
        buffer_puts(out, "\\");
        return text + 1;
    }
    if (bindings.values[index].length)
        buffer_append(out, bindings.values[index].text, bindings.values[index].length);
    return name.text + name.length;
}

static bool expand_statement(struct assembler *as, struct statement statement,
                             struct bindings bindings, struct statement_list *list) {
    struct buffer text = {0};
    bool ok = true;
    for (const char *at = statement.text; ok && *at;) {
        size_t before = text.size, plain = strcspn(at, "\\");
        buffer_append(&text, at, plain);
        const char *next =
            at[plain] ? substitute(at + plain, bindings, as->expansions, &text) : at + plain;
        ok = asm_spend(as, max_u64(text.size - before, (size_t)(next - at)) + bindings.count);
        at = next;
    }
    statement.caller = as->statement;
    ok = ok && (text.failed ? fail_memory(as->error)
                            : asm_split_line(as, buffer_text(&text), statement, list));
    buffer_free(&text);
    return ok;
}

static bool expand(struct assembler *as, struct block body, struct bindings bindings) {
    struct statement_list list = {0};
    bool ok = asm_spend(as, 8);
    for (size_t index = 0; ok && index < body.count; index++)
        ok = expand_statement(as, body.statements[index], bindings, &list);
    as->expansions++;
    ok = ok && asm_run_list(as, &list);
    free(list.items);
    return ok;
}

static bool scan_parameter(struct assembler *as, struct macro_parameter *parameter) {
    asm_peek(as);
    *parameter = (struct macro_parameter){.name = word_at(as->at)};
    if (parameter->name.length == 0)
        return asm_fail(as, asm_here(as), "expected the name of a parameter");
    as->at += parameter->name.length;
    if (asm_accept(as, ":")) {
        parameter->required = asm_accept(as, "req");
        parameter->takes_rest = !parameter->required && asm_accept(as, "vararg");
        if (!parameter->required && !parameter->takes_rest)
            return asm_fail(as, asm_here(as), "expected 'req' or 'vararg'");
    }
    if (asm_accept(as, "="))
        parameter->fallback = scan_argument(as);
    return true;
}

static bool scan_parameters(struct assembler *as, struct macro *macro) {
    struct macro_parameter parameters[ASM_MAX_PARAMETERS];
    size_t count = 0;
    for (asm_accept(as, ","); asm_peek(as); asm_accept(as, ",")) {
        struct place place = asm_here(as);
        if (count == ASM_MAX_PARAMETERS)
            return asm_fail(as, place, "more than the limit of %d parameters", ASM_MAX_PARAMETERS);
        if (count && parameters[count - 1].takes_rest)
            return asm_fail(as, place, "a vararg parameter must be the last");
        if (!scan_parameter(as, &parameters[count]) || !asm_spend(as, sizeof *parameters + count))
            return false;
        if (find_parameter(parameters, count, parameters[count].name) >= 0)
            return asm_fail(as, place, "the macro already has a parameter of this name");
        count++;
    }
    void *kept = asm_allocate(as, count * sizeof *parameters);
    if (!kept)
        return false;
    macro->parameters = memcpy(kept, parameters, count * sizeof *parameters);
    macro->parameter_count = count;
    return true;
}

static bool define_macro(struct assembler *as, int unused) {
    (void)unused;
    struct span name;
    asm_peek(as);
    struct place place = asm_here(as);
    if (!asm_scan_name(as, &name))
        return false;
    if (names_find(&as->macro_names, name) >= 0)
        return asm_fail(as, place, "the macro '%.*s' is already defined", SPAN_ARGUMENTS(name));
    struct macro macro = {.name = asm_copy(as, name)};
    if (!macro.name || !scan_parameters(as, &macro) || !take_body(as, true, &macro.body))
        return false;
    struct macro *added = ARRAY_PUSH(as->macros);
    if (!added || !names_set(&as->macro_names, name, (int32_t)as->macros.count - 1))
        return fail_memory(as->error);
    *added = macro;
    return true;
}

static bool purge_macro(struct assembler *as, int unused) {
    (void)unused;
    struct span name;
    asm_peek(as);
    struct place place = asm_here(as);
    if (!asm_scan_name(as, &name))
        return false;
    int32_t index = names_find(&as->macro_names, name);
    if (index < 0)
        return asm_fail(as, place, "there is no macro '%.*s'", SPAN_ARGUMENTS(name));
    as->macros.items[index].name = NULL;
    return names_set(&as->macro_names, name, ASM_NONE) || fail_memory(as->error);
}

/* Reads `name=` if that comes next, and moves `position` to that parameter. */
static bool scan_keyword(struct assembler *as, const struct macro *macro, size_t *position) {
    struct span name = word_at(as->at);
    const char *after = asm_skip_blanks(as->at + name.length);
    if (name.length == 0 || after[0] != '=' || after[1] == '=')
        return true;
    int index = find_parameter(macro->parameters, macro->parameter_count, name);
    if (index < 0)
        return asm_fail(as, asm_here(as), "the macro '%s' has no parameter '%.*s'", macro->name,
                        SPAN_ARGUMENTS(name));
    *position = (size_t)index;
    as->at = after + 1;
    return true;
}

static bool scan_arguments(struct assembler *as, const struct macro *macro, struct span *values) {
    for (size_t position = 0; asm_peek(as); position++) {
        if (!scan_keyword(as, macro, &position) || !asm_spend(as, macro->parameter_count))
            return false;
        if (position >= macro->parameter_count)
            return asm_fail(as, asm_here(as), "too many arguments: the macro '%s' takes %zu",
                            macro->name, macro->parameter_count);
        if (macro->parameters[position].takes_rest) {
            values[position] = span_of(asm_skip_blanks(as->at));
            asm_skip_rest(as);
        } else {
            values[position] = scan_argument(as);
            asm_accept(as, ",");
        }
    }
    for (size_t index = 0; index < macro->parameter_count; index++) {
        const struct macro_parameter *parameter = &macro->parameters[index];
        if (values[index].length == 0 && parameter->required)
            return asm_fail(as, asm_place(as, as->statement->text),
                            "the macro '%s' needs a value for '%.*s'", macro->name,
                            SPAN_ARGUMENTS(parameter->name));
        if (values[index].length == 0)
            values[index] = parameter->fallback;
    }
    return true;
}

bool asm_call_macro(struct assembler *as, int32_t index) {
    struct macro macro = as->macros.items[index];
    struct span *values = calloc(macro.parameter_count + 1, sizeof *values);
    if (!values)
        return fail_memory(as->error);
    struct invocation invocation = {.statement = as->statement,
                                    .outer = as->invocation,
                                    .depth = as->macro_depth++,
                                    .section = ASM_NONE};
    as->invocation = &invocation;
    bool ok =
        asm_spend(as, macro.parameter_count) && scan_arguments(as, &macro, values) &&
        expand(as, macro.body, (struct bindings){macro.parameters, values, macro.parameter_count});
    as->invocation = invocation.outer;
    as->macro_depth--;
    as->leaving_macro = false;
    free(values);
    return ok;
}

static bool leave_macro(struct assembler *as, int unused) {
    (void)unused;
    as->leaving_macro = true;
    return as->macro_depth ||
           asm_fail(as, asm_place(as, as->statement->text), ".exitm is outside a macro");
}

static bool keeps_going(const struct assembler *as) { return !as->leaving_macro && !as->ended; }

static bool repeat(struct assembler *as, int unused) {
    (void)unused;
    int64_t count;
    struct block body;
    if (!asm_parse_number(as, 0, ASM_MAX_STATEMENTS, &count) || !asm_expect_end(as) ||
        !take_body(as, false, &body))
        return false;
    for (; count > 0 && body.count && keeps_going(as); count--)
        if (!asm_run_block(as, body))
            return false;
    return true;
}

static bool iterate(struct assembler *as, int over_characters) {
    struct macro_parameter parameter = {0};
    struct block body;
    if (!asm_scan_name(as, &parameter.name) || !take_body(as, false, &body))
        return false;
    asm_accept(as, ",");
    struct span characters = over_characters ? scan_argument(as) : (struct span){0};
    do {
        struct span value = {characters.text, characters.length > 0};
        if (!over_characters) {
            value = scan_argument(as);
            asm_accept(as, ",");
        } else if (characters.length) {
            characters = (struct span){characters.text + 1, characters.length - 1};
        }
        if (!expand(as, body, (struct bindings){&parameter, &value, 1}))
            return false;
    } while (keeps_going(as) && (over_characters ? characters.length > 0 : asm_peek(as) != 0));
    if (!keeps_going(as))
        asm_skip_rest(as);
    return true;
}

static bool stray_end(struct assembler *as, int is_macro) {
    return asm_fail(as, asm_place(as, as->statement->text), "there is no %s for this to end",
                    is_macro ? ".macro" : ".rept or .irp");
}

const struct directive asm_macro_directives[] = {
    {".macro", define_macro, 0},    {".endm", stray_end, true},
    {".endmacro", stray_end, true}, {".purgem", purge_macro, 0},
    {".exitm", leave_macro, 0},     {".rept", repeat, 0},
    {".irp", iterate, false},       {".irpc", iterate, true},
    {".endr", stray_end, false},    {0}};
