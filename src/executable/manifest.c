#include "src/executable/manifest.h"

#include <stdlib.h>

void manifest_free(struct manifest *manifest) {
    for (size_t i = 0; i < manifest->actions.count; i++)
        free(manifest->actions.items[i].spans.items);
    free(manifest->actions.items);
    free(manifest->streams.items);
    free(manifest->default_programs.items);
    free(manifest->tile_bytes.items);
    free(manifest->windows.items);
}

bool manifest_add_default_program(struct manifest *manifest, uint32_t program) {
    uint32_t *added = ARRAY_PUSH(manifest->default_programs);
    if (added)
        *added = program;
    return added != NULL;
}

uint64_t action_elements(const struct action *action) {
    uint64_t elements = 0;
    for (size_t i = 0; i < action->spans.count; i++)
        elements += action->spans.items[i].count;
    return elements;
}
