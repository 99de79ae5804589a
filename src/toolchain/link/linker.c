/* The linker's last stage: the image, with its relocations applied. */
#include "src/toolchain/link/linker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sim/memory.h"
#include "src/toolchain/link/call_graph.h"
#include "src/toolchain/relocation.h"

enum { LARGEST_MEMORY_BYTES = 0x200000 - SIM_MEMORY_BASE, LARGEST_GAP_IN_SEGMENT = 16 };

bool link_complete_options(const struct link_options *given, struct link_options *options,
                           struct error *error) {
    *options = given ? *given : (struct link_options){0};
    if (!options->workers)
        options->workers = SIM_REAL_WORKERS;
    if (!options->memory_bytes)
        options->memory_bytes = LINK_DEFAULT_MEMORY_BYTES;
    if (options->memory_bytes > LARGEST_MEMORY_BYTES)
        return fail_input(error, "a tile cannot address %u bytes of memory", options->memory_bytes);
    uint32_t *stacks[] = {&options->supervisor_stack_bytes, &options->worker_stack_bytes};
    for (size_t index = 0; index < COUNT_OF(stacks); index++) {
        if (*stacks[index] > OBJECT_MAX_SECTION_BYTES)
            return fail(error, IPUSIM_DOES_NOT_FIT, "a stack of %u bytes does not fit in a tile",
                        *stacks[index]);
        *stacks[index] =
            *stacks[index] ? (uint32_t)round_up(*stacks[index], 16) : LINK_DEFAULT_STACK_BYTES;
    }
    return true;
}

static bool add_object(struct linker *linker, const struct object *object) {
    struct link_object *added = ARRAY_PUSH(linker->objects);
    if (!added)
        return fail_memory(linker->error);
    *added =
        (struct link_object){.object = object, .first_section = (uint32_t)linker->sections.count};
    for (size_t at = 0; at < object->sections.count; at++) {
        struct link_section *section = ARRAY_PUSH(linker->sections);
        if (!section)
            return fail_memory(linker->error);
        section->section = &object->sections.items[at];
        section->alignment = section->section->alignment;
        section->object = (uint32_t)linker->objects.count - 1;
    }
    return true;
}

static uint32_t address_of(const struct linker *linker, struct definition definition) {
    const struct link_section *section = link_section_of(linker, definition);
    return definition.value + (section ? section->address : 0);
}

/* The section is null for a list of constants. */
static bool describe_symbols(const struct linker *linker, uint32_t list,
                             const struct link_section *section, struct image *image) {
    for (; list; list = linker->symbols.items[list].next) {
        const struct object_symbol *symbol = linker->symbols.items[list].symbol;
        struct image_symbol described = {
            .name = (char *)symbol->name,
            .address = symbol->value + (section ? section->address : 0),
            .size = symbol->size,
            .is_code = section && section->section->flags & SECTION_CODE,
            .is_global = symbol->binding != SYMBOL_LOCAL,
            .is_absolute = !section};
        if (!image_add_symbol(image, described))
            return false;
    }
    return true;
}

static bool describe_section(const struct linker *linker, const struct link_section *each,
                             uint32_t first_file, struct image *image) {
    const struct object_section *section = each->section;
    return (!section->size || image_add_section(image, section->name, each->address, section->size,
                                                section->flags)) &&
           describe_symbols(linker, each->symbols, each, image) &&
           image_add_lines(image, section, each->address, first_file);
}

/* The object's live sections are those from `begin` to `end`. */
static bool describe_object(const struct linker *linker, const struct link_object *each,
                            size_t begin, size_t end, struct image *image) {
    uint32_t first_file = (uint32_t)image->files.count;
    if (each->object->arch > image->arch)
        image->arch = each->object->arch;
    bool ok = image_add_files(image, each->object) &&
              describe_symbols(linker, each->constants, NULL, image);
    for (size_t at = begin; ok && at < end; at++) {
        const struct link_section *section = link_live_section(linker, at);
        ok = !section->live || describe_section(linker, section, first_file, image);
    }
    return ok;
}

bool link_describe(const struct linker *linker, struct image *image) {
    for (size_t index = 0, end = 0; index < linker->objects.count; index++) {
        const struct link_object *each = &linker->objects.items[index];
        size_t begin = end;
        while (end < linker->live.count && link_live_section(linker, end)->object == index)
            end++;
        if (!each->included || (begin == end && linker->options.omit_unused_objects))
            continue;
        if (!describe_object(linker, each, begin, end, image))
            return false;
    }
    for (size_t at = 0; at < linker->options.symbol_count; at++) {
        struct image_symbol given = {.name = (char *)linker->options.symbols[at].name,
                                     .address = (uint32_t)linker->options.symbols[at].value,
                                     .is_global = true,
                                     .is_absolute = true};
        if (!image_add_symbol(image, given))
            return false;
    }
    return true;
}

static bool relocate(const struct linker *linker, const struct link_section *section,
                     const struct object_relocation *relocation, uint8_t *contents) {
    struct definition definition;
    link_find_definition(linker, section->object, relocation->symbol, &definition);
    int64_t value = (uint32_t)(address_of(linker, definition) + (uint32_t)relocation->addend);
    if (relocation_apply(relocation->type, value, contents + relocation->offset))
        return true;
    const struct object *object = linker->objects.items[section->object].object;
    const struct relocation_rule *rule = relocation_rule(relocation->type);
    const char *name = object->symbols.items[relocation->symbol].name;
    const struct link_section *target = link_section_of(linker, definition);
    struct buffer place = {0};
    link_name_place(linker, section, relocation->offset, &place);
    error_set(linker->error, IPUSIM_INVALID_INPUT, "%s: '%s'%+d is %#" PRIx64 ", which %s (%s)",
              buffer_text(&place), *name || !target ? name : target->section->name,
              relocation->addend, value,
              value % (1 << rule->shift) ? "is not aligned as the field needs"
                                         : "does not fit in the field",
              rule->name);
    buffer_free(&place);
    return false;
}

