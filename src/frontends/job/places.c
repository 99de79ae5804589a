/* Where a job's tensors and transfers lie: lists of tiles, and symbols or addresses on them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/memory.h"
#include "src/frontends/job/job.h"
#include "src/support/document.h"
#include "src/support/suggest.h"

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

bool job_is_identifier(const char *text) {
    return !strchr(DIGITS, text[0]) && !text[strspn(text, WORD_CHARACTERS)];
}

bool job_read_tiles(struct job *job, json_t *value, bool may_repeat, tile_list *tiles,
                    struct error *error) {
    char number[24];
    const char *text = json_string_value(value);
    if (json_is_integer(value)) {
        snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        text = number;
    }
    if (!text)
        return document_refuse(value, "a string such as \"7\" or \"0-45,100\"", error);
    uint32_t tile_count = sim_pod_tiles(&job->executable->target);
    if (!(may_repeat ? tile_list_parse_repeats : tile_list_parse)(text, tile_count, tiles, error))
        return false;
    job->listed_tiles += tiles->count;
    return job->listed_tiles <= JOB_MAX_LISTED_TILES ||
           fail_input(error, "the job lists more than %d tiles in all", JOB_MAX_LISTED_TILES);
}

static bool read_at(json_t *value, struct job_place *place, struct error *error) {
    static const char expected[] = "a symbol, as in \"grid\" or \"grid+256\", or an address";
    const char *text = json_string_value(value);
    uint64_t number = 0;
    if (text)
        text += strspn(text, " ");
    if (json_is_integer(value) || (text && strchr(DIGITS, text[0]))) {
        number = (uint64_t)json_integer_value(value);
        bool ok = (!text || number_parse(text, &number)) && number <= UINT32_MAX;
        place->offset = (int64_t)number;
        return ok || document_refuse(value, expected, error);
    }
    size_t length = text ? strcspn(text, " +-") : 0;
    if (length == 0)
        return document_refuse(value, expected, error);
    const char *sign = text + length + strspn(text + length, " ");
    if (*sign && (!strchr("+-", *sign) ||
                  !number_parse(sign + 1 + strspn(sign + 1, " "), &number) || number > UINT32_MAX))
        return document_refuse(value, expected, error);
    place->offset = *sign == '-' ? -(int64_t)number : (int64_t)number;
    place->symbol = strndup(text, length);
    return place->symbol || fail_memory(error);
}

static bool read_place_tiles(struct job *job, json_t *value, bool may_repeat, tile_list *tiles,
                             struct error *error) {
    if (!job_read_tiles(job, value, may_repeat, tiles, error))
        return false;
    for (size_t index = 0; index < tiles->count; index++)
        if (job->program_of_tile[tiles->items[index]] == JOB_NO_PROGRAM)
            return fail_input(error, "tile %u has no program", tiles->items[index]);
    return true;
}

static struct job_place *add_place(struct job *job, const char *key) {
    struct job_place *place = ARRAY_PUSH(job->places);
    return place && (place->key = strdup(key)) ? place : NULL;
}

bool job_read_place(struct job *job, json_t *object, const char *key, bool may_repeat,
                    struct error *error) {
    struct job_place *place = add_place(job, key);
    if (!place)
        return fail_memory(error);
    json_t *tiles = json_object_get(object, "tiles");
    return document_within("tiles", read_place_tiles(job, tiles, may_repeat, &place->tiles, error),
                           error) &&
           document_within("at", read_at(json_object_get(object, "at"), place, error), error);
}

bool job_read_at(struct job *job, json_t *value, const char *key, struct error *error) {
    struct job_place *place = add_place(job, key);
    return place ? !value || read_at(value, place, error) : fail_memory(error);
}

static bool widen_numbers(const struct npy_array *array, uint64_t **numbers, struct error *error) {
    ipusim_type dtype = array->type.dtype;
    if (type_is_floating(dtype) || dtype == IPUSIM_BOOL)
        return fail_input(error, "it holds %s, not whole numbers", type_name(dtype));
    size_t size = type_size(dtype), count = array->data.size / size;
    *numbers = calloc(count + 1, sizeof **numbers);
    for (size_t at = 0; *numbers && at < count; at++) {
        memcpy(&(*numbers)[at], array->data.data + at * size, size);
        if (type_is_signed(dtype) && (*numbers)[at] >> (8 * size - 1))
            return fail_input(error, "element %zu is negative", at);
    }
    return *numbers || fail_memory(error);
}

bool job_read_numbers(const struct job *job, const char *name, struct shape *shape,
                      uint64_t **numbers, struct error *error) {
    struct npy_array array = {0};
    char *path = path_beside(job->request->path, name);
    bool ok = (path || fail_memory(error)) && ledger_note(path, FILE_SOURCE, error) &&
              npy_read(path, &array, error) &&
              document_within(path, widen_numbers(&array, numbers, error), error);
    *shape = array.type.shape;
    npy_free(&array);
    free(path);
    return ok;
}

static bool fail_symbol(const struct job_program *program, const char *name, uint32_t tile,
                        struct error *error) {
    struct suggestion suggestion = {.word = name};
    for (size_t index = 0; index < program->objects.count; index++) {
        const struct object *object = program->objects.items[index];
        for (size_t symbol = 0; symbol < object->symbols.count; symbol++)
            if (object->symbols.items[symbol].section != OBJECT_UNDEFINED)
                suggestion_offer(&suggestion, object->symbols.items[symbol].name);
    }
    return fail_input(error, "at: the program of tile %u has no symbol '%s'%s", tile, name,
                      suggestion_hint(&suggestion));
}

/* A label without a size may mark a row inside a larger array, so only its section bounds it. */
static bool check_bounds(const struct image *image, const struct image_symbol *symbol,
                         int64_t offset, struct job_part part, struct error *error) {
    const struct image_section *section = image_section_at(image, symbol->address);
    int64_t start = (int64_t)symbol->address + offset;
    int64_t low = section ? section->address : symbol->address;
    int64_t high = section ? (int64_t)section->address + section->size : symbol->address;
    if (symbol->size && offset >= 0)
        high = (int64_t)symbol->address + symbol->size;
    if (symbol->is_absolute || (start >= low && start + part.bytes <= high))
        return true;
    if (start < low)
        return fail_input(error, "at: the offset %" PRId64 " leads out of the section of '%s'",
                          offset, symbol->name);
    return fail_input(
        error, "tile %u's %u bytes do not fit at '%s%s%.0" PRId64 "', which has room for %" PRId64,
        part.tile, part.bytes, symbol->name, offset > 0 ? "+" : "", offset,
        high > start ? high - start : 0);
}

