#include "src/toolchain/gp/codelets.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/suggest.h"

void codelet_classes_free(struct codelet_classes *classes) {
    for (size_t i = 0; i < classes->count; i++) {
        struct codelet_class *vertex = &classes->items[i];
        for (size_t j = 0; j < vertex->fields.count; j++) {
            free(vertex->fields.items[j].name);
            free(vertex->fields.items[j].type_name);
        }
        free(vertex->fields.items);
        free(vertex->name);
        free(vertex->entry);
        free(vertex->problem);
    }
    free(classes->items);
    *classes = (struct codelet_classes){0};
}

const struct codelet_class *codelet_find_class(const struct codelet_classes *classes,
                                               const char *name) {
    for (size_t i = 0; i < classes->count; i++)
        if (!strcmp(classes->items[i].name, name) || !strcmp(classes->items[i].entry, name))
            return &classes->items[i];
    return NULL;
}

const struct codelet_field *codelet_find_field(const struct codelet_class *vertex, const char *name,
                                               struct error *error) {
    if (vertex->problem) {
        error_set(error, IPUSIM_INVALID_INPUT, "vertex %s: %s", vertex->name, vertex->problem);
        return NULL;
    }
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < vertex->fields.count; i++) {
        if (!strcmp(vertex->fields.items[i].name, name))
            return &vertex->fields.items[i];
        suggestion_offer(&suggestion, vertex->fields.items[i].name);
    }
    error_set(error, IPUSIM_INVALID_INPUT, "vertex %s has no field '%s'%s", vertex->name, name,
              suggestion_hint(&suggestion));
    return NULL;
}

uint32_t field_layout_size(enum field_layout layout) {
    return layout == FIELD_SPAN ? 8 : layout == FIELD_SCALED_128 ? 2 : 4;
}

uint32_t codelet_field_size(const struct codelet_field *field) {
    if (field->access == FIELD_VALUE && field->depth == 0)
        return type_size(field->dtype);
    return field_layout_size(field->layout);
}
