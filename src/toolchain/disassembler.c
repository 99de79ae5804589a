/* The frame of a disassembly: sections, symbols and labels. */
#include <stdlib.h>

#include "src/toolchain/listing.h"
#include "src/toolchain/relocation.h"

enum { MOST_TEXT_BYTES = 256 << 20 };

static void append_name(struct buffer *text, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.0123456789";
    if (*name && !strchr("0123456789", *name) && !name[strspn(name, plain)] &&
        strcmp(name, "infh") != 0) {
        buffer_puts(text, name);
        return;
    }
    buffer_puts(text, "\"");
    for (; *name; name++)
        buffer_printf(text, (uint8_t)*name < ' ' || strchr("\"\\", *name) ? "\\%03o" : "%c",
                      (uint8_t)*name);
    buffer_puts(text, "\"");
}

static bool is_named(const struct object_symbol *symbol) {
    return *symbol->name && symbol->type != SYMBOL_SECTION;
}

/* Local symbols of different files may share a name; all but the first get a number. */
static bool name_symbols(struct listing *listing) {
    const struct object *object = listing->object;
    struct name_table taken = {0};
    bool ok = true;
    for (int local = 0; local < 2; local++) {
        for (size_t at = 0; ok && at < object->symbols.count; at++) {
            const struct object_symbol *symbol = &object->symbols.items[at];
            if (!is_named(symbol) || (symbol->binding == SYMBOL_LOCAL) != local)
                continue;
            struct buffer unique = {0}, quoted = {0};
            buffer_puts(&unique, symbol->name);
            if (names_find(&taken, span_of(symbol->name)) >= 0)
                buffer_printf(&unique, ".%zu", at);
            append_name(&quoted, buffer_text(&unique));
            listing->names[at] = buffer_take(&quoted);
            ok =
                !unique.failed && listing->names[at] && names_set(&taken, span_of(symbol->name), 0);
            buffer_free(&unique);
        }
    }
    names_free(&taken);
    return ok;
}

static struct label label_for(const struct object *object,
                              const struct object_relocation *relocation) {
    const struct object_symbol *symbol = &object->symbols.items[relocation->symbol];
    return (struct label){symbol->section, symbol->value + (uint32_t)relocation->addend, -1};
}

void listing_target(const struct listing *listing, const struct object_relocation *relocation,
                    bool with_modifier, struct buffer *text) {
    const char *name = listing->names[relocation->symbol];
    const char *modifier = relocation_rule(relocation->type)->modifier;
    struct label label = label_for(listing->object, relocation);
    if (name)
        buffer_puts(text, name);
    else if (label.section >= 0)
        buffer_printf(text, ".L%d_%x", label.section, label.offset);
    else
        buffer_printf(text, "%u", label.offset);
    if (with_modifier && modifier)
        buffer_puts(text, modifier);
    if (name && relocation->addend)
        buffer_printf(text, "%+d", relocation->addend);
}

static int label_order(const void *a, const void *b) {
    const struct label *first = a, *second = b;
    if (first->section != second->section)
        return first->section < second->section ? -1 : 1;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return ((uint32_t)first->symbol > (uint32_t)second->symbol) -
           ((uint32_t)first->symbol < (uint32_t)second->symbol);
}

static bool is_shown(const struct object *object, int32_t section) {
    return section >= 0 && object->sections.items[section].flags & SECTION_ALLOC;
}

static bool add_label(struct listing *listing, struct label label) {
    if (!is_shown(listing->object, label.section))
        return true;
    struct label *added = ARRAY_PUSH(listing->labels);
    if (added)
        *added = label;
    return added != NULL;
}

static bool collect_labels(struct listing *listing) {
    const struct object *object = listing->object;
    bool ok = true;
    for (size_t at = 0; ok && at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        if (listing->names[at])
            ok = add_label(listing, (struct label){symbol->section, symbol->value, (int32_t)at});
    }
    for (size_t index = 0; index < object->sections.count; index++) {
        const struct object_section *section = &object->sections.items[index];
        for (size_t at = 0;
             ok && is_shown(object, (int32_t)index) && at < section->relocations.count; at++)
            if (!listing->names[section->relocations.items[at].symbol])
                ok = add_label(listing, label_for(object, &section->relocations.items[at]));
    }
    if (listing->labels.count)
        qsort(listing->labels.items, listing->labels.count, sizeof(struct label), label_order);
    return ok;
}

