/* Links the code that vertices use into one image, which every tile shares. Its code lies at the
 * bottom of memory, and its stacks and data at the top. */
#include <stdlib.h>

#include "sim/memory.h"
#include "src/lowering/compiler.h"
#include "src/toolchain/link/linker.h"

enum { INCLUDE_DEPTH = 8 };

bool use_codelet(struct compiler *compiler, const struct codelet *codelet, uint32_t *index) {
    struct used_codelet *used = compiler->codelets.items;
    for (*index = 0; *index < compiler->codelets.count; ++*index)
        if (used[*index].codelet == codelet)
            return true;
    used = ARRAY_PUSH(compiler->codelets);
    if (!used)
        return out_of_memory(compiler);
    used->codelet = codelet;
    return true;
}

static bool is_first_of_source(const struct compiler *compiler, size_t index) {
    const struct embedded_file *source = compiler->codelets.items[index].codelet->source;
    for (size_t i = 0; source && i < index; i++) {
        const struct embedded_file *other = compiler->codelets.items[i].codelet->source;
        if (other && other->size == source->size &&
            !memcmp(other->data, source->data, source->size))
            return false;
    }
    return source != NULL;
}

static const struct embedded_file *included_by(const char *line,
                                               const struct embedded_file *files) {
    static const char directive[] = ".include \"";
    line += strspn(line, " \t");
    if (strncmp(line, directive, strlen(directive)) != 0)
        return NULL;
    line += strlen(directive);
    size_t length = strcspn(line, "\"");
    for (; files && files->name; files++)
        if (strlen(files->name) == length && memcmp(files->name, line, length) == 0)
            return files;
    return NULL;
}

/* The assembler reads no files here, so the text of each .include takes its place. */
static void expand(const char *text, const struct embedded_file *files, unsigned depth,
                   struct buffer *result) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        const struct embedded_file *file = depth ? included_by(text, files) : NULL;
        if (file)
            expand(file->data, files, depth - 1, result);
        else
            buffer_printf(result, "%.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static bool assemble_sources(struct compiler *compiler, struct object_list *objects) {
    struct error *error = graph_error(compiler->graph);
    struct assembler_options options = {.arch = (enum isa_arch)compiler->graph->target.arch};
    bool ok = true;
    for (size_t i = 0; ok && i < compiler->codelets.count; i++) {
        const struct codelet *codelet = compiler->codelets.items[i].codelet;
        if (!is_first_of_source(compiler, i))
            continue;
        struct object *object = NULL;
        const struct embedded_file *source = codelet->source;
        if (elf_kind_of(source->data, source->size) == ELF_KIND_OBJECT) {
            ok = object_from_elf(source->name, source->data, source->size, &object, error) &&
                 object_list_add(objects, object, error);
            continue;
        }
        struct buffer text = {0};
        expand(codelet->source->data, codelet->includes, INCLUDE_DEPTH, &text);
        ok = (!text.failed || out_of_memory(compiler)) &&
             assemble_text(codelet->source->name, buffer_text(&text), text.size, &options, &object,
                           error) &&
             object_list_add(objects, object, error);
        buffer_free(&text);
    }
    return ok;
}

/* Links once to learn the sizes, then again with the middle of the memory reserved. */
static bool link_at_both_ends(struct object *const *objects, size_t count,
                              struct link_options options, struct image *image,
                              struct error *error) {
    if (!link_objects(objects, count, &options, image, error))
        return false;
    uint32_t top = SIM_MEMORY_BASE + options.memory_bytes;
    uint32_t bottom = image->data_start / SIM_ELEMENT_BYTES * SIM_ELEMENT_BYTES;
    uint32_t room = (uint32_t)round_up(image->data_end - image->data_start + OVERREAD_BYTES, 64);
    for (; room < top - bottom; room += 2 * SIM_ELEMENT_BYTES) {
        struct address_range middle = {bottom, top - room - bottom};
        struct image moved = {0};
        struct error failure = {0};
        options.reserved = &middle;
        options.reserved_count = 1;
        bool fits = link_objects(objects, count, &options, &moved, &failure);
        bool ran_out = failure.status == IPUSIM_NO_MEMORY;
        error_clear(&failure);
        if (ran_out)
            return fail_memory(error);
        if (fits) {
            image_free(image);
            *image = moved;
            break;
        }
        image_free(&moved);
    }
    return true;
}

static bool link_all(struct compiler *compiler, const struct object_list *built_in,
                     struct image *image) {
    const struct object_list *users = &compiler->graph->objects;
    struct object **objects = calloc(built_in->count + users->count + 1, sizeof *objects);
    const char **roots = calloc(compiler->codelets.count + 1, sizeof *roots);
    bool ok = (objects && roots) || out_of_memory(compiler);
    for (size_t i = 0; ok && i < built_in->count + users->count; i++)
        objects[i] = i < built_in->count ? built_in->items[i] : users->items[i - built_in->count];
    for (size_t i = 0; ok && i < compiler->codelets.count; i++)
        roots[i] = compiler->codelets.items[i].codelet->entry;
    uint32_t stack =
        compiler->options.stack_bytes ? compiler->options.stack_bytes : LINK_DEFAULT_STACK_BYTES;
    struct link_options options = {
        .roots = roots,
        .root_count = compiler->codelets.count,
        .supervisor_stack_bytes = stack + compiler->nesting * FRAME_BYTES,
        .worker_stack_bytes = stack,
        .memory_bytes = (uint32_t)compiler->graph->target.memory_bytes,
    };
    ok = ok && link_at_both_ends(objects, built_in->count + users->count, options, image,
                                 graph_error(compiler->graph));
    free(objects);
    free(roots);
    return ok;
}

static bool find_entries(struct compiler *compiler) {
    for (size_t i = 0; i < compiler->codelets.count; i++) {
        struct used_codelet *used = &compiler->codelets.items[i];
        const struct image_symbol *symbol =
            image_find_symbol(compiler->image, used->codelet->entry);
        if (!symbol || !symbol->is_code)
            return graph_fail(compiler->graph, "symbol_error", "'%s' is not a symbol in code",
                              used->codelet->entry);
        used->address = symbol->address;
    }
    return true;
}

bool link_codelets(struct compiler *compiler) {
    struct object_list objects = {0};
    struct image image = {0};
    bool ok = assemble_sources(compiler, &objects) && link_all(compiler, &objects, &image);
    object_list_free(&objects);
    if (!ok) {
        image_free(&image);
        if (!graph_error(compiler->graph)->class_name)
            graph_error(compiler->graph)->class_name = "link_error";
        return false;
    }
    image.arch = (enum isa_arch)compiler->graph->target.arch;
    compiler->code_start = (uint32_t)round_up(max_u64(image.code_end, SIM_MEMORY_BASE), 8);
    compiler->data_limit = image.data_start;
    compiler->image = executable_add_image(compiler->executable, &image);
    return compiler->image ? find_entries(compiler) : out_of_memory(compiler);
}
