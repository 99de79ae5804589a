/* The symbols that the linker defines itself: the stack limits that code from Graphcore's compiler
 * checks, the ends of the heap, and those of the tables of constructors and destructors. */
#include <stdlib.h>

#include "src/toolchain/link/link_state.h"

enum meaning {
    WORKER_LIMIT,
    SUPERVISOR_LIMIT,
    SUPERVISOR_BASE,
    HEAP_START,
    HEAP_END,
    TABLE_START,
    TABLE_END
};

static const struct provided {
    const char *name;
    enum meaning meaning;
    enum link_table table;
} provided[] = {{"__worker_stack_max_growth_plus_one", WORKER_LIMIT, TABLE_NONE},
                {"__supervisor_stack_max_growth_plus_one", SUPERVISOR_LIMIT, TABLE_NONE},
                {"__supervisor_base", SUPERVISOR_BASE, TABLE_NONE},
                {"__heap_start", HEAP_START, TABLE_NONE},
                {"__heap_end", HEAP_END, TABLE_NONE},
                {"__preinit_array_start", TABLE_START, TABLE_PREINIT},
                {"__preinit_array_end", TABLE_END, TABLE_PREINIT},
                {"__init_array_start", TABLE_START, TABLE_INIT},
                {"__init_array_end", TABLE_END, TABLE_INIT},
                {"__fini_array_start", TABLE_START, TABLE_FINI},
                {"__fini_array_end", TABLE_END, TABLE_FINI}};

static const char *const table_names[TABLE_COUNT] = {
    [TABLE_PREINIT] = ".preinit_array", [TABLE_INIT] = ".init_array", [TABLE_FINI] = ".fini_array"};

bool link_provides(const char *name) {
    for (size_t at = 0; at < COUNT_OF(provided); at++)
        if (strcmp(provided[at].name, name) == 0)
            return true;
    return false;
}

bool link_provide_symbols(struct linker *linker) {
    for (size_t at = 0; at < COUNT_OF(provided); at++)
        if (!link_define(linker, provided[at].name,
                         (struct definition){.table = provided[at].table, .is_provided = true}))
            return false;
    return true;
}

static enum link_table table_of(const struct object_section *section) {
    if ((section->flags & (SECTION_ALLOC | SECTION_CODE)) != SECTION_ALLOC || !section->size)
        return TABLE_NONE;
    for (enum link_table table = TABLE_PREINIT; table < TABLE_COUNT; table++) {
        size_t length = strlen(table_names[table]);
        if (strncmp(section->name, table_names[table], length) == 0 &&
            (section->name[length] == '\0' || section->name[length] == '.'))
            return table;
    }
    return TABLE_NONE;
}

/* The number in ".init_array.101". Sections without one come last. */
static uint64_t priority_of(const struct linker *linker, uint32_t index) {
    const struct link_section *part = &linker->sections.items[index];
    const char *suffix = part->section->name + strlen(table_names[part->table]);
    return *suffix ? strtoull(suffix + 1, NULL, 10) : UINT64_MAX;
}

bool link_collect_tables(struct linker *linker) {
    for (uint32_t index = 0; index < linker->sections.count; index++) {
        struct link_section *part = &linker->sections.items[index];
        if (!linker->objects.items[part->object].included || part->discarded)
            continue;
        part->table = table_of(part->section);
        if (!part->table)
            continue;
        index_list *parts = &linker->tables[part->table];
        if (!link_push(linker, parts, index))
            return false;
        size_t at = parts->count - 1;
        for (; at && priority_of(linker, parts->items[at - 1]) > priority_of(linker, index); at--)
            parts->items[at] = parts->items[at - 1];
        parts->items[at] = index;
    }
    return true;
}

static uint32_t value_of(const struct linker *linker, const struct provided *symbol,
                         const struct image *image) {
    switch (symbol->meaning) {
    case WORKER_LIMIT: return image->worker_stack_bytes + 1;
    case SUPERVISOR_LIMIT: return image->supervisor_stack_bytes + 1;
    case SUPERVISOR_BASE: return image->stack_pointer;
    case HEAP_START: return linker->heap.address;
    case HEAP_END: return linker->heap.address + linker->heap.size;
    default: break;
    }
    const index_list *parts = &linker->tables[symbol->table];
    if (!parts->count)
        return image->data_start;
    if (symbol->meaning == TABLE_START)
        return linker->sections.items[parts->items[0]].address;
    const struct link_section *last = &linker->sections.items[parts->items[parts->count - 1]];
    return last->address + last->section->size;
}

void link_settle_provided(struct linker *linker, const struct image *image) {
    for (size_t at = 0; at < COUNT_OF(provided); at++) {
        int32_t index = names_find(&linker->global_names, span_of(provided[at].name));
        struct definition *definition = &linker->definitions.items[index];
        if (definition->is_provided)
            definition->value = value_of(linker, &provided[at], image);
    }
}
