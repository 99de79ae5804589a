/* Cuts text into statements: drops comments, follows line markers, reads included files. */
#include <stdlib.h>

#include "src/support/file.h"
#include "src/toolchain/asm/state.h"

/* The end of the label that the text starts with, or null. */
static const char *label_end(const char *text) {
    const char *end = *text == '"' ? asm_skip_quoted(text) : text + asm_name_length(text);
    if (end == text)
        return NULL;
    end = asm_skip_blanks(end);
    return *end == ':' ? end + 1 : NULL;
}

static const char *statement_end(const char *text) {
    if (*text == '{' || *text == '}')
        return text + 1;
    const char *end = label_end(text);
    if (end)
        return end;
    while (*text && *text != ';' && *text != '{' && *text != '}')
        text = asm_skip_quoted(text);
    return text;
}

bool asm_split_line(struct assembler *as, const char *text, struct statement origin,
                    struct statement_list *list) {
    for (const char *at = asm_skip_blanks(text); *at; at = asm_skip_blanks(at)) {
        if (*at == ';') {
            at++;
            continue;
        }
        if (++as->statements_made > ASM_MAX_STATEMENTS)
            return asm_fail(as, asm_here(as), "more than the limit of %d statements",
                            ASM_MAX_STATEMENTS);
        struct statement *statement = ARRAY_PUSH(*list);
        if (!statement)
            return fail_memory(as->error);
        const char *end = statement_end(at);
        *statement = origin;
        statement->column += (uint32_t)(at - text);
        statement->text = asm_copy(as, asm_trim(at, end));
        if (!statement->text)
            return false;
        at = end;
    }
    return true;
}

bool asm_run_list(struct assembler *as, struct statement_list *list) {
    size_t bytes = list->count * sizeof *list->items;
    struct statement *kept = asm_allocate(as, bytes);
    if (kept && bytes)
        memcpy(kept, list->items, bytes);
    struct block block = {kept, list->count};
    free(list->items);
    *list = (struct statement_list){0};
    return kept && asm_run_block(as, block);
}

static bool file_index(struct assembler *as, const char *path, uint32_t *file) {
    size_t prefix = as->header_folder ? strlen(as->header_folder) : 0;
    bool is_built_in =
        prefix && strncmp(path, as->header_folder, prefix) == 0 && path[prefix] == '/';
    if (is_built_in)
        path += prefix + 1;
    int32_t index = names_find(&as->file_names, span_of(path));
    if (index < 0) {
        if (as->object->files.count >= ASM_MAX_FILES)
            return asm_fail(as, (struct place){0}, "more than the limit of %d source files",
                            ASM_MAX_FILES);
        /* The preprocessor's line markers name every file that it read. */
        if (as->preprocessed && !is_built_in && !ledger_note(path, FILE_SOURCE, as->error))
            return false;
        index = object_add_file(as->object, path);
        if (index < 0 ||
            !names_set(&as->file_names, span_of(as->object->files.items[index]), index))
            return fail_memory(as->error);
    }
    *file = (uint32_t)index;
    return true;
}

/* From an opening quote; gives what follows the closing one. */
static const char *scan_quoted(struct assembler *as, const char *quote, struct buffer *text) {
    const char *resume = as->at;
    for (as->at = quote + 1; *as->at && *as->at != '"';) {
        char character = asm_scan_character(as);
        buffer_append(text, &character, 1);
    }
    const char *end = *as->at ? as->at + 1 : as->at;
    as->at = resume;
    return end;
}

/* `# 12 "file"` says where the next line came from; any other line after a '#' is a comment. */
static bool follow_marker(struct assembler *as, const char *line, struct statement *origin) {
    const char *digits = asm_skip_blanks(line + 1);
    size_t digit_count = strspn(digits, "0123456789");
    const char *name = asm_skip_blanks(digits + digit_count);
    if (digit_count == 0 || digit_count > 9 || *name != '"')
        return true;
    struct buffer path = {0};
    scan_quoted(as, name, &path);
    origin->line = (uint32_t)strtoul(digits, NULL, 10) - 1;
    bool ok =
        path.failed ? fail_memory(as->error) : file_index(as, buffer_text(&path), &origin->file);
    buffer_free(&path);
    return ok;
}

/* Null unless the line is that directive with a number, which it gives, and the rest after it. */
static const char *after_numbered(const char *line, const char *directive, uint32_t *number) {
    line = asm_skip_blanks(line);
    if (strncmp(line, directive, strlen(directive)) != 0)
        return NULL;
    const char *digits = asm_skip_blanks(line + strlen(directive));
    size_t digit_count = strspn(digits, "0123456789");
    *number = (uint32_t)strtoul(digits, NULL, 10);
    return digit_count && digit_count <= 9 ? asm_skip_blanks(digits + digit_count) : NULL;
}

