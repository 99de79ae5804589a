#include "src/toolchain/object.h"

#include <stdlib.h>
#include <string.h>

struct object *object_create(const char *name, enum isa_arch arch) {
    struct object *object = calloc(1, sizeof *object);
    if (!object)
        return NULL;
    object->arch = arch;
    object->name = strdup(name);
    if (object->name)
        return object;
    free(object);
    return NULL;
}

void object_free(struct object *object) {
    if (!object)
        return;
    for (size_t index = 0; index < object->sections.count; index++) {
        struct object_section *section = &object->sections.items[index];
        free(section->name);
        free(section->group);
        buffer_free(&section->contents);
        free(section->relocations.items);
        free(section->lines.items);
        free(section->expansions.items);
    }
    for (size_t index = 0; index < object->symbols.count; index++)
        free((char *)object->symbols.items[index].name);
    for (size_t index = 0; index < object->files.count; index++)
        free(object->files.items[index]);
    free(object->sections.items);
    free(object->symbols.items);
    free(object->files.items);
    free(object->name);
    free(object);
}

static bool has_part(const char *name, const char *part) {
    size_t length = strlen(part);
    for (const char *at = strstr(name, part); at; at = strstr(at + 1, part))
        if (at[length] == '.' || at[length] == '\0')
            return true;
    return false;
}

int32_t object_add_section(struct object *object, const char *name, uint32_t flags,
                           uint32_t alignment) {
    char *copy = strdup(name);
    struct object_section *section = copy ? ARRAY_PUSH(object->sections) : NULL;
    if (!section) {
        free(copy);
        return -1;
    }
    if (has_part(name, ".interleaved"))
        flags |= SECTION_INTERLEAVED;
    if (has_part(name, ".element"))
        flags |= SECTION_OWN_ELEMENT;
    section->name = copy;
    section->flags = flags;
    section->alignment = alignment ? alignment : 1;
    return (int32_t)object->sections.count - 1;
}

int32_t object_add_symbol(struct object *object, const struct object_symbol *symbol) {
    struct object_symbol copy = *symbol;
    copy.name = strdup(symbol->name ? symbol->name : "");
    struct object_symbol *added = copy.name ? ARRAY_PUSH(object->symbols) : NULL;
    if (!added) {
        free((char *)copy.name);
        return -1;
    }
    *added = copy;
    return (int32_t)object->symbols.count - 1;
}

int32_t object_add_file(struct object *object, const char *path) {
    for (size_t index = 0; index < object->files.count; index++)
        if (strcmp(object->files.items[index], path) == 0)
            return (int32_t)index;
    char *copy = strdup(path);
    char **added = copy ? ARRAY_PUSH(object->files) : NULL;
    if (!added) {
        free(copy);
        return -1;
    }
    *added = copy;
    return (int32_t)object->files.count - 1;
}

bool section_append(struct object_section *section, const void *data, size_t size) {
    if (size && !(section->flags & SECTION_ZERO)) {
        void *place = buffer_extend(&section->contents, size);
        if (!place)
            return false;
        if (data)
            memcpy(place, data, size);
    }
    section->size += (uint32_t)size;
    return true;
}

bool section_add_relocation(struct object_section *section, struct object_relocation relocation) {
    struct object_relocation *added = ARRAY_PUSH(section->relocations);
    if (added)
        *added = relocation;
    return added != NULL;
}

bool section_add_line(struct object_section *section, struct object_line line) {
    struct object_line *entry =
        section->lines.count ? &section->lines.items[section->lines.count - 1] : NULL;
    if (entry && entry->file == line.file && entry->line == line.line)
        return true;
    if (!entry || entry->offset != line.offset)
        entry = ARRAY_PUSH(section->lines);
    if (entry)
        *entry = line;
    return entry != NULL;
}

bool section_add_expansion(struct object_section *section, struct object_expansion expansion) {
    struct object_expansion *added = ARRAY_PUSH(section->expansions);
    if (added)
        *added = expansion;
    return added != NULL;
}

int32_t object_find_symbol(const struct object *object, const char *name) {
    for (size_t index = 0; index < object->symbols.count; index++)
        if (strcmp(object->symbols.items[index].name, name) == 0)
            return (int32_t)index;
    return -1;
}

bool object_list_add(struct object_list *list, struct object *object, struct error *error) {
    struct object **added = object ? ARRAY_PUSH(*list) : NULL;
    if (!added) {
        object_free(object);
        return fail_memory(error);
    }
    *added = object;
    return true;
}

void object_list_free(struct object_list *list) {
    for (size_t index = 0; index < list->count; index++)
        object_free(list->items[index]);
    free(list->items);
    *list = (struct object_list){0};
}
