/* Assembles and links a job's programs. */
#include <stdlib.h>
#include <string.h>

#include "src/frontends/job/job.h"

enum {
    ROUTINE_ALIGNMENT = 8,
    FIRST_ROUTINE_BYTES = 128,
    ELF_HEADER_BYTES = 64,
    MAIN_STACK_BYTES = 64 * 1024
};

static bool within_program(const struct job *job, const struct job_program *program, bool ok,
                           struct error *error) {
    if (!ok && !job->is_implied)
        error_prefix(error, "programs[%td]: ", program - job->programs.items);
    return ok;
}

static void append_lines(struct buffer *key, const string_list *lines) {
    for (size_t index = 0; index < lines->count; index++)
        buffer_printf(key, "%zu:%s", strlen(lines->items[index]), lines->items[index]);
    buffer_puts(key, ";");
}

/* The job's objects [first, end), which a source yields with some options. */
struct loaded_source {
    char *key;
    size_t first, end;
};

struct loaded_sources {
    ARRAY(struct loaded_source) sources;
    struct name_table by_key;
};

/* `loaded` remembers the result for the next program with the same source and options. */
static const struct loaded_source *load_source(struct job *job, const struct job_program *program,
                                               const char *path, struct loaded_sources *loaded,
                                               struct error *error) {
    struct buffer key = {0};
    append_lines(&key, &program->defines);
    append_lines(&key, &program->include_folders);
    buffer_puts(&key, path);
    int32_t known = key.failed ? -1 : names_find(&loaded->by_key, span_of(key.data));
    struct loaded_source *source = known < 0 && !key.failed ? ARRAY_PUSH(loaded->sources) : NULL;
    if (!source) {
        buffer_free(&key);
        if (known >= 0)
            return &loaded->sources.items[known];
        fail_memory(error);
        return NULL;
    }
    *source = (struct loaded_source){.key = key.data, .first = job->objects.count};
    static const char *const with_debug_information[] = {"-g"};
    struct assembler_options options = {.arch = (enum isa_arch)job->executable->target.arch,
                                        .compiler_flags = with_debug_information,
                                        .compiler_flag_count = 1,
                                        .workers = (unsigned)job->executable->target.workers,
                                        .include_folders =
                                            (const char *const *)program->include_folders.items,
                                        .include_folder_count = program->include_folders.count,
                                        .defines = (const char *const *)program->defines.items,
                                        .define_count = program->defines.count,
                                        .warnings = &job->executable->warnings};
    if (!load_own_objects(path, &options, &job->objects, error))
        return NULL;
    source->end = job->objects.count;
    if (names_set(&loaded->by_key, span_of(source->key), (int32_t)loaded->sources.count - 1))
        return source;
    fail_memory(error);
    return NULL;
}

static bool is_linked_elf(const char *path) {
    char header[ELF_HEADER_BYTES];
    /* What is read from a pipe would be missing from the source. */
    FILE *file = file_is_regular(path) ? fopen(path, "rbe") : NULL;
    size_t size = file ? fread(header, 1, sizeof header, file) : 0;
    if (file)
        fclose(file);
    return size && elf_kind_of(header, size) == ELF_KIND_EXECUTABLE;
}

static bool list_absolutes(struct job_program *program, const struct object *object) {
    for (size_t index = 0; index < object->symbols.count; index++) {
        const struct object_symbol *symbol = &object->symbols.items[index];
        struct span name = span_of(symbol->name);
        if (symbol->section != OBJECT_ABSOLUTE || names_find(&program->absolute_names, name) >= 0)
            continue;
        int64_t *value = ARRAY_PUSH(program->absolute_values);
        if (!value ||
            !names_set(&program->absolute_names, name, (int32_t)program->absolute_values.count - 1))
            return false;
        *value = symbol->value;
    }
    return true;
}

static bool add_object(struct job_program *program, struct object *object) {
    struct object **added = ARRAY_PUSH(program->objects);
    if (added)
        *added = object;
    return added && list_absolutes(program, object);
}