/* `.file 1 "folder" "name"`. The folder may be left out. */
static bool number_file(struct assembler *as, uint32_t number, const char *names) {
    struct buffer folder = {0}, name = {0}, path = {0};
    const char *second = asm_skip_blanks(scan_quoted(as, names, &folder));
    if (*second == '"')
        scan_quoted(as, second, &name);
    if (!name.size || (*name.data != '/' && folder.size && strcmp(folder.data, ".") != 0))
        buffer_printf(&path, "%s%s", buffer_text(&folder), name.size ? "/" : "");
    buffer_puts(&path, buffer_text(&name));
    bool ok = !folder.failed && !name.failed && !path.failed;
    while (ok && as->numbered_files.count <= number)
        ok = ARRAY_PUSH(as->numbered_files) != NULL;
    uint32_t file = 0;
    ok = ok ? file_index(as, buffer_text(&path), &file) : fail_memory(as->error);
    if (ok)
        as->numbered_files.items[number] = file + 1;
    buffer_free(&folder);
    buffer_free(&name);
    buffer_free(&path);
    return ok;
}

/* `.loc 1 12` says which line of a compiler's source the following statements come from. */
static bool follow_source_lines(struct assembler *as, const char *line, struct statement *origin) {
    uint32_t number;
    const char *rest = after_numbered(line, ".file", &number);
    if (rest && *rest == '"' && number < ASM_MAX_FILES)
        return number_file(as, number, rest);
    rest = after_numbered(line, ".loc", &number);
    if (rest && number < as->numbered_files.count && as->numbered_files.items[number]) {
        origin->source_file = as->numbered_files.items[number] - 1;
        origin->source_line = (uint32_t)strtoul(rest, NULL, 10);
    }
    return true;
}

/* Comments become blanks, so that columns stay as they are. */
static void blank_comments(char *line, bool *in_comment) {
    while (*line) {
        if (strncmp(line, *in_comment ? "*/" : "/*", 2) == 0) {
            *in_comment = !*in_comment;
            *line++ = ' ';
            *line++ = ' ';
        } else if (*in_comment) {
            *line++ = ' ';
        } else if (line[0] == '\xc2' && line[1] == '\xa0') {
            /* The no-break space of code that was copied from a web page. */
            *line++ = ' ';
            *line++ = ' ';
        } else if (*line == '#' || (line[0] == '/' && line[1] == '/')) {
            *line = '\0';
        } else {
            line += asm_skip_quoted(line) - line;
        }
    }
}

struct span asm_original_line(struct assembler *as, const struct statement *statement) {
    struct span line;
    const char *path = as->object->files.items[statement->file];
    if (as->preprocessed && source_files_line(&as->originals, path, statement->line, &line))
        return line;
    return (struct span){statement->line_text, strcspn(statement->line_text, "\n")};
}

static bool has_blank_before_backslash(struct span line) {
    for (size_t at = 0; at + 1 < line.length; at++) {
        const char *next = line.text[at] == '_' ? asm_skip_blanks(line.text + at + 1) : NULL;
        if (next && next > line.text + at + 1 && *next == '\\')
            return true;
    }
    return false;
}

/* Where a macro of the preprocessor meets a macro parameter, as in name_##\type, GCC adds blanks
 * that Clang does not. Sources rely on there being none. */
static void drop_added_blanks(struct assembler *as, const struct statement *origin, char *line) {
    if (!strchr(line, '\\'))
        return;
    bool pasted =
        strstr(line, "_ \\") && !has_blank_before_backslash(asm_original_line(as, origin));
    char *to = line;
    for (const char *from = line; *from; from++) {
        bool added =
            *from == ' ' && to > line &&
            (to[-1] == '\\' ? asm_is_word_character(from[1]) && (to == line + 1 || to[-2] != '\\')
                            : pasted && to[-1] == '_' && from[1] == '\\');
        if (!added)
            *to++ = *from;
    }
    *to = '\0';
}

static bool split_source(struct assembler *as, const char *text, char *scratch,
                         struct statement origin, struct statement_list *list) {
    bool in_comment = false;
    uint32_t comment_line = 0;
    while (*text) {
        size_t length = strcspn(text, "\n");
        memcpy(scratch, text, length);
        scratch[length] = '\0';
        origin.line++;
        origin.line_text = text;
        text += length + (text[length] == '\n');
        if (!in_comment)
            comment_line = origin.line;
        if (!in_comment && *scratch == '#' && !follow_marker(as, scratch, &origin))
            return false;
        blank_comments(scratch, &in_comment);
        if (as->preprocessed)
            drop_added_blanks(as, &origin, scratch);
        if (!follow_source_lines(as, scratch, &origin) ||
            !asm_split_line(as, scratch, origin, list))
            return false;
    }
    if (in_comment)
        return fail_input(as->error, "%s:%u: error: the comment has no closing */",
                          as->object->files.items[origin.file], comment_line);
    return true;
}

