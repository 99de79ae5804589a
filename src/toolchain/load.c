/* Tells what kind of file a path is, and turns it into objects. */
#include <string.h>

#include "isa/csr.h"
#include "src/support/file.h"
#include "src/toolchain/assembler.h"
#include "src/toolchain/compiler/compiler.h"
#include "src/toolchain/gp/gp.h"
#include "src/toolchain/library/object_archive.h"
#include "src/toolchain/library/runtime_library.h"

static bool load_binary(const char *path, const struct buffer *bytes, struct object_list *objects,
                        struct error *error) {
    struct object *object;
    switch (elf_kind_of(bytes->data, bytes->size)) {
    case ELF_KIND_OBJECT:
        return object_from_elf(path, bytes->data, bytes->size, &object, error) &&
               object_list_add(objects, object, error);
    case ELF_KIND_EXECUTABLE:
        return fail_input(error, "%s: is already linked, so it cannot be linked again", path);
    default:
        return fail_input(error, "%s: is neither assembly text, an ELF object nor a .gp file",
                          path);
    }
}

static bool reads_worker_number(const struct object_section *section) {
    for (size_t at = 0; section->flags & SECTION_CODE && at + 4 <= section->contents.size;
         at += 4) {
        uint32_t word;
        struct isa_insn insn;
        memcpy(&word, section->contents.data + at, sizeof word);
        if (isa_decode(word, &insn) && insn.form->action == ISA_DO_GET && insn.i == CSR_WSR)
            return true;
    }
    return false;
}

/* Code that asks which worker it is shares its work by a number that can no longer be changed. */
static bool check_workers(const char *path, unsigned workers, const struct object_list *objects,
                          size_t first, struct error *error) {
    for (size_t at = first; workers != SIM_REAL_WORKERS && at < objects->count; at++)
        for (size_t index = 0; index < objects->items[at]->sections.count; index++)
            if (reads_worker_number(&objects->items[at]->sections.items[index]))
                return fail_input(
                    error,
                    "%s: its code reads the worker's number and is compiled already, so "
                    "it cannot adapt to workers = %u; give its source instead",
                    path, workers);
    return true;
}

bool load_own_objects(const char *path, const struct assembler_options *options,
                      struct object_list *objects, struct error *error) {
    struct object *object;
    if (compiler_takes(path))
        return compile_to_object(path, NULL, options, &object, error) &&
               object_list_add(objects, object, error);
    struct buffer bytes = {0};
    size_t first = objects->count;
    bool is_compiled = true;
    bool is_source = path_has_suffix(path, ".S") || path_has_suffix(path, ".s");
    bool ok = is_source || file_read(path, OBJECT_MAX_FILE_BYTES, &bytes, error);
    if (ok && !is_source && gp_recognises(path, bytes.data, bytes.size)) {
        enum isa_arch arch = options && options->arch ? options->arch : ISA_IPU2;
        ok = gp_load(path, bytes.data, bytes.size, arch, objects, NULL, error);
    } else if (ok && object_archive_recognises(bytes.data, bytes.size)) {
        ok = object_archive_read(path, bytes.data, bytes.size, objects, error);
    } else if (ok && bytes.size && memchr(bytes.data, '\0', bytes.size)) {
        ok = load_binary(path, &bytes, objects, error);
    } else if (ok) {
        is_compiled = false;
        ok = is_source || file_is_regular(path)
                 ? assemble_file(path, options, &object, error)
                 : assemble_text(path, buffer_text(&bytes), bytes.size, options, &object, error);
        ok = ok && object_list_add(objects, object, error);
    }
    buffer_free(&bytes);
    return ok &&
           (!is_compiled || check_workers(path, options_workers(options), objects, first, error));
}

bool load_objects(const char *path, const struct assembler_options *options,
                  struct object_list *objects, struct error *error) {
    return load_own_objects(path, options, objects, error) && runtime_library_add(objects, error);
}

bool load_text(const char *name, const struct buffer *text, const struct assembler_options *options,
               struct object_list *objects, struct error *error) {
    struct object *object;
    bool ok = compiler_takes(name)
                  ? compile_to_object(name, text, options, &object, error)
                  : assemble_text(name, buffer_text(text), text->size, options, &object, error);
    return ok && object_list_add(objects, object, error) && runtime_library_add(objects, error);
}