static void print_attributes(struct listing *listing, size_t index) {
    const struct object_symbol *symbol = &listing->object->symbols.items[index];
    const char *name = listing->names[index];
    if (symbol->binding == SYMBOL_WEAK ||
        (symbol->binding == SYMBOL_GLOBAL && symbol->section != OBJECT_UNDEFINED))
        buffer_printf(listing->text, ".%s %s\n", symbol->binding == SYMBOL_WEAK ? "weak" : "globl",
                      name);
    if (symbol->section == OBJECT_UNDEFINED)
        return;
    if (symbol->type != SYMBOL_NO_TYPE)
        buffer_printf(listing->text, ".type %s, @%s\n", name,
                      symbol->type == SYMBOL_FUNCTION ? "function" : "object");
    if (symbol->size)
        buffer_printf(listing->text, ".size %s, %u\n", name, symbol->size);
}

static void print_label(struct listing *listing, struct label label) {
    struct buffer *text = listing->text;
    if (label.symbol < 0) {
        buffer_printf(text, ".L%d_%x", label.section, label.offset);
    } else {
        print_attributes(listing, (size_t)label.symbol);
        buffer_puts(text, listing->names[label.symbol]);
    }
    if (label.offset == listing->offset)
        buffer_puts(text, ":\n");
    else
        buffer_printf(text, " = . %+d\n", (int32_t)(label.offset - listing->offset));
}

/* Prints the section's labels up to `limit`, and gives the offset of the next one. */
static uint32_t print_labels(struct listing *listing, int32_t section, uint32_t limit) {
    for (; listing->next_label < listing->labels.count; listing->next_label++) {
        const struct label *label = &listing->labels.items[listing->next_label];
        if (label->section != section)
            break;
        if (label->offset > limit)
            return label->offset;
        if (listing->next_label == 0 || label_order(label - 1, label) != 0)
            print_label(listing, *label);
    }
    return UINT32_MAX;
}

static void print_section_start(struct listing *listing, size_t index, bool name_is_taken) {
    const struct object_section *section = listing->section;
    struct buffer *text = listing->text;
    uint32_t flags = section->flags;
    buffer_puts(text, "\n.section ");
    append_name(text, section->name);
    buffer_printf(text, ", \"a%s%s%s%s\", @%s", flags & SECTION_WRITE ? "w" : "",
                  flags & SECTION_CODE ? "x" : "", flags & SECTION_KEEP ? "R" : "",
                  section->group ? "G" : "", flags & SECTION_ZERO ? "nobits" : "progbits");
    if (section->group) {
        buffer_puts(text, ", ");
        append_name(text, section->group);
        buffer_puts(text, ", comdat");
    }
    if (name_is_taken)
        buffer_printf(text, ", unique, %zu", index);
    buffer_printf(text, "\n.align %u\n", section->alignment);
}

static int relocation_order(const void *a, const void *b) {
    const struct object_relocation *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return first->type - second->type;
}

static bool print_section(struct listing *listing, int32_t index, struct name_table *names) {
    const struct object_section *section = &listing->object->sections.items[index];
    bool has_labels = listing->next_label < listing->labels.count &&
                      listing->labels.items[listing->next_label].section == index;
    if (!(section->flags & SECTION_ALLOC) || (section->size == 0 && !has_labels))
        return true;
    size_t count = section->relocations.count;
    listing->relocations = calloc(count + 1, sizeof *listing->relocations);
    if (!listing->relocations)
        return false;
    if (count)
        memcpy(listing->relocations, section->relocations.items,
               count * sizeof *listing->relocations);
    qsort(listing->relocations, count, sizeof *listing->relocations, relocation_order);
    listing->section = section;
    listing->address = listing->image ? listing->image->sections.items[index].address : 0;
    listing->offset = 0;
    listing->next_relocation = listing->next_line = 0;

    print_section_start(listing, (size_t)index, names_find(names, span_of(section->name)) >= 0);
    while (listing->offset < section->size && listing->text->size < MOST_TEXT_BYTES) {
        uint32_t end =
            (uint32_t)min_u64(print_labels(listing, index, listing->offset), section->size);
        (section->flags & SECTION_CODE && section->contents.size ? listing_code : listing_data)(
            listing, end - listing->offset);
    }
    print_labels(listing, index, UINT32_MAX);
    free(listing->relocations);
    return names_set(names, span_of(section->name), 0);
}

