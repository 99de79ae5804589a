#include "sim/fast/x86/translations.h"

#include <stdlib.h>

#include "sim/platform.h"

enum {
    CODE_BYTES = 64 << 20,
    LARGEST_UNIT_BYTES = 1 << 20,
    PAGE_BYTES = 4096,
    /* Tiles whose code differs at one address are looked up one by one; past this, start again. */
    MOST_VARIANTS = 64
};

bool translations_init(struct translations *translations, const struct sim_target *target,
                       enum sim_host_isa host_isa) {
    struct emitter *emitter = &translations->emitter;
    emitter->target = target;
    emitter->host_isa = host_isa;
    emitter->code = (struct x86_code){platform_map(CODE_BYTES), 0, PAGE_BYTES};
    if (!emitter->code.bytes)
        return false;
    emit_thunks(emitter);
    translations->thunks_end = emitter->code.size;
    return platform_make_executable(emitter->code.bytes, PAGE_BYTES, true);
}

static struct entry **entries_at(struct translations *translations, uint32_t pc) {
    return &translations->entries[(pc - SIM_MEMORY_BASE) / 4];
}

static void free_unit(struct unit *unit) {
    for (size_t index = 0; index < unit->loops.count; index++)
        free(unit->loops.items[index]);
    free(unit->loops.items);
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
    translations->emitter.code.size = translations->thunks_end;
}

void translations_free(struct translations *translations) {
    translations_forget(translations);
    free(translations->emitter.detours.items);
    platform_unmap(translations->emitter.code.bytes, CODE_BYTES);
}

static bool add_unit(struct translations *translations, const struct frame *frame,
                     struct sim_stepper *stepper) {
    struct x86_code *code = &translations->emitter.code;
    if (code->size + LARGEST_UNIT_BYTES > CODE_BYTES)
        translations_forget(translations);
    size_t start = code->size;
    size_t first_page = start / PAGE_BYTES * PAGE_BYTES;
    code->capacity = first_page + LARGEST_UNIT_BYTES;
    struct unit *unit = calloc(1, sizeof *unit);
    if (!unit)
        return false;
    bool is_made =
        platform_make_executable(code->bytes + first_page, LARGEST_UNIT_BYTES, false) &&
        translate_unit(&translations->emitter, frame->tile, stepper, frame->worker, unit) &&
        code->size <= code->capacity;
    code->size = is_made ? code->size : start;
    translations->is_broken = !platform_make_executable(
        code->bytes + first_page, round_up(code->size, PAGE_BYTES) - first_page, true);
    if (!is_made || translations->is_broken) {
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

const struct entry *translations_find(struct translations *translations, const struct frame *frame,
                                      struct sim_stepper *stepper, bool may_translate) {
    const struct sim_worker *worker = frame->worker;
    if (translations->is_broken || (worker->repeat_count && worker->pc != worker->repeat_first))
        return NULL;
    uint32_t repeat_end = worker->repeat_count ? worker->repeat_end : 0;
    size_t variants = 0;
    for (const struct entry *entry = *entries_at(translations, worker->pc); entry;
         entry = entry->next, variants++)
        if (entry->repeat_end == repeat_end && matches(translations, frame->tile, entry->unit))
            return entry;
    if (!may_translate || !can_translate(frame->tile, stepper, worker))
        return NULL;
    if (variants >= MOST_VARIANTS)
        translations_forget(translations);
    return add_unit(translations, frame, stepper)
               ? translations_find(translations, frame, stepper, false)
               : NULL;
}
