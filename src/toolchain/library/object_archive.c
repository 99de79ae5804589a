#include "src/toolchain/library/object_archive.h"

#include <ar.h>
#include <stdio.h>

#include "src/support/file.h"
#include "src/support/names.h"

static const char thin_magic[] = "!<thin>\n";
/* BSD's ar puts a long name before the contents, and its length after this in the header. */
static const char bsd_prefix[] = "#1/";

struct member {
    struct span name, contents;
};

bool object_archive_recognises(const void *bytes, size_t size) {
    return size >= SARMAG &&
           (memcmp(bytes, ARMAG, SARMAG) == 0 || memcmp(bytes, thin_magic, SARMAG) == 0);
}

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
static bool take_member(struct span *rest, struct member *member) {
    const struct ar_hdr *header = (const struct ar_hdr *)rest->text;
    size_t size;
    if (rest->length < sizeof *header ||
        memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0 ||
        !read_number((struct span){header->ar_size, sizeof header->ar_size},
                     rest->length - sizeof *header, &size))
        return false;
    *member = (struct member){{header->ar_name, sizeof header->ar_name},
                              {rest->text + sizeof *header, size}};
    *rest = after(*rest, min_u64(sizeof *header + round_up(size, 2), rest->length));
    return true;
}

static bool resolve_name(struct member *member, struct span long_names) {
    size_t number;
    if (starts_with(member->name, bsd_prefix)) {
        if (!read_number(after(member->name, strlen(bsd_prefix)), member->contents.length, &number))
            return false;
        member->name = before_any((struct span){member->contents.text, number}, "");
        member->contents = after(member->contents, number);
    } else if (starts_with(member->name, "/")) {
        if (!read_number(after(member->name, 1), long_names.length, &number))
            return false;
        member->name = before_any(after(long_names, number), "/\n");
    } else {
        member->name = before_any(member->name, "/");
    }
    return true;
}

static bool add_member(const char *archive, struct member member, struct object_list *objects,
                       struct error *error) {
    struct buffer name = {0};
    buffer_printf(&name, "%s(%.*s)", archive, SPAN_ARGUMENTS(member.name));
    struct object *object = NULL;
    if (name.failed)
        fail_memory(error);
    else
        object_from_elf(name.data, member.contents.text, member.contents.length, &object, error);
    buffer_free(&name);
    if (!object)
        return false;
    object->library = true;
    return object_list_add(objects, object, error);
}

static bool fail_damaged(const char *name, size_t offset, struct error *error) {
    return fail_input(error, "%s: the archive is cut short or damaged at byte %zu", name, offset);
}

bool object_archive_read(const char *name, const void *bytes, size_t size,
                         struct object_list *objects, struct error *error) {
    struct span rest = {bytes, size}, long_names = {"", 0};
    if (!starts_with(rest, ARMAG))
        return fail_input(error, "%s: is a thin archive, which only names its members", name);
    for (rest = after(rest, SARMAG); rest.length;) {
        size_t offset = size - rest.length;
        struct member member;
        if (!take_member(&rest, &member))
            return fail_damaged(name, offset, error);
        if (starts_with(member.name, "// ")) {
            long_names = member.contents;
            continue;
        }
        if (starts_with(member.name, "/ ") || starts_with(member.name, "/SYM64/"))
            continue;
        if (!resolve_name(&member, long_names))
            return fail_damaged(name, offset, error);
        if (!starts_with(member.name, "__.SYMDEF") && !add_member(name, member, objects, error))
            return false;
    }
    return true;
}

static void write_member(struct buffer *file, const char *name, const struct buffer *contents) {
    buffer_printf(file, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, name, 0, 0, 0, 644, contents->size);
    buffer_append(file, buffer_text(contents), contents->size);
    buffer_puts(file, contents->size % 2 ? "\n" : "");
    file->failed |= contents->failed;
}

/* As GNU's ar writes long names: the first member lists them, and a header has an offset in it. */
bool object_archive_write(const struct object_list *objects, struct buffer *file,
                          struct error *error) {
    struct buffer names = {0};
    for (size_t index = 0; index < objects->count; index++)
        buffer_printf(&names, "%s/\n", path_basename(objects->items[index]->name));
    buffer_puts(&names, names.size % 2 ? "\n" : "");
    buffer_puts(file, ARMAG);
    write_member(file, "//", &names);
    buffer_free(&names);

    bool ok = true;
    for (size_t index = 0, offset = 0; ok && index < objects->count; index++) {
        char reference[24];
        (void)snprintf(reference, sizeof reference, "/%zu", offset);
        offset += strlen(path_basename(objects->items[index]->name)) + strlen("/\n");
        struct buffer elf = {0};
        ok = object_to_elf(objects->items[index], &elf, error);
        write_member(file, reference, &elf);
        buffer_free(&elf);
    }
    return ok && (!file->failed || fail_memory(error));
}
