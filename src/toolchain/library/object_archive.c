#include "src/toolchain/library/object_archive.h"

#include <stdio.h>

#include "src/support/file.h"
#include "src/toolchain/library/ar_format.h"

bool object_archive_recognises(const void *bytes, size_t size) {
    return ar_recognises(bytes, size);
}

static bool add_member(const char *archive, struct ar_member member, struct object_list *objects,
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

bool object_archive_read(const char *name, const void *bytes, size_t size,
                         struct object_list *objects, struct error *error) {
    if (ar_is_thin(bytes, size))
        return fail_input(error, "%s: is a thin archive, which only names its members", name);
    struct ar_reader reader = {.file = {bytes, size}};
    struct ar_member member = {0};
    while (ar_next(&reader, &member, error))
        if (!add_member(name, member, objects, error))
            return false;
    if (error->status == IPUSIM_OK)
        return true;
    error_prefix(error, "%s: ", name);
    return false;
}

/* As GNU's ar writes long names: the first member lists them, and a header has an offset in it. */
bool object_archive_write(const struct object_list *objects, struct buffer *file,
                          struct error *error) {
    struct buffer names = {0};
    for (size_t index = 0; index < objects->count; index++)
        buffer_printf(&names, "%s/\n", path_basename(objects->items[index]->name));
    buffer_puts(&names, names.size % 2 ? "\n" : "");
    ar_begin(file);
    ar_append(file, "//", &names);
    buffer_free(&names);

    bool ok = true;
    for (size_t index = 0, offset = 0; ok && index < objects->count; index++) {
        char reference[24];
        (void)snprintf(reference, sizeof reference, "/%zu", offset);
        offset += strlen(path_basename(objects->items[index]->name)) + strlen("/\n");
        struct buffer elf = {0};
        ok = object_to_elf(objects->items[index], &elf, error);
        ar_append(file, reference, &elf);
        buffer_free(&elf);
    }
    return ok && (!file->failed || fail_memory(error));
}
