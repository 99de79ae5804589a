#include "src/toolchain/library/ar_format.h"

#include <ar.h>

#include "sim/array.h"

static const char thin_magic[] = "!<thin>\n";
/* BSD's ar puts a long name before the contents, and its length after this in the header. */
static const char bsd_prefix[] = "#1/";

static bool starts_with(struct span text, const char *prefix) {
    return text.length >= strlen(prefix) && memcmp(text.text, prefix, strlen(prefix)) == 0;
}

static struct span after(struct span text, size_t count) {
    return (struct span){text.text + count, text.length - count};
}

/* Up to the first null or character of `ends`. */
static struct span before_any(struct span text, const char *ends) {
    size_t length = 0;
    while (length < text.length && !strchr(ends, text.text[length]))
        length++;
    return (struct span){text.text, length};
}

static bool read_number(struct span field, uint64_t most, size_t *number) {
    struct span digits = before_any(field, " ");
    uint64_t value = 0;
    for (size_t at = 0; at < digits.length; at++) {
        if (digits.text[at] < '0' || digits.text[at] > '9')
            return false;
        value = value * 10 + (uint64_t)(digits.text[at] - '0');
    }
    *number = (size_t)value;
    return digits.length && value <= most;
}

/* Takes the next member from `rest`, with the name as its header has it. */
static bool take_member(struct span *rest, struct ar_member *member) {
    const struct ar_hdr *header = (const struct ar_hdr *)rest->text;
    size_t size;
    if (rest->length < sizeof *header ||
        memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0 ||
        !read_number((struct span){header->ar_size, sizeof header->ar_size},
                     rest->length - sizeof *header, &size))
        return false;
    *member = (struct ar_member){{header->ar_name, sizeof header->ar_name},
                                 {rest->text + sizeof *header, size}};
    *rest = after(*rest, min_u64(sizeof *header + round_up(size, 2), rest->length));
    return true;
}

static bool resolve_name(struct ar_member *member, struct span long_names) {
    size_t number;
    if (starts_with(member->name, bsd_prefix)) {
        if (!read_number(after(member->name, strlen(bsd_prefix)), member->contents.length, &number))
            return false;
        member->name = before_any((struct span){member->contents.text, number}, "");
        member->contents = after(member->contents, number);
    } else if (starts_with(member->name, "/")) {
        if (!long_names.length || !read_number(after(member->name, 1), long_names.length, &number))
            return false;
        member->name = before_any(after(long_names, number), "/\n");
    } else {
        member->name = before_any(member->name, "/");
        while (member->name.length && member->name.text[member->name.length - 1] == ' ')
            member->name.length--;
    }
    return true;
}

bool ar_is_thin(const void *bytes, size_t size) {
    return starts_with((struct span){bytes, size}, thin_magic);
}

bool ar_recognises(const void *bytes, size_t size) {
    return starts_with((struct span){bytes, size}, ARMAG) || ar_is_thin(bytes, size);
}

static bool fail_damaged(size_t offset, struct error *error) {
    return fail_input(error, "the archive is cut short or damaged at byte %zu", offset);
}

bool ar_next(struct ar_reader *reader, struct ar_member *member, struct error *error) {
    if (!starts_with(reader->file, ARMAG))
        return fail_input(error, "the archive is not in the format of ar");
    struct span rest = after(reader->file, max_u64(reader->next, SARMAG));
    while (rest.length) {
        size_t offset = reader->file.length - rest.length;
        if (!take_member(&rest, member))
            return fail_damaged(offset, error);
        reader->next = reader->file.length - rest.length;
        if (starts_with(member->name, "// ")) {
            reader->long_names = member->contents;
            continue;
        }
        if (starts_with(member->name, "/ ") || starts_with(member->name, "/SYM64/"))
            continue;
        if (!resolve_name(member, reader->long_names))
            return fail_damaged(offset, error);
        if (!starts_with(member->name, "__.SYMDEF"))
            return true;
    }
    return false;
}

void ar_begin(struct buffer *file) { buffer_puts(file, ARMAG); }

void ar_append(struct buffer *file, const char *name, const struct buffer *contents) {
    buffer_printf(file, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, name, 0, 0, 0, 644, contents->size);
    buffer_append(file, buffer_text(contents), contents->size);
    buffer_puts(file, contents->size % 2 ? "\n" : "");
    file->failed |= contents->failed;
}