static bool print_object(struct listing *listing) {
    const struct object *object = listing->object;
    buffer_puts(listing->text, "// ");
    append_printable(listing->text, span_of(object->name));
    buffer_printf(listing->text, ", for ipu%d%s\n.allow_invalid_repeat\n.warn_on_invalid_bundles\n",
                  object->arch, object->arch == ISA_IPU21 ? " (assemble with --target c600)" : "");
    for (size_t at = 0; at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        if (listing->names[at] && symbol->section < 0)
            print_attributes(listing, at);
        if (listing->names[at] && symbol->section == OBJECT_ABSOLUTE)
            buffer_printf(listing->text, ".set %s, 0x%x\n", listing->names[at], symbol->value);
    }
    struct name_table names = {0};
    bool ok = true;
    for (size_t index = 0; ok && index < object->sections.count; index++)
        ok = print_section(listing, (int32_t)index, &names);
    names_free(&names);
    return ok;
}

static bool disassemble(const struct object *object, const struct image *image, bool with_source,
                        struct buffer *text, struct error *error) {
    struct listing listing = {.object = object,
                              .image = image,
                              .with_source = with_source,
                              .text = text,
                              .names = calloc(object->symbols.count + 1, sizeof(char *)),
                              .context = ISA_WORKER};
    bool ok = listing.names && name_symbols(&listing) && collect_labels(&listing) &&
              print_object(&listing);
    for (size_t at = 0; listing.names && at < object->symbols.count; at++)
        free(listing.names[at]);
    free(listing.names);
    free(listing.labels.items);
    source_files_free(&listing.sources);
    if (text->size >= MOST_TEXT_BYTES)
        return fail_input(error, "%s: the listing would be longer than the limit of %d MiB",
                          object->name, MOST_TEXT_BYTES >> 20);
    return (ok && !text->failed) || fail_memory(error);
}

bool disassemble_object(const struct object *object, bool with_source, struct buffer *text,
                        struct error *error) {
    return disassemble(object, NULL, with_source, text, error);
}

static bool copy_section(const struct image *image, const struct image_section *from,
                         struct object *object) {
    uint32_t alignment = (uint32_t)min_u64(from->address & -from->address, 8);
    int32_t index = object_add_section(object, from->name, from->flags, alignment);
    if (index < 0 || !section_append(&object->sections.items[index], NULL, from->size))
        return false;
    struct object_section *section = &object->sections.items[index];
    if (section->contents.size)
        image_read(image, from->address, section->contents.data, from->size);
    return true;
}

/* The section that holds the address or ends at it, or -1. */
static int32_t section_index(const struct image *image, uint32_t address) {
    const struct image_section *section = image_section_at(image, address);
    if (!section)
        section = image_section_at(image, address - 1);
    return section ? (int32_t)(section - image->sections.items) : -1;
}

static bool copy_symbol(const struct image *image, const struct image_symbol *from,
                        struct object *object) {
    int32_t section = from->is_absolute ? -1 : section_index(image, from->address);
    struct object_symbol symbol = {
        .name = from->name,
        .section = section < 0 ? OBJECT_ABSOLUTE : section,
        .value = from->address - (section < 0 ? 0 : image->sections.items[section].address),
        .size = from->size,
        .binding = from->is_global ? SYMBOL_GLOBAL : SYMBOL_LOCAL};
    return object_add_symbol(object, &symbol) >= 0;
}

static bool copy_line(const struct image *image, struct image_line from, struct object *object) {
    const struct image_section *section = image_section_at(image, from.address);
    int32_t file = from.line ? object_add_file(object, image->files.items[from.file]) : 0;
    struct object_line line = {section ? from.address - section->address : 0, (uint32_t)file,
                               from.line};
    return file >= 0 &&
           (!section ||
            section_add_line(&object->sections.items[section - image->sections.items], line));
}

bool disassemble_image(const struct image *image, const char *name, bool with_source,
                       struct buffer *text, struct error *error) {
    uint64_t bytes = 0;
    for (size_t at = 0; at < image->sections.count; at++)
        bytes += image->sections.items[at].size;
    if (bytes > OBJECT_MAX_SECTION_BYTES)
        return fail_input(error, "%s: its sections overlap", name);
    struct object *object = object_create(name, image->arch);
    bool ok = object != NULL;
    for (size_t at = 0; ok && at < image->sections.count; at++)
        ok = copy_section(image, &image->sections.items[at], object);
    for (size_t at = 0; ok && at < image->symbols.count; at++)
        ok = copy_symbol(image, &image->symbols.items[at], object);
    for (size_t at = 0; ok && at < image->lines.count; at++)
        ok = copy_line(image, image->lines.items[at], object);
    ok = ok ? disassemble(object, image, with_source, text, error) : fail_memory(error);
    object_free(object);
    return ok;
}
