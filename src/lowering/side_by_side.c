/* Makes a pipeline's stages run at once. A chip has one barrier, so the tiles of a stage sit out
 * the other stages' exchanges with sans, and all these must be put in one order. In the order in
 * which they fall due, no stage holds up another; so the stages are first compiled one after
 * another, their steps are timed, and then they are interleaved.
 *
 * Stages share no tile, so each tile keeps the order of its own steps, and the lifetimes of its
 * chunks stay right although the steps are renumbered. */
#include <stdlib.h>

#include "src/lowering/compiler.h"

#define NO_ACTIONS UINT32_MAX

static bool check_tile(struct compiler *compiler, const struct stage *stage,
                       const struct lowered_step *step, uint32_t tile) {
    return tile - stage->tiles.first < stage->tiles.count ||
           graph_fail(compiler->graph, "invalid_tile_mapping",
                      "the stage '%s' has tiles %u to %u, but its step '%s' uses tile %u",
                      stage->name, stage->tiles.first, stage->tiles.first + stage->tiles.count - 1,
                      step->name, tile);
}

static bool check_step(struct compiler *compiler, const struct stage *stage,
                       const struct lowered_step *step) {
    bool ok = true;
    for (size_t i = 0; ok && i < launch_count(step); i++)
        ok = check_tile(compiler, stage, step, step->compute.launches.items[i].tile);
    for (size_t i = 0; ok && i < transfer_count(step); i++)
        ok = check_tile(compiler, stage, step,
                        tile_of(compiler, step->exchange.transfers.items[i].from)) &&
             check_tile(compiler, stage, step,
                        tile_of(compiler, step->exchange.transfers.items[i].to));
    if (step->kind != STEP_HOST)
        return ok;
    const struct action *action = &compiler->manifest->actions.items[step->actions];
    for (size_t i = 0; ok && i < action->spans.count; i++)
        ok = check_tile(compiler, stage, step,
                        chunk_at(compiler, action->spans.items[i].tile)->tile);
    return ok;
}

static bool list_stage(struct compiler *compiler, const struct stage *stage) {
    ipusim_executable *executable = compiler->executable;
    const char *name = executable_intern(executable, stage->name);
    for (size_t i = 0; i < executable->stages.count; i++)
        if (executable->stages.items[i].name == name)
            return true;
    struct executable_stage *listed = name ? ARRAY_PUSH(executable->stages) : NULL;
    if (listed)
        *listed = (struct executable_stage){name, stage->tiles.first, stage->tiles.count};
    return listed || out_of_memory(compiler);
}

/* A tick opens with a barrier of all tiles, after which they promise what they will sit out. */
bool lower_side_by_side(struct compiler *compiler, struct side_by_side_node node,
                        const char *prefix) {
    const char *name = lower_name(compiler, prefix, "start");
    struct tick *tick = name ? ARRAY_PUSH(compiler->ticks) : NULL;
    if (!tick || !add_step(compiler, (struct lowered_step){STEP_EXCHANGE, .name = name}))
        return out_of_memory(compiler);
    tick->opening = compiler->steps.count - 1;
    bool ok = true;
    for (size_t i = 0; ok && i < node.count; i++) {
        const struct stage *stage = &node.stages[i];
        size_t start = compiler->steps.count;
        ok = list_stage(compiler, stage) &&
             lower_body(compiler, body_of(stage->body), lower_name(compiler, prefix, stage->name));
        for (size_t at = start; ok && at < compiler->steps.count; at++) {
            compiler->steps.items[at].stage = stage;
            ok = check_step(compiler, stage, &compiler->steps.items[at]);
        }
    }
    tick->end = compiler->steps.count;
    return ok;
}

/* The steps of a stage that have no place yet, and when the first of them falls due. */
struct strand {
    struct lowered_step *next, *end;
    uint64_t clock;
};

struct weaver {
    struct compiler *compiler;
    struct strand strands[MOST_STAGES];
    size_t count;
    struct lowered_step *woven;
    size_t woven_count;
};

/* Barriers with the host or other chips cannot be sat out: every tile comes to them. */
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

static bool join_exchange(struct compiler *compiler, struct lowered_step *barrier,
                          struct lowered_step step) {
    size_t count = barrier->exchange.transfers.count + step.exchange.transfers.count;
    bool ok = ARRAY_RESERVE(barrier->exchange.transfers, count) || out_of_memory(compiler);
    for (size_t i = 0; ok && i < step.exchange.transfers.count; i++)
        barrier->exchange.transfers.items[barrier->exchange.transfers.count++] =
            step.exchange.transfers.items[i];
    free(step.exchange.transfers.items);
    return ok;
}

/* The actions of one barrier must be neighbours, so each moves to the end of the list. */
static bool join_host(struct compiler *compiler, struct lowered_step *barrier,
                      struct lowered_step step) {
    struct manifest *manifest = compiler->manifest;
    struct action *moved = ARRAY_PUSH(manifest->actions);
    if (!moved)
        return out_of_memory(compiler);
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
            ok = join_host(weaver->compiler, &barrier, take(strand));
        else
            ok = join_exchange(weaver->compiler, &barrier, take(strand));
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

static bool interleave_tick(struct compiler *compiler, struct tick tick) {
    struct lowered_step *first = compiler->steps.items + tick.opening + 1,
                        *end = compiler->steps.items + tick.end;
    struct weaver weaver = {compiler,
                            .woven = calloc(tick.end - tick.opening, sizeof *weaver.woven)};
    for (struct lowered_step *step = first; step < end; step++) {
        if (step == first || step->stage != step[-1].stage)
            weaver.strands[weaver.count++].next = step;
        weaver.strands[weaver.count - 1].end = step + 1;
    }
    bool ok = weaver.woven ? weave(&weaver) : out_of_memory(compiler);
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

bool interleave_stages(struct compiler *compiler) {
    bool ok = time_stages(compiler);
    for (size_t i = 0; ok && i < compiler->ticks.count; i++)
        ok = interleave_tick(compiler, compiler->ticks.items[i]);
    return ok;
}

bool sits_out(const struct lowered_step *step, uint32_t tile) {
    return step->is_for_stage_alone && tile - step->stage->tiles.first >= step->stage->tiles.count;
}

uint32_t barriers_to_sit_out(const struct compiler *compiler, const struct lowered_step *after,
                             uint32_t tile) {
    uint64_t tiles = compiler->graph->target.tiles, chip = tile / tiles;
    uint32_t count = 0;
    for (const struct lowered_step *step = after + 1; compiler->ticks.count && step->name; step++) {
        if (step->kind == STEP_COMPUTE)
            continue;
        if (!sits_out(step, tile))
            break;
        struct tile_group group = step->stage->tiles;
        count += group.first / tiles <= chip && chip <= (group.first + group.count - 1) / tiles;
    }
    return count;
}