static bool fill_memory(const struct linker *linker, uint8_t *memory) {
    for (size_t index = 0; index < linker->live.count; index++) {
        const struct link_section *each = link_live_section(linker, index);
        if (each->section->contents.size == 0)
            continue;
        uint8_t *contents = memory + (each->address - SIM_MEMORY_BASE);
        memcpy(contents, each->section->contents.data, each->section->size);
        for (size_t at = 0; at < each->section->relocations.count; at++)
            if (!relocate(linker, each, &each->section->relocations.items[at], contents))
                return false;
    }
    return true;
}

/* Neighbouring sections of one kind share a segment. */
static bool cut_segments(const uint8_t *memory, struct image *image) {
    const struct image_section *sections = image->sections.items;
    for (size_t at = 0; at < image->sections.count;) {
        struct image_section first = sections[at++];
        if (first.flags & SECTION_ZERO)
            continue;
        uint32_t end = first.address + first.size;
        for (; at < image->sections.count && sections[at].address - end <= LARGEST_GAP_IN_SEGMENT &&
               !((sections[at].flags ^ first.flags) & (SECTION_CODE | SECTION_ZERO));
             at++)
            end = sections[at].address + sections[at].size;
        if (!image_add_segment(image, first.address, memory + (first.address - SIM_MEMORY_BASE),
                               end - first.address, first.flags & SECTION_CODE))
            return false;
    }
    return true;
}

static bool build_image(struct linker *linker, struct image *image) {
    link_settle_provided(linker, image);
    image->arch = ISA_IPU2;
    image->entry = linker->options.entry ? address_of(linker, linker->entry) : 0;
    if (!link_describe(linker, image) || !link_describe_debug(linker, image))
        return fail_memory(linker->error);
    image_sort(image);
    uint8_t *memory = calloc(1, max_u64(linker->options.memory_bytes, SIM_REGION0_BYTES));
    if (!memory)
        return fail_memory(linker->error);
    bool ok =
        fill_memory(linker, memory) && (cut_segments(memory, image) || fail_memory(linker->error));
    free(memory);
    return ok;
}

struct linker *link_open(struct object *const *objects, size_t count,
                         const struct link_options *options, struct error *error) {
    struct linker *linker = calloc(1, sizeof *linker);
    if (!linker) {
        fail_memory(error);
        return NULL;
    }
    linker->error = error;
    bool ok = link_complete_options(options, &linker->options, error);
    linker->least_supervisor_stack = linker->options.supervisor_stack_bytes;
    linker->least_worker_stack = linker->options.worker_stack_bytes;
    for (size_t index = 0; ok && index < count; index++)
        ok = add_object(linker, objects[index]);
    if (ok && link_resolve(linker) && call_graph_build(linker) && link_join_debug(linker))
        return linker;
    link_close(linker);
    return NULL;
}

void link_close(struct linker *linker) {
    if (!linker)
        return;
    call_graph_free(linker->calls);
    debug_sections_release(linker->debug);
    free(linker->debug_addresses.items);
    free(linker->objects.items);
    free(linker->sections.items);
    free(linker->symbols.items);
    free(linker->definitions.items);
    free(linker->included.items);
    free(linker->kept.items);
    free(linker->live.items);
    for (int table = 0; table < TABLE_COUNT; table++)
        free(linker->tables[table].items);
    names_free(&linker->global_names);
    names_free(&linker->local_names);
    names_free(&linker->group_names);
    names_free(&linker->library_names);
    free(linker);
}

bool link_select(struct linker *linker, const char *const *roots, size_t root_count,
                 size_t supervisor_root_count) {
    linker->options.roots = roots;
    linker->options.root_count = root_count;
    linker->options.supervisor_root_count = supervisor_root_count;
    if (!link_mark(linker))
        return false;
    link_size_stacks(linker);
    return true;
}

void link_identify_selection(const struct linker *linker, struct buffer *key) {
    uint32_t stacks[] = {linker->options.supervisor_stack_bytes,
                         linker->options.worker_stack_bytes};
    buffer_append(key, stacks, sizeof stacks);
    buffer_append(key, linker->has_table, sizeof linker->has_table);
    if (linker->live.count)
        buffer_append(key, linker->live.items, linker->live.count * sizeof *linker->live.items);
}

bool link_build(struct linker *linker, struct image *image) {
    *image = (struct image){0};
    if (link_place(linker, image) && build_image(linker, image))
        return true;
    image_free(image);
    return false;
}

bool link_objects(struct object *const *objects, size_t count, const struct link_options *options,
                  struct image *image, struct error *error) {
    *image = (struct image){0};
    struct linker *linker = link_open(objects, count, options, error);
    bool ok = linker &&
              link_select(linker, linker->options.roots, linker->options.root_count,
                          linker->options.supervisor_root_count) &&
              link_build(linker, image);
    link_close(linker);
    return ok;
}