/* Programs share the objects of their sources, and those of the libraries. */
static bool add_sources(struct job *job, struct job_program *program, struct loaded_sources *loaded,
                        struct error *error) {
    for (size_t source = 0; source < program->sources.count; source++) {
        const struct loaded_source *range =
            load_source(job, program, program->sources.items[source], loaded, error);
        if (!range)
            return false;
        for (size_t at = range->first; at < range->end; at++)
            if (!add_object(program, job->objects.items[at]))
                return fail_memory(error);
    }
    size_t chosen;
    if (!runtime_libraries_choose(&job->libraries, program->objects.items, program->objects.count,
                                  &chosen, error))
        return false;
    for (size_t at = 0; at < chosen; at++)
        if (!add_object(program, job->libraries.objects.items[at]))
            return fail_memory(error);
    return true;
}

static bool defines(const struct job_program *program, const char *name, bool may_be_local) {
    for (size_t index = 0; index < program->objects.count; index++) {
        const struct object *object = program->objects.items[index];
        int32_t at = object->is_fallback ? -1 : object_find_symbol(object, name);
        if (at >= 0 && object->symbols.items[at].section != OBJECT_UNDEFINED &&
            (may_be_local || object->symbols.items[at].binding != SYMBOL_LOCAL))
            return true;
    }
    return false;
}

static void choose_entry(struct job_program *program) {
    if (program->entry)
        return;
    program->has_main = defines(program, "main", false) && !defines(program, "_start", true);
    program->entry = program->has_main ? RUNTIME_MAIN_ENTRY : "_start";
    if (program->has_main && !program->worker_stack_bytes)
        program->worker_stack_bytes = MAIN_STACK_BYTES;
}

static bool assemble_program(struct job *job, struct job_program *program,
                             struct loaded_sources *loaded, struct error *error) {
    program->routine_bytes = calloc(job->exchanges.count + 1, sizeof *program->routine_bytes);
    if (!program->routine_bytes)
        return fail_memory(error);
    for (size_t index = 0; index < job->exchanges.count; index++)
        program->routine_bytes[index] = FIRST_ROUTINE_BYTES;
    program->is_prelinked = program->sources.count == 1 && is_linked_elf(program->sources.items[0]);
    if (program->is_prelinked && job->exchanges.count)
        return fail_input(error, "%s is already linked, so it cannot call the job's exchanges",
                          program->sources.items[0]);
    if (program->is_prelinked)
        return true;
    if (!add_sources(job, program, loaded, error))
        return false;
    choose_entry(program);
    return true;
}

static bool find_absolute(const struct job_program *program, const char *name, int64_t *address) {
    int32_t index = names_find(&program->absolute_names, span_of(name));
    if (index >= 0)
        *address += program->absolute_values.items[index];
    return index >= 0;
}

static bool add_root(struct job_program *program, const char *name) {
    size_t count = program->roots.count;
    for (size_t index = count - min_u64(count, 8); index < count; index++)
        if (strcmp(program->roots.items[index], name) == 0)
            return true;
    const char **root = ARRAY_PUSH(program->roots);
    if (root)
        *root = name;
    return root != NULL;
}

static bool protect(const struct job *job, size_t index, struct job_part part,
                    struct error *error) {
    const struct job_place *place = &job->places.items[index];
    struct job_program *program = &job->programs.items[job->program_of_tile[part.tile]];
    int64_t address = place->offset + part.offset;
    if (place->symbol && !find_absolute(program, place->symbol, &address))
        return add_root(program, place->symbol) || fail_memory(error);
    if (!job_check_address(job, address, part.bytes, error)) {
        error_prefix(error, "%s: ", place->key);
        return false;
    }
    struct address_range range = {(uint32_t)address, part.bytes};
    size_t count = program->reserved.count;
    for (size_t at = count - min_u64(count, 2); at < count; at++)
        if (memcmp(&program->reserved.items[at], &range, sizeof range) == 0)
            return true;
    struct address_range *added = ARRAY_PUSH(program->reserved);
    if (added)
        *added = range;
    return added || fail_memory(error);
}

static int compare_ranges(const void *a, const void *b) {
    uint32_t left = ((const struct address_range *)a)->address;
    uint32_t right = ((const struct address_range *)b)->address;
    return (left > right) - (left < right);
}

