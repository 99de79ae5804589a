/* The assembler, the compiler and the disassembler in the public ABI. */
#include <inttypes.h>

#include "src/executable/tile_image.h"
#include "src/support/file.h"
#include "src/support/handle.h"
#include "src/target/target.h"
#include "src/toolchain/compiler/build.h"
#include "src/toolchain/disassembler.h"
#include "src/toolchain/source_options.h"

typedef bool file_builder(const char *const *sources, const char *path,
                          const ipusim_source_options *given, struct buffer *warnings,
                          struct error *error);

static ipusim_status run_builder(file_builder *builder, const char *const *sources,
                                 const char *output, const ipusim_source_options *options,
                                 ipusim_text **warnings, ipusim_error **out) {
    struct ledger files = {0};
    struct error error = {.ledger = &files};
    struct buffer text = {0};
    if (warnings)
        *warnings = NULL;
    if (builder(sources, output, options, &text, &error) && warnings)
        (void)text_publish(&text, warnings, &error);
    buffer_free(&text);
    ledger_free(&files);
    return error_publish(&error, out);
}

static bool assemble(const char *const *sources, const char *path,
                     const ipusim_source_options *given, struct buffer *warnings,
                     struct error *error) {
    struct sim_target target;
    struct assembler_options options;
    uint32_t flags;
    if (!sources[0] || !path)
        return fail_argument(error, "ipusim_assemble needs a source and an output");
    if (!source_options_read(given, &target, &options, &flags, error))
        return false;
    options.warnings = warnings;
    struct output output = {0};
    struct object *object = NULL;
    struct buffer bytes = {0};
    bool ok = output_open(&output, path, error) &&
              assemble_file(sources[0], &options, &object, error) &&
              object_to_elf(object, &bytes, error) &&
              output_write(&output, bytes.data, bytes.size, error) && output_commit(&output, error);
    output_discard(&output);
    object_free(object);
    buffer_free(&bytes);
    return ok;
}

ipusim_status ipusim_assemble(const char *source, const char *output,
                              const ipusim_source_options *options, ipusim_text **warnings,
                              ipusim_error **out) {
    return run_builder(assemble, (const char *[]){source, NULL}, output, options, warnings, out);
}

static bool read_request(const ipusim_source_options *given, struct build_request *request,
                         struct error *error) {
    struct sim_target target;
    ipusim_source_options ours;
    uint32_t flags;
    if (!options_copy(&ours, sizeof ours, given, error) ||
        !source_options_read(given, &target, &request->options, &flags, error))
        return false;
    request->variants = ours.variants;
    switch (flags & ~(uint32_t)IPUSIM_SHOW_SOURCE) {
    case 0: request->format = BUILD_OBJECT; return true;
    case IPUSIM_WRITE_ASSEMBLY: request->format = BUILD_ASSEMBLY; return true;
    case IPUSIM_WRITE_PACKAGE: request->format = BUILD_PACKAGE; return true;
    case IPUSIM_WRITE_ARCHIVE: request->format = BUILD_ARCHIVE; return true;
    default: return fail_argument(error, "the flags 0x%x do not name one format", flags);
    }
}

static bool compile(const char *const *sources, const char *path,
                    const ipusim_source_options *given, struct buffer *warnings,
                    struct error *error) {
    struct build_request request = {.sources = sources};
    if (!string_count(sources) || !path)
        return fail_argument(error, "ipusim_compile needs a source and an output");
    if (!read_request(given, &request, error))
        return false;
    request.options.warnings = warnings;
    struct output output = {0};
    struct buffer bytes = {0};
    bool ok = output_open(&output, path, error) && build_file(&request, &bytes, error) &&
              output_write(&output, buffer_text(&bytes), bytes.size, error) &&
              output_commit(&output, error);
    output_discard(&output);
    buffer_free(&bytes);
    return ok;
}

ipusim_status ipusim_compile(const char *const *sources, const char *output,
                             const ipusim_source_options *options, ipusim_text **warnings,
                             ipusim_error **out) {
    return run_builder(compile, sources, output, options, warnings, out);
}

static bool list_executable(const char *path, const struct buffer *bytes, uint32_t memory_bytes,
                            bool with_source, struct buffer *text, struct error *error) {
    struct image image;
    struct link_options options = {.memory_bytes = memory_bytes};
    bool ok = image_from_elf(path, bytes->data, bytes->size, &options, &image, error) &&
              disassemble_image(&image, path, with_source, text, error);
    image_free(&image);
    return ok;
}

static bool list_objects(const char *path, const struct assembler_options *options,
                         bool with_source, struct buffer *text, struct error *error) {
    struct object_list objects = {0};
    bool ok = load_own_objects(path, options, &objects, error);
    for (size_t at = 0; ok && at < objects.count; at++)
        ok = disassemble_object(objects.items[at], with_source, text, error);
    object_list_free(&objects);
    return ok;
}

static bool disassemble(const char *path, const ipusim_source_options *given, struct buffer *text,
                        struct error *error) {
    struct sim_target target;
    struct assembler_options options;
    uint32_t flags;
    if (!source_options_read(given, &target, &options, &flags, error))
        return false;
    bool with_source = flags & IPUSIM_SHOW_SOURCE;
    struct buffer bytes = {0};
    bool ok = !file_is_regular(path) || file_read(path, OBJECT_MAX_FILE_BYTES, &bytes, error);
    if (ok && elf_kind_of(bytes.data, bytes.size) == ELF_KIND_EXECUTABLE)
        ok = list_executable(path, &bytes, (uint32_t)target.memory_bytes, with_source, text, error);
    else if (ok)
        ok = list_objects(path, &options, with_source, text, error);
    buffer_free(&bytes);
    return ok;
}

ipusim_status ipusim_disassemble(const char *path, const ipusim_source_options *options,
                                 ipusim_text **listing, ipusim_error **out) {
    struct error error = {0};
    struct buffer text = {0};
    if (!path || !listing)
        (void)fail_argument(&error, "ipusim_disassemble needs a path and a place for the listing");
    else if (disassemble(path, options, &text, &error))
        (void)text_publish(&text, listing, &error);
    buffer_free(&text);
    return error_publish(&error, out);
}

static bool list_tile(const ipusim_executable *executable, int64_t tile, bool with_source,
                      struct buffer *text, struct error *error) {
    if (tile == -1 && executable->tiles.count)
        tile = executable->tiles.items[0].tile;
    const struct tile_program *program =
        tile >= 0 && tile <= UINT32_MAX ? executable_tile(executable, (uint32_t)tile) : NULL;
    if (!program)
        return fail_input(error, "%s: tile %" PRId64 " has no program", executable->name, tile);
    struct image image;
    buffer_printf(text, "// tile %u, which starts at 0x%x\n", program->tile, program->entry);
    bool ok = tile_image(executable, program, &image)
                  ? disassemble_image(&image, executable->name, with_source, text, error)
                  : fail_memory(error);
    image_free(&image);
    return ok;
}

ipusim_status ipusim_disassemble_tile(const ipusim_executable *executable, int64_t tile,
                                      uint32_t flags, ipusim_text **listing, ipusim_error **out) {
    struct error error = {0};
    struct buffer text = {0};
    if (!listing)
        (void)fail_argument(&error, "ipusim_disassemble_tile needs a place for the listing");
    else if (handle_check(executable, &executable_type, &error) &&
             list_tile(executable, tile, flags & IPUSIM_SHOW_SOURCE, &text, &error))
        (void)text_publish(&text, listing, &error);
    buffer_free(&text);
    return error_publish(&error, out);
}
