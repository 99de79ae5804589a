/* Makes a pipeline's stages run at once. A chip has one barrier, so the tiles of a stage sit out
 * the other stages' exchanges with sans, and all these must be put in one order. In the order in
 * which they fall due, no stage holds up another; so the stages are first compiled one after
 * another, their steps are timed, and then they are interleaved.
 *
 * Stages share no tile, so each tile keeps the order of its own steps, and the lifetimes of its
 * chunks stay right although the steps are renumbered. */
#include <stdlib.h>

#include "src/lowering/interleave.h"
#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

#define NO_ACTIONS UINT32_MAX

/* The steps of a stage that have no place yet, and when the first of them falls due. */
struct strand {
    struct lowered_step *next, *end;
    uint64_t clock;
};

struct weaver {
    struct layout *layout;
    ipusim_executable *executable;
    struct strand strands[MOST_STAGES];
    size_t count;
    struct lowered_step *woven;
    size_t woven_count;
};

/* Barriers with the host or all chips cannot be sat out: every tile comes to them. */
static bool involves_all(const struct lowered_step *step) {
    return step->kind == STEP_HOST || step->crosses_chips;
}

static struct strand *due_first(struct weaver *weaver) {
    struct strand *first = NULL;
    for (struct strand *strand = weaver->strands; strand < weaver->strands + weaver->count;
         strand++)
        if (strand->next < strand->end &&
            (!first || strand->clock < first->clock ||
             (strand->clock == first->clock && strand->next->kind == STEP_HOST)))
            first = strand;
    return first;
}

/* Leaves an empty step in its place. */
static struct lowered_step take(struct strand *strand) {
    struct lowered_step step = *strand->next;
    *strand->next++ = (struct lowered_step){STEP_COMPUTE, .name = step.name};
    strand->clock += step.cycles;
    return step;
}

static bool join_exchange(struct layout *layout, struct lowered_step *barrier,
                          struct lowered_step step) {
    size_t count = barrier->exchange.transfers.count + step.exchange.transfers.count;
    bool ok = ARRAY_RESERVE(barrier->exchange.transfers, count) || out_of_memory(layout);
    for (size_t i = 0; ok && i < step.exchange.transfers.count; i++)
        barrier->exchange.transfers.items[barrier->exchange.transfers.count++] =
            step.exchange.transfers.items[i];
    free(step.exchange.transfers.items);
    return ok;
}

/* The actions of one barrier must be neighbours, so each moves to the end of the list. */
static bool join_host(struct layout *layout, ipusim_executable *executable,
                      struct lowered_step *barrier, struct lowered_step step) {
    struct manifest *manifest = &executable->manifest;
    struct action *moved = ARRAY_PUSH(manifest->actions);
    if (!moved)
        return out_of_memory(layout);
    *moved = manifest->actions.items[step.actions];
    manifest->actions.items[step.actions] = (struct action){ACTION_SYNC, .name = moved->name};
    if (barrier->actions == NO_ACTIONS)
        barrier->actions = (uint32_t)manifest->actions.count - 1;
    else
        barrier->actions += 1U << GRAPH_ACTION_BITS;
    return true;
}

/* Makes one barrier of every stage's next step, where that is of the same kind as `model`. */
static bool weave_common_barrier(struct weaver *weaver, struct lowered_step model) {
    struct strand *end = weaver->strands + weaver->count;
    struct lowered_step barrier = {model.kind, .name = model.name};
    if (model.kind == STEP_HOST)
        barrier.actions = NO_ACTIONS;
    uint64_t release = 0;
    bool ok = true;
    for (struct strand *strand = weaver->strands; strand < end; strand++)
        release = max_u64(release, strand->clock);
    for (struct strand *strand = weaver->strands; ok && strand < end; strand++) {
        strand->clock = release;
        if (strand->next == strand->end || strand->next->kind != model.kind ||
            !involves_all(strand->next))
            continue;
        if (model.kind == STEP_HOST)
            ok = join_host(weaver->layout, weaver->executable, &barrier, take(strand));
        else
            ok = join_exchange(weaver->layout, &barrier, take(strand));
    }
    weaver->woven[weaver->woven_count++] = barrier;
    return ok;
}

static bool weave(struct weaver *weaver) {
    bool ok = true;
    for (struct strand *strand; ok && (strand = due_first(weaver));) {
        if (involves_all(strand->next)) {
            ok = weave_common_barrier(weaver, *strand->next);
            continue;
        }
        struct lowered_step step = take(strand);
        step.is_for_stage_alone = step.kind == STEP_EXCHANGE;
        weaver->woven[weaver->woven_count++] = step;
    }
    return ok;
}

static bool interleave_tick(struct layout *layout, struct lowered_programs *lowered,
                            ipusim_executable *executable, struct tick tick) {
    struct lowered_step *first = lowered->steps.items + tick.opening + 1,
                        *end = lowered->steps.items + tick.end;
    struct weaver weaver = {.layout = layout,
                            .executable = executable,
                            .woven = calloc(tick.end - tick.opening, sizeof *weaver.woven)};
    for (struct lowered_step *step = first; step < end; step++) {
        if (step == first || step->stage != step[-1].stage)
            weaver.strands[weaver.count++].next = step;
        weaver.strands[weaver.count - 1].end = step + 1;
    }
    bool ok = weaver.woven ? weave(&weaver) : out_of_memory(layout);
    for (size_t at = 0; at < weaver.woven_count; at++) {
        free_step(&first[at]);
        first[at] = weaver.woven[at];
    }
    /* The host's barrier will do as the opening. */
    if (weaver.woven_count && first->kind == STEP_HOST)
        first[-1] = (struct lowered_step){STEP_COMPUTE, .name = first[-1].name};
    free(weaver.woven);
    return ok;
}

bool interleave_stages(struct layout *layout, struct lowered_programs *lowered,
                       ipusim_executable *executable) {
    bool ok = time_stages(layout, lowered, executable);
    for (size_t i = 0; ok && i < lowered->ticks.count; i++)
        ok = interleave_tick(layout, lowered, executable, lowered->ticks.items[i]);
    return ok;
}

bool sits_out(const struct lowered_step *step, uint32_t tile) {
    return step->is_for_stage_alone && tile - step->stage->tiles.first >= step->stage->tiles.count;
}

uint32_t barriers_to_sit_out(const struct layout *layout, const struct lowered_programs *lowered,
                             const struct lowered_step *after, uint32_t tile) {
    uint64_t tiles = layout->graph->target.tiles, chip = tile / tiles;
    uint32_t count = 0;
    for (const struct lowered_step *step = after + 1; lowered->ticks.count && step->name; step++) {
        if (step->kind == STEP_COMPUTE)
            continue;
        if (!sits_out(step, tile))
            break;
        struct tile_group group = step->stage->tiles;
        count += group.first / tiles <= chip && chip <= (group.first + group.count - 1) / tiles;
    }
    return count;
}