static void merge_reserved(struct job_program *program) {
    struct address_range *ranges = program->reserved.items;
    if (program->reserved.count == 0)
        return;
    qsort(ranges, program->reserved.count, sizeof *ranges, compare_ranges);
    struct address_range *last = ranges;
    for (size_t index = 1; index < program->reserved.count; index++) {
        uint32_t end = ranges[index].address + ranges[index].size;
        if (ranges[index].address <= last->address + last->size)
            last->size = (uint32_t)max_u64(last->size, end - last->address);
        else
            *++last = ranges[index];
    }
    program->reserved.count = (size_t)(last - ranges) + 1;
}

static bool protect_tensor(const struct job *job, const struct job_tensor *tensor,
                           struct error *error) {
    const struct job_place *place = &job->places.items[tensor->place];
    for (size_t at = 0; at < place->tiles.count; at++) {
        struct job_part count = {place->tiles.items[at], 0, sizeof(uint32_t)};
        if (!protect(job, tensor->place, job_share(tensor, place, at), error) ||
            (tensor->count_place != JOB_NO_PLACE &&
             !protect(job, tensor->count_place, count, error)))
            return false;
    }
    return true;
}

static bool protect_exchange(const struct job *job, const struct job_exchange *exchange,
                             struct error *error) {
    for (size_t index = 0; index < exchange->copies.count; index++) {
        const struct job_copy *copy = &exchange->copies.items[index];
        for (size_t at = copy->first; at < copy->end; at++)
            if (!protect(job, copy->from, exchange->moves.items[at].from, error) ||
                !protect(job, copy->to, exchange->moves.items[at].to, error))
                return false;
    }
    return true;
}

static bool protect_places(struct job *job, struct error *error) {
    for (size_t index = 0; index < job->tensors.count; index++)
        if (!protect_tensor(job, &job->tensors.items[index], error))
            return false;
    for (size_t index = 0; index < job->exchanges.count; index++)
        if (!protect_exchange(job, &job->exchanges.items[index], error))
            return false;
    for (size_t index = 0; index < job->programs.count; index++)
        merge_reserved(&job->programs.items[index]);
    return true;
}

bool job_assemble(struct job *job, struct error *error) {
    struct loaded_sources loaded = {0};
    bool ok = true;
    for (size_t index = 0; ok && index < job->programs.count; index++) {
        struct job_program *program = &job->programs.items[index];
        ok = within_program(job, program, assemble_program(job, program, &loaded, error), error);
    }
    for (size_t index = 0; index < loaded.sources.count; index++)
        free(loaded.sources.items[index].key);
    free(loaded.sources.items);
    names_free(&loaded.by_key);
    return ok && protect_places(job, error);
}

static bool add_routine_room(struct object *object, const char *name, uint32_t bytes) {
    struct buffer section_name = {0};
    buffer_printf(&section_name, ".text.%s", name);
    int32_t section = section_name.failed
                          ? -1
                          : object_add_section(object, section_name.data,
                                               SECTION_ALLOC | SECTION_CODE, ROUTINE_ALIGNMENT);
    buffer_free(&section_name);
    struct object_symbol symbol = {.name = name,
                                   .section = section,
                                   .size = bytes,
                                   .binding = SYMBOL_GLOBAL,
                                   .type = SYMBOL_FUNCTION};
    return section >= 0 && section_append(&object->sections.items[section], NULL, bytes) &&
           object_add_symbol(object, &symbol) >= 0;
}

/* What ipu_tile.h reads. */
static const char identity_name[] = "__tile_identity";

struct identity {
    uint32_t tile, index, count;
};

static bool add_identity_room(struct object *object) {
    int32_t section = object_add_section(object, ".rodata.identity", SECTION_ALLOC, 4);
    struct object_symbol symbol = {.name = identity_name,
                                   .section = section,
                                   .size = sizeof(struct identity),
                                   .binding = SYMBOL_GLOBAL,
                                   .type = SYMBOL_DATA};
    return section >= 0 && section_append(&object->sections.items[section], NULL, symbol.size) &&
           object_add_symbol(object, &symbol) >= 0;
}

