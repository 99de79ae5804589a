/* From what a user types to an address. */
#include <stdlib.h>
#include <string.h>

#include "src/debug/debugger.h"
#include "src/support/document.h"
#include "src/support/suggest.h"

/* The first instruction of the line, or of the next one that has any. */
static bool resolve_line(const struct image *image, const char *file, uint64_t line,
                         uint32_t *address, struct error *error) {
    const struct image_line *best = NULL;
    for (size_t index = 0; index < image->lines.count; index++) {
        const struct image_line *entry = &image->lines.items[index];
        if (entry->line == 0 || entry->line < line || (best && entry->line >= best->line))
            continue;
        const char *path = image->files.items[entry->file];
        if (strcmp(path, file) == 0 || strcmp(path_basename(path), file) == 0)
            best = entry;
    }
    if (best)
        *address = best->address;
    return best || fail_argument(error, "no code comes from line %u of %s, or after it",
                                 (unsigned)line, file);
}

static bool resolve_symbol(const struct tile_program *program, const char *name, uint32_t *address,
                           uint32_t *bytes, struct error *error) {
    struct tile_symbol symbol;
    if (tile_program_find_symbol(program, name, &symbol)) {
        *address = symbol.address;
        *bytes = symbol.size;
        return true;
    }
    struct suggestion suggestion = {.word = name};
    for (size_t index = 0; index < program->image->symbols.count; index++)
        suggestion_offer(&suggestion, program->image->symbols.items[index].name);
    return fail_argument(error, "tile %u has no symbol '%s'%s", program->tile, name,
                         suggestion_hint(&suggestion));
}

static bool resolve_base(struct focus focus, char *base, uint32_t *address, uint32_t *bytes,
                         struct error *error) {
    uint64_t number = 0;
    unsigned width;
    char *colon = strrchr(base, ':');
    if (base[0] == '$') {
        if (!register_read(focus, base, &number, &width, error))
            return false;
    } else if (colon && number_parse(colon + 1, &number)) {
        *colon = '\0';
        return resolve_line(focus.program->image, base, number, address, error);
    } else if (!number_parse(base, &number) || number > UINT32_MAX) {
        return resolve_symbol(focus.program, base, address, bytes, error);
    }
    *address = (uint32_t)number;
    return true;
}

bool location_resolve(struct focus focus, const char *location, uint32_t *address, uint32_t *bytes,
                      struct error *error) {
    char *base = strdup(location);
    if (!base)
        return fail_memory(error);
    char *sign = base + strlen(base);
    while (sign > base && *sign != '+' && *sign != '-')
        sign--;
    uint64_t offset = 0;
    bool has_offset = sign > base && number_parse(sign + 1, &offset);
    bool is_negative = *sign == '-';
    if (has_offset)
        *sign = '\0';
    *bytes = 0;
    bool ok = resolve_base(focus, base, address, bytes, error);
    if (ok && has_offset) {
        *address += (uint32_t)(is_negative ? -offset : offset);
        *bytes = 0;
    }
    free(base);
    return ok;
}
