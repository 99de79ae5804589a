#include "src/toolchain/library/runtime_library.h"

#include <string.h>

#include "src/support/embedded.h"
#include "src/toolchain/assembler.h"

/* The macros come first; together the files are one source. */
extern const struct embedded_file runtime_library_files[];

/* Whether a line of the source is the macro's name, a space and the symbol. */
static bool has_line(const char *source, const char *macro, const char *symbol) {
    size_t length = strlen(symbol);
    for (const char *at = strstr(source, macro); at; at = strstr(at, macro)) {
        at += strlen(macro);
        if (!strncmp(at, symbol, length) && at[length] == '\n')
            return true;
    }
    return false;
}

bool runtime_library_defines(const char *symbol) {
    for (const struct embedded_file *file = runtime_library_files; file->name; file++)
        if (has_line(file->data, "\nroutine ", symbol) || has_line(file->data, "\nalias ", symbol))
            return true;
    return false;
}

const char *runtime_library_trap_cause(const char *symbol) {
    if (!strcmp(symbol, "_stackoverflow"))
        return "stack overflow: a compiled function's frame does not fit; ask for a larger stack";
    if (!strcmp(symbol, "__division_by_zero"))
        return "an integer was divided by zero";
    return !strcmp(symbol, "abort") ? "the program called abort" : NULL;
}

static const char library_name[] = "ipusim-runtime.s";

bool runtime_library_is(const struct object *object) {
    return object->library && !strcmp(object->name, library_name);
}

bool runtime_library_is_needed_by(const struct object *object) {
    for (size_t i = 0; i < object->symbols.count; i++)
        if (object->symbols.items[i].section == OBJECT_UNDEFINED &&
            runtime_library_defines(object->symbols.items[i].name))
            return true;
    return false;
}

static bool is_wanted(const struct object_list *objects) {
    bool wanted = false;
    for (size_t i = 0; i < objects->count; i++) {
        if (runtime_library_is(objects->items[i]))
            return false;
        wanted = wanted || runtime_library_is_needed_by(objects->items[i]);
    }
    return wanted;
}

bool runtime_library_add(struct object_list *objects, struct error *error) {
    if (!is_wanted(objects))
        return true;
    struct buffer source = {0};
    for (const struct embedded_file *file = runtime_library_files; file->name; file++)
        buffer_append(&source, file->data, file->size);
    struct object *library = NULL;
    bool ok = source.failed
                  ? fail_memory(error)
                  : assemble_text(library_name, source.data, source.size, NULL, &library, error);
    buffer_free(&source);
    if (!ok)
        return false;
    library->library = true;
    /* Lines of a source that the user does not have would only mislead. */
    for (size_t i = 0; i < library->sections.count; i++)
        library->sections.items[i].lines.count = 0;
    return object_list_add(objects, library, error);
}
