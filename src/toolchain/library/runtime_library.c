#include "src/toolchain/library/runtime_library.h"

#include <string.h>

#include "src/support/embedded.h"
#include "src/toolchain/assembler.h"

/* The macros come first; together the files are one source. */
extern const struct embedded_file runtime_library_files[];

const char *runtime_library_trap_cause(const char *symbol) {
    if (!strcmp(symbol, "_stackoverflow"))
        return "stack overflow: a compiled function's frame does not fit; ask for a larger stack";
    if (!strcmp(symbol, "__division_by_zero"))
        return "an integer was divided by zero";
    return !strcmp(symbol, "abort") ? "the program called abort" : NULL;
}

static const char library_name[] = "ipusim-runtime.s";

bool runtime_library_is(const struct object *object) {
    return object->is_fallback && !strcmp(object->name, library_name);
}

const struct object *runtime_library_in(const struct object_list *objects) {
    for (size_t i = 0; i < objects->count; i++)
        if (runtime_library_is(objects->items[i]))
            return objects->items[i];
    return NULL;
}

bool runtime_library_defines(const struct object *library, const char *symbol) {
    int32_t index = object_find_symbol(library, symbol);
    return index >= 0 && library->symbols.items[index].binding != SYMBOL_LOCAL &&
           library->symbols.items[index].section != OBJECT_UNDEFINED;
}

bool runtime_library_is_needed_by(const struct object *library, const struct object *object) {
    for (size_t i = 0; i < object->symbols.count; i++)
        if (object->symbols.items[i].section == OBJECT_UNDEFINED &&
            runtime_library_defines(library, object->symbols.items[i].name))
            return true;
    return false;
}

static bool has_undefined_symbols(const struct object *object) {
    for (size_t i = 0; i < object->symbols.count; i++)
        if (object->symbols.items[i].section == OBJECT_UNDEFINED && *object->symbols.items[i].name)
            return true;
    return false;
}

static bool assemble_library(struct object **library, struct error *error) {
    struct buffer source = {0};
    for (const struct embedded_file *file = runtime_library_files; file->name; file++)
        buffer_append(&source, file->data, file->size);
    bool ok = !source.failed &&
              assemble_text(library_name, source.data, source.size, NULL, library, error);
    if (source.failed)
        fail_memory(error);
    buffer_free(&source);
    if (!ok)
        return false;
    (*library)->library = (*library)->is_fallback = true;
    /* Lines of a source that the user does not have would only mislead. */
    for (size_t i = 0; i < (*library)->sections.count; i++)
        (*library)->sections.items[i].lines.count = 0;
    return true;
}

bool runtime_library_add(struct object_list *objects, struct error *error) {
    if (runtime_library_in(objects))
        return true;
    struct object *library = NULL;
    for (size_t i = 0; i < objects->count; i++) {
        if (!has_undefined_symbols(objects->items[i]))
            continue;
        if (!library && !assemble_library(&library, error))
            return false;
        if (runtime_library_is_needed_by(library, objects->items[i]))
            return object_list_add(objects, library, error);
    }
    object_free(library);
    return true;
}
