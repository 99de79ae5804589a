/* Reading the pieces of a statement, and the memory that statements live in. */
#include <stdalign.h>
#include <stdlib.h>

#include "src/toolchain/asm/state.h"

enum { ARENA_CHUNK_BYTES = 64 << 10 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t used, size;
    alignas(8) char bytes[];
};

void *asm_allocate(struct assembler *as, size_t size) {
    size = round_up(size, 8);
    struct arena_chunk *chunk = as->arena;
    if (!chunk || chunk->size - chunk->used < size) {
        size_t capacity = max_u64(size, ARENA_CHUNK_BYTES);
        chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) {
            (void)fail_memory(as->error);
            return NULL;
        }
        chunk->next = as->arena;
        chunk->size = capacity;
        as->arena = chunk;
    }
    chunk->used += size;
    return chunk->bytes + chunk->used - size;
}

char *asm_copy(struct assembler *as, struct span text) {
    char *copy = asm_allocate(as, text.length + 1);
    if (copy && text.length)
        memcpy(copy, text.text, text.length);
    return copy;
}

void asm_free_arena(struct assembler *as) {
    while (as->arena) {
        struct arena_chunk *next = as->arena->next;
        free(as->arena);
        as->arena = next;
    }
}

static bool is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r' || character == '\f';
}

bool asm_is_word_character(char character) {
    char lower = (char)(character | 0x20);
    return (lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9') ||
           character == '_';
}

size_t asm_name_length(const char *text) {
    size_t length = 0;
    while (asm_is_word_character(text[length]) || text[length] == '.' ||
           (length && text[length] == '$') || (uint8_t)text[length] >= 0x80)
        length++;
    return length;
}

const char *asm_skip_blanks(const char *text) {
    while (is_blank(*text))
        text++;
    return text;
}

static bool ends_line(char character) { return character == '\0' || character == '\n'; }

const char *asm_skip_quoted(const char *text) {
    if (*text == '\'') {
        size_t last = text[1] == '\\' ? 2 : 1;
        return !ends_line(text[last]) && text[last + 1] == '\'' ? text + last + 2 : text + 1;
    }
    if (*text != '"')
        return text + 1;
    for (text++; !ends_line(*text) && *text != '"'; text++)
        if (*text == '\\' && !ends_line(text[1]))
            text++;
    return *text == '"' ? text + 1 : text;
}

struct span asm_trim(const char *start, const char *end) {
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (struct span){start, (size_t)(end - start)};
}

char asm_peek(struct assembler *as) {
    as->at = asm_skip_blanks(as->at);
    return *as->at;
}

bool asm_accept(struct assembler *as, const char *text) {
    if (asm_peek(as) != *text || strncmp(as->at, text, strlen(text)) != 0)
        return false;
    as->at += strlen(text);
    return true;
}

bool asm_expect(struct assembler *as, const char *text) {
    return asm_accept(as, text) || asm_fail(as, asm_here(as), "expected '%s'", text);
}

bool asm_expect_end(struct assembler *as) {
    return !asm_peek(as) || asm_fail(as, asm_here(as), "unexpected '%.40s'", as->at);
}

void asm_skip_rest(struct assembler *as) { as->at += strlen(as->at); }

bool asm_scan_name(struct assembler *as, struct span *name) {
    char first = asm_peek(as);
    struct place place = asm_here(as);
    if (first == '"') {
        if (!asm_scan_string(as, name))
            return false;
        name->length = strlen(name->text);
    } else {
        *name = (struct span){as->at, first >= '0' && first <= '9' ? 0 : asm_name_length(as->at)};
        as->at += name->length;
    }
    return name->length || asm_fail(as, place, "expected a name");
}

static char scan_code(struct assembler *as, int base, size_t most_digits) {
    char digits[4] = {0};
    const char *allowed = base == 8 ? "01234567" : "0123456789abcdefABCDEF";
    for (size_t count = 0; count < most_digits && *as->at && strchr(allowed, *as->at); count++)
        digits[count] = *as->at++;
    return (char)strtol(digits, NULL, base);
}

char asm_scan_character(struct assembler *as) {
    char character = *as->at++;
    if (character != '\\' || !*as->at)
        return character;
    if (*as->at >= '0' && *as->at <= '7')
        return scan_code(as, 8, 3);
    character = *as->at++;
    switch (character) {
    case 'x': return scan_code(as, 16, 2);
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return character;
    }
}

bool asm_scan_string(struct assembler *as, struct span *string) {
    if (asm_peek(as) != '"')
        return asm_fail(as, asm_here(as), "expected a string in double quotes");
    struct place place = asm_here(as);
    char *text = asm_allocate(as, (size_t)(asm_skip_quoted(as->at) - as->at));
    if (!text)
        return false;
    *string = (struct span){text, 0};
    for (as->at++; *as->at && *as->at != '"';)
        text[string->length++] = asm_scan_character(as);
    if (!*as->at)
        return asm_fail(as, place, "the string has no closing quote");
    as->at++;
    return true;
}

struct span asm_scan_field(struct assembler *as) {
    const char *start = as->at;
    while (*as->at && *as->at != ',')
        as->at = asm_skip_quoted(as->at);
    return asm_trim(start, as->at);
}
