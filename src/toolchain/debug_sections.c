#include "src/toolchain/debug_sections.h"

#include <stdlib.h>
#include <string.h>

struct debug_sections *debug_sections_create(void) {
    return debug_sections_share(calloc(1, sizeof(struct debug_sections)));
}

struct debug_sections *debug_sections_share(struct debug_sections *sections) {
    if (sections)
        sections->users++;
    return sections;
}

void debug_sections_release(struct debug_sections *sections) {
    if (!sections || --sections->users)
        return;
    for (size_t index = 0; index < sections->list.count; index++) {
        free(sections->list.items[index].name);
        buffer_free(&sections->list.items[index].contents);
    }
    free(sections->list.items);
    free(sections);
}

bool section_is_dwarf(const struct object_section *section) {
    static const char *const used[] = {".debug_info",        ".debug_abbrev",  ".debug_str",
                                       ".debug_str_offsets", ".debug_addr",    ".debug_line",
                                       ".debug_line_str",    ".debug_loc",     ".debug_loclists",
                                       ".debug_ranges",      ".debug_rnglists"};
    if (section->flags & SECTION_ALLOC || !section->contents.size)
        return false;
    for (size_t index = 0; index < COUNT_OF(used); index++)
        if (strcmp(section->name, used[index]) == 0)
            return true;
    return false;
}

bool debug_sections_add(struct debug_sections *sections, const struct object_section *section,
                        uint32_t *index, uint32_t *offset) {
    for (*index = 0; *index < sections->list.count; ++*index)
        if (strcmp(sections->list.items[*index].name, section->name) == 0)
            break;
    struct debug_section *joined =
        *index < sections->list.count ? &sections->list.items[*index] : ARRAY_PUSH(sections->list);
    if (!joined || (!joined->name && !(joined->name = strdup(section->name))))
        return false;
    *offset = (uint32_t)joined->contents.size;
    buffer_append(&joined->contents, section->contents.data, section->contents.size);
    return !joined->contents.failed;
}
