/* Errors and warnings, with the source line and a caret. */
#include "src/toolchain/asm/state.h"

enum { MAX_SHOWN_LINE = 400, MAX_SHOWN_CALLERS = 6, MAX_WARNING_BYTES = 64 << 10 };

static bool token_is_at(struct span line, size_t column, struct span token) {
    if (column + token.length > line.length ||
        memcmp(line.text + column, token.text, token.length) != 0)
        return false;
    bool joins_left = column && asm_is_word_character(line.text[column - 1]) &&
                      asm_is_word_character(token.text[0]);
    bool joins_right = asm_is_word_character(line.text[column + token.length]) &&
                       asm_is_word_character(token.text[token.length - 1]);
    return !joins_left && !joins_right;
}

/* Finds the offending token in the line as the user wrote it. False if a macro made it. */
static bool find_column(struct place place, struct span line, size_t *column) {
    const struct statement *statement = place.statement;
    struct span seen = {statement->line_text, strcspn(statement->line_text, "\n")};
    size_t seen_column = statement->column + (size_t)(place.at - statement->text);
    if (!statement->caller && span_equals(seen, line)) {
        *column = min_u64(seen_column, line.length);
        return true;
    }
    *column = min_u64(strspn(line.text, " \t"), line.length);
    if (!*place.at || line.length > MAX_SHOWN_LINE || seen.length > MAX_SHOWN_LINE)
        return false;
    struct span token = {place.at, 1};
    if (*place.at == '$' || asm_is_word_character(*place.at))
        while (asm_is_word_character(place.at[token.length]))
            token.length++;
    size_t earlier = 0;
    for (size_t at = 0; at < seen_column && !statement->caller; at++)
        earlier += token_is_at(seen, at, token);
    bool found = false;
    for (size_t at = 0; at < line.length; at++) {
        if (!token_is_at(line, at, token))
            continue;
        *column = at;
        found = true;
        if (earlier-- == 0)
            break;
    }
    return found;
}

static void show_line(struct buffer *out, struct span line, size_t column) {
    buffer_puts(out, "\n");
    append_printable(out, line);
    if (column >= MAX_SHOWN_LINE)
        return;
    buffer_puts(out, "\n");
    for (size_t at = 0; at < column; at++)
        if ((line.text[at] & 0xc0) != 0x80)
            buffer_puts(out, line.text[at] == '\t' ? "\t" : " ");
    buffer_puts(out, "^");
}

__attribute__((format(printf, 4, 0))) static void describe(struct assembler *as, struct place place,
                                                           const char *severity, const char *format,
                                                           va_list arguments, struct buffer *out) {
    const struct statement *statement = place.statement;
    if (!statement) {
        buffer_printf(out, "%s: %s: ", as->object->name, severity);
        buffer_vprintf(out, format, arguments);
        return;
    }
    char *const *files = as->object->files.items;
    struct span line = asm_original_line(as, statement);
    size_t column;
    bool found = find_column(place, line, &column);
    if (!as->options.is_compiled)
        buffer_printf(out, "%s:%u:%zu: %s: ", files[statement->file], statement->line, column + 1,
                      severity);
    else if (statement->source_line)
        buffer_printf(out, "%s:%u: %s: in assembly: ", files[statement->source_file],
                      statement->source_line, severity);
    else
        buffer_printf(out, "%s: %s: in assembly: ", as->object->name, severity);
    buffer_vprintf(out, format, arguments);
    show_line(out, line, column);
    if (!found) {
        buffer_puts(out, "\nnote: after expansion: ");
        append_printable(out, span_of(statement->text));
    }
    const struct statement *caller = statement->caller;
    for (unsigned shown = 0; caller && shown < MAX_SHOWN_CALLERS; shown++) {
        buffer_printf(out, "\n%s:%u: note: in the expansion of: ", files[caller->file],
                      caller->line);
        append_printable(out, span_of(caller->text));
        caller = caller->caller;
    }
}

void asm_error(struct assembler *as, struct place place, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    describe(as, place, "error", format, arguments, &text);
    va_end(arguments);
    error_set(as->error, IPUSIM_INVALID_INPUT, "%s", buffer_text(&text));
    buffer_free(&text);
}

void asm_warn(struct assembler *as, struct place place, const char *format, ...) {
    struct buffer *warnings = as->options.warnings;
    if (!warnings || warnings->size > MAX_WARNING_BYTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    describe(as, place, "warning", format, arguments, warnings);
    va_end(arguments);
    buffer_puts(warnings, "\n");
}

bool asm_spend(struct assembler *as, size_t work) {
    as->work += work;
    if (as->work <= ASM_MAX_WORK)
        return true;
    return asm_fail(as, asm_here(as), "the source expands to more than the limit of %d MiB",
                    ASM_MAX_WORK >> 20);
}