/* Routines and identities differ from tile to tile, so the shared image holds only room for them.
 */
static bool link_with_routines(const struct job *job, struct job_program *program,
                               const struct link_options *options, struct error *error) {
    struct object *routines =
        object_create("the job's exchanges", (enum isa_arch)job->executable->target.arch);
    bool ok = routines && add_identity_room(routines) &&
              ARRAY_RESERVE(program->objects, program->objects.count + 1);
    for (size_t index = 0; ok && index < job->exchanges.count; index++)
        ok = add_routine_room(routines, job->exchanges.items[index].name,
                              program->routine_bytes[index]);
    if (ok)
        program->objects.items[program->objects.count] = routines;
    ok = (ok || fail_memory(error)) &&
         link_objects(program->objects.items, program->objects.count + 1, options, &program->image,
                      error);
    object_free(routines);
    return ok;
}

static bool load_linked(struct job_program *program, const struct link_options *options,
                        struct error *error) {
    const char *path = program->sources.items[0];
    struct buffer file = {0};
    bool ok = file_read(path, OBJECT_MAX_FILE_BYTES, &file, error) &&
              image_from_elf(path, file.data, file.size, options, &program->image, error);
    buffer_free(&file);
    if (!ok || !program->entry)
        return ok;
    const struct image_symbol *entry = image_find_symbol(&program->image, program->entry);
    if (!entry)
        return fail_input(error, "entry: %s has no symbol '%s'", path, program->entry);
    program->image.entry = entry->address;
    return true;
}

/* As with image_find_symbol, a global symbol goes before a local one of its name. */
static bool index_symbols(struct job_program *program) {
    const struct image_symbol *symbols = program->image.symbols.items;
    for (size_t index = 0; index < program->image.symbols.count; index++) {
        struct span name = span_of(symbols[index].name);
        int32_t earlier = names_find(&program->symbol_names, name);
        bool is_better = earlier < 0 || (symbols[index].is_global && !symbols[earlier].is_global);
        if (is_better && !names_set(&program->symbol_names, name, (int32_t)index))
            return false;
    }
    return true;
}

static bool link_program(const struct job *job, struct job_program *program, struct error *error) {
    struct link_options options = {.entry = program->entry,
                                   .roots = program->roots.items,
                                   .root_count = program->roots.count,
                                   .reserved = program->reserved.items,
                                   .reserved_count = program->reserved.count,
                                   .supervisor_stack_bytes = program->supervisor_stack_bytes,
                                   .worker_stack_bytes = program->worker_stack_bytes,
                                   .has_one_worker = program->has_main,
                                   .workers = (uint32_t)job->executable->target.workers,
                                   .memory_bytes = (uint32_t)job->executable->target.memory_bytes};
    image_free(&program->image);
    program->image = (struct image){0};
    program->linked = &program->image;
    names_free(&program->symbol_names);
    bool ok = program->is_prelinked ? load_linked(program, &options, error)
                                    : link_with_routines(job, program, &options, error);
    return ok && (index_symbols(program) || fail_memory(error));
}

bool job_link(struct job *job, struct error *error) {
    for (size_t index = 0; index < job->programs.count; index++) {
        struct job_program *program = &job->programs.items[index];
        if (!within_program(job, program, link_program(job, program, error), error))
            return false;
    }
    return true;
}

bool job_add_tiles(struct job *job, struct error *error) {
    for (size_t index = 0; index < job->programs.count; index++) {
        struct job_program *program = &job->programs.items[index];
        const struct image *image = executable_add_image(job->executable, &program->image);
        if (!image)
            return fail_memory(error);
        program->linked = image;
        const struct image_symbol *room = job_find_symbol(program, identity_name);
        for (uint32_t at = 0; at < program->tiles.count; at++) {
            struct identity identity = {program->tiles.items[at], at,
                                        (uint32_t)program->tiles.count};
            struct tile_program *added = executable_add_tile(job->executable, identity.tile, image);
            if (!added || (room && !tile_program_add_segment(added, room->address, &identity,
                                                             sizeof identity)))
                return fail_memory(error);
        }
    }
    return true;
}