bool asm_run_source(struct assembler *as, const char *name, struct span text) {
    if (text.length > ASM_MAX_SOURCE_BYTES)
        return fail_input(as->error, "%s: larger than the limit of %d MiB", name,
                          ASM_MAX_SOURCE_BYTES >> 20);
    if (text.length && memchr(text.text, '\0', text.length))
        return fail_input(as->error, "%s: not assembly text: it holds a null byte", name);
    if (text.length >= 3 && memcmp(text.text, "\xef\xbb\xbf", 3) == 0)
        text = (struct span){text.text + 3, text.length - 3};
    struct statement origin = {0};
    const char *kept = asm_copy(as, text);
    if (!kept || !file_index(as, name, &origin.file))
        return false;
    char *scratch = malloc(text.length + 1);
    struct statement_list list = {0};
    bool ok = scratch ? split_source(as, kept, scratch, origin, &list) : fail_memory(as->error);
    free(scratch);
    ok = ok && asm_run_list(as, &list);
    free(list.items);
    return ok;
}

/* Looks beside the including file, then in the include folders, then in the working folder. */
static bool find_included(struct assembler *as, const char *name, struct buffer *path) {
    char *beside = path_beside(as->object->files.items[as->statement->file], name);
    if (!beside)
        return fail_memory(as->error);
    buffer_puts(path, beside);
    free(beside);
    size_t folders = as->options.include_folder_count;
    for (size_t index = 0; index <= folders && !file_is_regular(buffer_text(path)); index++) {
        buffer_free(path);
        if (index < folders)
            buffer_printf(path, "%s/", as->options.include_folders[index]);
        buffer_puts(path, name);
    }
    return !path->failed || fail_memory(as->error);
}

bool asm_read_included(struct assembler *as, bool as_text, const char **path, struct span *text) {
    enum { COST_OF_OPENING = 4096 };
    asm_peek(as);
    struct place place = asm_here(as);
    struct span name;
    if (!asm_scan_string(as, &name))
        return false;
    if (!as->reads_files)
        return asm_fail(as, place, "text that is assembled from memory cannot include files");
    struct buffer found = {0}, contents = {0};
    bool ok = find_included(as, name.text, &found);
    if (ok && !file_is_regular(buffer_text(&found)))
        ok = asm_fail(as, place, "cannot find the file '%s'", name.text);
    ok = ok &&
         (as_text ? file_read_text : file_read)(found.data, ASM_MAX_SOURCE_BYTES, &contents,
                                                as->error) &&
         asm_spend(as, contents.size + COST_OF_OPENING);
    if (ok) {
        *path = asm_copy(as, span_of(found.data));
        *text =
            (struct span){asm_copy(as, (struct span){contents.data, contents.size}), contents.size};
    }
    buffer_free(&found);
    buffer_free(&contents);
    return ok && *path && text->text;
}

static bool include(struct assembler *as, int unused) {
    (void)unused;
    const char *path;
    struct span text;
    return asm_read_included(as, true, &path, &text) && asm_expect_end(as) &&
           asm_run_source(as, path, text);
}

static bool report(struct assembler *as, int is_error) {
    struct place place = asm_place(as, as->statement->text);
    struct span message = span_of("the source asks for it");
    if (asm_peek(as) && !asm_scan_string(as, &message))
        return false;
    (is_error ? asm_error : asm_warn)(as, place, "%s", message.text);
    return !is_error;
}

static bool end(struct assembler *as, int unused) {
    (void)unused;
    as->ended = true;
    return true;
}

static bool ignore(struct assembler *as, int unused) {
    (void)unused;
    asm_skip_rest(as);
    return true;
}

const struct directive asm_source_directives[] = {
    {".include", include, 0},    {".error", report, true},
    {".err", report, true},      {".warning", report, false},
    {".print", report, false},   {".end", end, 0},
    {".file", ignore, 0},        {".loc", ignore, 0},
    {".ident", ignore, 0},       {".addrsig", ignore, 0},
    {".addrsig_sym", ignore, 0}, {".hidden", ignore, 0},
    {".protected", ignore, 0},   {".internal", ignore, 0},
    {".extern", ignore, 0},      {0}};
