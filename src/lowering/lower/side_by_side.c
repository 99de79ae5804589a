/* Lowers a pipeline's stages one after another; interleave.c makes them run at once. */
#include "src/lowering/layout.h"
#include "src/lowering/lower/step_builder.h"
#include "src/lowering/steps.h"

static bool check_tile(struct layout *layout, const struct stage *stage,
                       const struct lowered_step *step, uint32_t tile) {
    return tile - stage->tiles.first < stage->tiles.count ||
           graph_fail(layout->graph, "invalid_tile_mapping",
                      "the stage '%s' has tiles %u to %u, but its step '%s' uses tile %u",
                      stage->name, stage->tiles.first, stage->tiles.first + stage->tiles.count - 1,
                      step->name, tile);
}

static bool check_step(struct layout *layout, ipusim_executable *executable,
                       const struct stage *stage, const struct lowered_step *step) {
    bool ok = true;
    for (size_t i = 0; ok && i < launch_count(step); i++)
        ok = check_tile(layout, stage, step, step->compute.launches.items[i].tile);
    for (size_t i = 0; ok && i < transfer_count(step); i++)
        ok = check_tile(layout, stage, step,
                        tile_of(layout, step->exchange.transfers.items[i].from)) &&
             check_tile(layout, stage, step, tile_of(layout, step->exchange.transfers.items[i].to));
    if (step->kind != STEP_HOST)
        return ok;
    const struct action *action = &executable->manifest.actions.items[step->actions];
    for (size_t i = 0; ok && i < action->spans.count; i++)
        ok = check_tile(layout, stage, step, chunk_at(layout, action->spans.items[i].tile)->tile);
    return ok;
}

static bool list_stage(struct layout *layout, ipusim_executable *executable,
                       const struct stage *stage) {
    const char *name = executable_intern(executable, stage->name);
    for (size_t i = 0; i < executable->stages.count; i++)
        if (executable->stages.items[i].name == name)
            return true;
    struct executable_stage *listed = name ? ARRAY_PUSH(executable->stages) : NULL;
    if (listed)
        *listed = (struct executable_stage){name, stage->tiles.first, stage->tiles.count};
    return listed || out_of_memory(layout);
}

/* A tick opens with a barrier of all tiles, after which they promise what they will sit out. */
bool lower_side_by_side(struct step_builder *builder, struct side_by_side_node node,
                        const char *prefix) {
    const char *name = lower_name(builder, prefix, "start");
    struct tick *tick = name ? ARRAY_PUSH(builder->lowered->ticks) : NULL;
    if (!tick || !add_step(builder, (struct lowered_step){STEP_EXCHANGE, .name = name}))
        return out_of_memory(builder->layout);
    tick->opening = builder->lowered->steps.count - 1;
    bool ok = true;
    for (size_t i = 0; ok && i < node.count; i++) {
        const struct stage *stage = &node.stages[i];
        size_t start = builder->lowered->steps.count;
        ok = list_stage(builder->layout, builder->executable, stage) &&
             lower_body(builder, body_of(stage->body), lower_name(builder, prefix, stage->name));
        for (size_t at = start; ok && at < builder->lowered->steps.count; at++) {
            builder->lowered->steps.items[at].stage = stage;
            ok = check_step(builder->layout, builder->executable, stage,
                            &builder->lowered->steps.items[at]);
        }
    }
    tick->end = builder->lowered->steps.count;
    return ok;
}
