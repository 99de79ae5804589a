#include "src/toolchain/assembler.h"

#include <stdlib.h>

#include "src/support/file.h"
#include "src/toolchain/asm/state.h"
#include "src/toolchain/preprocess.h"

static void release(struct assembler *as) {
    asm_free_arena(as);
    source_files_free(&as->originals);
    struct name_table *tables[] = {&as->directive_names, &as->symbol_names, &as->macro_names,
                                   &as->section_names, &as->file_names};
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        names_free(tables[index]);
    void *arrays[] = {as->directives.items,     as->symbols.items,       as->macros.items,
                      as->nodes.items,          as->conditions.items,    as->section_stack.items,
                      as->section_states.items, as->unresolved.items,    as->fixups.items,
                      as->repeats.items,        as->numbered_files.items};
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        free(arrays[index]);
}

static bool run_defines(struct assembler *as) {
    struct buffer text = {0};
    for (size_t index = 0; index < as->options.define_count; index++) {
        const char *define = as->options.defines[index];
        buffer_printf(&text, "%s%s\n", define, strchr(define, '=') ? "" : "=1");
    }
    bool ok = text.failed ? fail_memory(as->error)
                          : !text.size || asm_run_source(as, "<defines>", span_of(text.data));
    buffer_free(&text);
    return ok;
}

static bool start(struct assembler *as) {
    if (!asm_register_directives(as) || !asm_select_section(as, ".text") ||
        !asm_predefine(as, "__IPU_ARCH_VERSION__", as->options.arch) ||
        !asm_predefine(as, "__IPU_WORKERS__", options_workers(&as->options)))
        return false;
    for (size_t index = 0; index < as->options.symbol_count; index++)
        if (!asm_predefine(as, as->options.symbols[index].name, as->options.symbols[index].value))
            return false;
    return as->preprocessed || run_defines(as);
}

static bool finish(struct assembler *as) {
    if (as->bundle_start.statement)
        return asm_fail(as, as->bundle_start, "the bundle has no '}'");
    return asm_export_symbols(as) && asm_resolve_instructions(as) && asm_resolve_fixups(as) &&
           asm_check_repeats(as) && asm_write_file_table(as);
}

static struct assembler create(const struct assembler_options *options, struct error *error) {
    struct assembler as = {
        .error = error, .modes.context = ISA_WORKER, .section = {ASM_NONE, ASM_NONE}};
    if (options)
        as.options = *options;
    if (!as.options.arch)
        as.options.arch = ISA_IPU2;
    return as;
}

static bool assemble(struct assembler *as, const char *name, struct span text,
                     struct object **object) {
    as->object = object_create(name, as->options.arch);
    bool ok = as->object ? start(as) && asm_run_source(as, name, text) && finish(as)
                         : fail_memory(as->error);
    release(as);
    if (!ok)
        object_free(as->object);
    *object = ok ? as->object : NULL;
    return ok;
}

bool assemble_text(const char *name, const char *text, size_t size,
                   const struct assembler_options *options, struct object **object,
                   struct error *error) {
    struct assembler as = create(options, error);
    return assemble(&as, name, (struct span){text, size}, object);
}

bool evaluate_constant(const char *name, const char *text, size_t size,
                       const struct assembler_options *options, int64_t *value,
                       struct error *error) {
    struct assembler as = create(options, error);
    struct statement statement = {.text = asm_copy(&as, (struct span){text, size}), .line = 1};
    as.object = object_create(name, as.options.arch);
    as.statement = &statement;
    as.at = statement.line_text = statement.text;
    bool ok = (statement.text && as.object && object_add_file(as.object, name) == 0) ||
              fail_memory(error);
    /* Plain numbers, which may come in thousands, need no symbols. */
    bool is_plain = ok && statement.text[strspn(statement.text, "-0123456789")] == '\0';
    ok = ok && (is_plain || start(&as)) && asm_parse_number(&as, INT64_MIN, INT64_MAX, value) &&
         asm_expect_end(&as);
    release(&as);
    object_free(as.object);
    return ok;
}

/* Starting the preprocessor takes far longer than assembling, so it runs only if it has work. */
static bool needs_preprocessor(const char *path, const struct buffer *source,
                               const struct assembler_options *options) {
    const char *text = buffer_text(source);
    if (path_has_suffix(path, ".s") || strlen(text) != source->size)
        return false;
    return options->define_count || strchr(text, '#') || strstr(text, "__") || strstr(text, "\\\n");
}

bool assemble_file(const char *path, const struct assembler_options *options,
                   struct object **object, struct error *error) {
    struct assembler as = create(options, error);
    struct buffer source = {0};
    struct preprocessed result = {0};
    const struct buffer *text = &source;
    *object = NULL;
    as.reads_files = true;
    bool ok = file_read_text(path, ASM_MAX_SOURCE_BYTES, &source, error);
    if (ok && needs_preprocessor(path, &source, &as.options)) {
        ok = preprocess(path, &source, &as.options, ASM_MAX_SOURCE_BYTES, &result, error);
        as.preprocessed = true;
        as.header_folder = result.header_folder;
        text = &result.text;
    }
    ok = ok && assemble(&as, path, (struct span){buffer_text(text), text->size}, object);
    preprocessed_free(&result);
    buffer_free(&source);
    return ok;
}