bool job_check_address(const struct job *job, int64_t address, uint64_t bytes,
                       struct error *error) {
    int64_t end = SIM_MEMORY_BASE + (int64_t)job->executable->target.memory_bytes;
    return (address >= SIM_MEMORY_BASE && address + (int64_t)bytes <= end) ||
           fail_input(error,
                      "at: each tile's %" PRIu64 " bytes at 0x%" PRIx64
                      " are not all in its memory, 0x%x to 0x%" PRIx64,
                      bytes, address, SIM_MEMORY_BASE, end - 1);
}

const struct image_symbol *job_find_symbol(const struct job_program *program, const char *name) {
    int32_t index = names_find(&program->symbol_names, span_of(name));
    return index < 0 ? NULL : &program->linked->symbols.items[index];
}

static bool resolve(const struct job *job, const struct job_place *place, struct job_part part,
                    uint32_t *address, struct error *error) {
    const struct job_program *program = &job->programs.items[job->program_of_tile[part.tile]];
    int64_t start = place->offset + part.offset;
    if (place->symbol) {
        const struct image_symbol *symbol = job_find_symbol(program, place->symbol);
        if (!symbol)
            return fail_symbol(program, place->symbol, part.tile, error);
        if (!check_bounds(program->linked, symbol, start, part, error))
            return false;
        start += symbol->address;
    }
    *address = (uint32_t)start;
    return job_check_address(job, start, part.bytes, error);
}

bool job_resolve(const struct job *job, size_t place, struct job_part part, uint32_t *address,
                 struct error *error) {
    const struct job_place *named = &job->places.items[place];
    return document_within(named->key, resolve(job, named, part, address, error), error);
}
