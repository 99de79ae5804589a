#include "sim/fast/translations.h"

#include <stdlib.h>
#include <string.h>

/* Tiles whose code differs at one address are looked up one by one; past this, start again. */
enum { MOST_VARIANTS = 64 };

static struct entry **entries_at(struct translations *translations, uint32_t pc) {
    return &translations->entries[(pc - SIM_MEMORY_BASE) / 4];
}

static void free_unit(struct unit *unit) {
    for (size_t index = 0; index < unit->allocations.count; index++)
        free(unit->allocations.items[index]);
    free(unit->allocations.items);
    free(unit->entries.items);
    free(unit->words);
    free(unit);
}

void translations_forget(struct translations *translations) {
    while (translations->units) {
        struct unit *unit = translations->units;
        translations->units = unit->next;
        for (size_t index = 0; index < unit->entries.count; index++)
            *entries_at(translations, unit->entries.items[index].pc) = NULL;
        free_unit(unit);
    }
    translations->back_end->forget(translations->frame);
}

static bool add_unit(struct translations *translations, struct sim_stepper *stepper) {
    struct frame *frame = translations->frame;
    if (translations->back_end->is_full(frame))
        translations_forget(translations);
    struct unit *unit = calloc(1, sizeof *unit);
    if (!unit)
        return false;
    enum translation_result result = translations->back_end->translate(frame, stepper, unit);
    translations->is_broken = result == TRANSLATION_BROKE;
    if (result != TRANSLATION_MADE) {
        free_unit(unit);
        return false;
    }
    unit->next = translations->units;
    translations->units = unit;
    for (struct entry *entry = unit->entries.items;
         entry < unit->entries.items + unit->entries.count; entry++) {
        entry->next = *entries_at(translations, entry->pc);
        *entries_at(translations, entry->pc) = entry;
    }
    frame->statistics->counts[SIM_PATH_TRANSLATED]++;
    return true;
}

static bool matches(const struct translations *translations, const struct sim_tile *tile,
                    struct unit *unit) {
    if (unit->matched_in != translations->window &&
        memcmp(unit->words, sim_at(tile, unit->first), unit->end - unit->first) != 0)
        return false;
    unit->matched_in = translations->window;
    return true;
}

const struct entry *translations_find(struct translations *translations,
                                      struct sim_stepper *stepper, bool may_translate) {
    const struct frame *frame = translations->frame;
    const struct sim_worker *worker = frame->worker;
    if (translations->is_broken || (worker->repeat_count && worker->pc != worker->repeat_first))
        return NULL;
    uint32_t repeat_end = worker->repeat_count ? worker->repeat_end : 0;
    size_t variants = 0;
    for (const struct entry *entry = *entries_at(translations, worker->pc); entry;
         entry = entry->next, variants++)
        if (entry->repeat_end == repeat_end && matches(translations, frame->tile, entry->unit))
            return entry;
    if (!may_translate || !translations->back_end->can_translate(frame->tile, stepper, worker))
        return NULL;
    if (variants >= MOST_VARIANTS)
        translations_forget(translations);
    return add_unit(translations, stepper) ? translations_find(translations, stepper, false) : NULL;
}
