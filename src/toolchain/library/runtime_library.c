#include "src/toolchain/library/runtime_library.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/embedded.h"
#include "src/support/file.h"
#include "src/toolchain/assembler.h"
#include "src/toolchain/compiler/compiler.h"
#include "src/toolchain/library/object_archive.h"

/* The macros come first; together the files are one source. */
extern const struct embedded_file runtime_library_files[];

static bool is_exported(const struct object_symbol *symbol) {
    return symbol->binding != SYMBOL_LOCAL && symbol->section != OBJECT_UNDEFINED;
}

static bool index_exports(const struct object *object, int32_t value, struct name_table *names) {
    for (size_t at = 0; at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        struct span name = span_of(symbol->name);
        if (is_exported(symbol) && names_find(names, name) < 0 && !names_set(names, name, value))
            return false;
    }
    return true;
}

static bool adopt_objects(struct runtime_libraries *libraries, size_t first, struct error *error) {
    for (size_t index = first; index < libraries->objects.count; index++) {
        struct object *object = libraries->objects.items[index];
        object->library = object->is_fallback = true;
        /* Lines of a source that the user does not have would only mislead. */
        for (size_t at = 0; at < object->sections.count; at++)
            object->sections.items[at].lines.count = object->sections.items[at].expansions.count =
                0;
        if (!index_exports(object, (int32_t)index, &libraries->definers))
            return fail_memory(error);
    }
    return true;
}

static bool load_built_in(struct runtime_libraries *libraries, struct error *error) {
    if (libraries->objects.count)
        return true;
    struct buffer source = {0};
    struct object *object;
    for (const struct embedded_file *file = runtime_library_files; file->name; file++)
        buffer_append(&source, file->data, file->size);
    bool ok = (!source.failed || fail_memory(error)) &&
              assemble_text("ipusim-runtime.s", source.data, source.size, NULL, &object, error) &&
              object_list_add(&libraries->objects, object, error) &&
              adopt_objects(libraries, 0, error);
    buffer_free(&source);
    return ok;
}

/* A build without the compiler has no C library, and that is no failure. */
static bool load_c_library(struct runtime_libraries *libraries, struct error *error) {
    char *path = libraries->has_sought_c_library ? NULL : compiler_home_path("libc/libc.a");
    libraries->has_sought_c_library = true;
    if (!path)
        return true;
    struct buffer file = {0};
    bool ok = file_read(path, OBJECT_MAX_FILE_BYTES, &file, error) &&
              object_archive_read("libc.a", file.data, file.size, &libraries->objects, error) &&
              adopt_objects(libraries, 1, error);
    buffer_free(&file);
    free(path);
    return ok;
}

struct choice {
    struct runtime_libraries *libraries;
    struct name_table defined; /* by the objects themselves */
    size_t count;
    struct error *error;
};

static bool need_symbol(struct choice *choice, const char *name) {
    struct runtime_libraries *libraries = choice->libraries;
    if (names_find(&choice->defined, span_of(name)) >= 0)
        return true;
    if (!load_built_in(libraries, choice->error) ||
        (names_find(&libraries->definers, span_of(name)) < 0 &&
         !load_c_library(libraries, choice->error)))
        return false;
    int32_t definer = names_find(&libraries->definers, span_of(name));
    if (definer >= 0)
        choice->count = max_u64(choice->count, definer ? libraries->objects.count : 1);
    return true;
}

static bool holds_constructors(const struct object_section *section) {
    return !strncmp(section->name, ".init_array", strlen(".init_array")) ||
           !strncmp(section->name, ".preinit_array", strlen(".preinit_array"));
}

static bool find_needs(struct choice *choice, const struct object *object) {
    bool ok = true;
    for (size_t at = 0; ok && at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        if (symbol->section == OBJECT_UNDEFINED && *symbol->name)
            ok = need_symbol(choice, symbol->name);
        else if (is_exported(symbol) && strcmp(symbol->name, "main") == 0)
            ok = need_symbol(choice, RUNTIME_MAIN_ENTRY);
    }
    for (size_t at = 0; ok && at < object->sections.count; at++)
        if (holds_constructors(&object->sections.items[at]))
            ok = need_symbol(choice, RUNTIME_CONSTRUCTORS);
    return ok;
}

bool runtime_libraries_choose(struct runtime_libraries *libraries, struct object *const *objects,
                              size_t count, size_t *chosen, struct error *error) {
    struct choice choice = {.libraries = libraries, .error = error};
    bool ok = true;
    for (size_t at = 0; ok && at < count; at++)
        ok = index_exports(objects[at], 0, &choice.defined) || fail_memory(error);
    for (size_t at = 0; ok && at < count; at++)
        ok = objects[at]->is_fallback || find_needs(&choice, objects[at]);
    names_free(&choice.defined);
    *chosen = choice.count;
    return ok;
}

void runtime_libraries_free(struct runtime_libraries *libraries) {
    object_list_free(&libraries->objects);
    names_free(&libraries->definers);
}

bool runtime_library_add(struct object_list *objects, struct error *error) {
    size_t present = 0, chosen;
    for (size_t at = 0; at < objects->count; at++)
        present += objects->items[at]->is_fallback;
    if (present > 1)
        return true;
    struct runtime_libraries libraries = {0};
    bool ok = runtime_libraries_choose(&libraries, objects->items, objects->count, &chosen, error);
    for (size_t at = present; ok && at < chosen; at++) {
        ok = object_list_add(objects, libraries.objects.items[at], error);
        libraries.objects.items[at] = NULL;
    }
    runtime_libraries_free(&libraries);
    return ok;
}

bool runtime_library_defines(const struct object_list *objects, const char *symbol) {
    for (size_t at = 0; at < objects->count; at++) {
        const struct object *object = objects->items[at];
        int32_t index = object->is_fallback ? object_find_symbol(object, symbol) : -1;
        if (index >= 0 && is_exported(&object->symbols.items[index]))
            return true;
    }
    return false;
}
