/* Makes stages that were lowered one after another run at once. A chip has one barrier, so their
 * exchanges must be merged; they are lined up so that each stage's heaviest stretch of work, or its
 * wait for the host, falls in the same superstep.
 *
 * Stages share no tile, so each tile keeps the order of its own steps, and the lifetimes of its
 * chunks stay right although the steps are renumbered. */
#include <stdlib.h>

#include "src/graph/compiler.h"

/* The steps of a stage, and how far they have been merged. */
struct strand {
    size_t next, anchor, end; /* the anchor is the first step of its heaviest stretch */
    size_t barriers_before;   /* the anchor */
};

struct merger {
    struct compiler *compiler;
    const char *name;
    struct strand *strands;
    size_t count;
    struct step *merged;
    size_t merged_count;
};

static bool is_barrier(const struct step *step) { return step->kind != STEP_COMPUTE; }

static bool check_tile(struct compiler *compiler, const struct stage *stage,
                       const struct step *step, uint32_t tile) {
    return tile - stage->tiles.first < stage->tiles.count ||
           graph_fail(compiler->graph, "invalid_tile_mapping",
                      "the stage '%s' has tiles %u to %u, but its step '%s' uses tile %u",
                      stage->name, stage->tiles.first, stage->tiles.first + stage->tiles.count - 1,
                      step->name, tile);
}

static bool check_step(struct compiler *compiler, const struct stage *stage,
                       const struct step *step) {
    bool ok = true;
    for (size_t i = 0; ok && i < step->launches.count; i++)
        ok = check_tile(compiler, stage, step, step->launches.items[i].tile);
    for (size_t i = 0; ok && i < step->transfers.count; i++)
        ok = check_tile(compiler, stage, step, tile_of(compiler, step->transfers.items[i].from)) &&
             check_tile(compiler, stage, step, tile_of(compiler, step->transfers.items[i].to));
    if (step->kind != STEP_HOST)
        return ok;
    const struct action *action = &compiler->manifest->actions.items[step->value];
    for (size_t i = 0; ok && i < action->spans.count; i++)
        ok = check_tile(compiler, stage, step,
                        chunk_at(compiler, action->spans.items[i].tile)->tile);
    return ok;
}

/* There is no cycle count before a run, so the bytes of a step's operands stand in for one. */
static struct strand find_anchor(const struct step *steps, size_t first, size_t end) {
    struct strand strand = {first, first, end, 0};
    uint64_t heaviest = 0, weight = 0;
    size_t start = first, barriers = 0;
    for (size_t at = first; at < end; at++) {
        if (steps[at].kind == STEP_HOST)
            return (struct strand){first, at, end, barriers};
        weight = is_barrier(&steps[at]) ? 0 : weight + steps[at].operand_bytes;
        if (is_barrier(&steps[at])) {
            start = at + 1;
            barriers++;
        } else if (weight > heaviest) {
            heaviest = weight;
            strand = (struct strand){first, start, end, barriers};
        }
    }
    return strand;
}

static struct step take(struct merger *merger, struct strand *strand) {
    struct step *place = &merger->compiler->steps.items[strand->next++], step = *place;
    *place = (struct step){STEP_COMPUTE, step.name, .value = 0};
    return step;
}

static const struct step *peek(const struct merger *merger, const struct strand *strand,
                               size_t end) {
    return strand->next < end ? &merger->compiler->steps.items[strand->next] : NULL;
}

static void take_compute(struct merger *merger, struct strand *strand, size_t end) {
    while (peek(merger, strand, end) && !is_barrier(peek(merger, strand, end)))
        merger->merged[merger->merged_count++] = take(merger, strand);
}

static bool join_exchange(struct merger *merger, struct step *barrier, struct step step) {
    size_t count = barrier->transfers.count + step.transfers.count;
    bool ok = ARRAY_RESERVE(barrier->transfers, count) || out_of_memory(merger->compiler);
    for (size_t i = 0; ok && i < step.transfers.count; i++)
        barrier->transfers.items[barrier->transfers.count++] = step.transfers.items[i];
    free(step.transfers.items);
    return ok;
}

/* The actions of one barrier must be neighbours, so each moves to the end of the list. */
static bool join_host(struct merger *merger, struct step *barrier, struct step step) {
    struct manifest *manifest = merger->compiler->manifest;
    struct action *moved = ARRAY_PUSH(manifest->actions);
    if (!moved)
        return out_of_memory(merger->compiler);
    *moved = manifest->actions.items[step.value];
    manifest->actions.items[step.value] = (struct action){ACTION_SYNC, .name = moved->name};
    barrier->value = barrier->value == UINT32_MAX ? (uint32_t)manifest->actions.count - 1
                                                  : barrier->value + (1U << GRAPH_ACTION_BITS);
    return true;
}

/* Makes one barrier of the strands' next steps of a kind. Before the anchors, only strands with
 * `due` barriers left take part, so that all reach their anchors together. */
static bool merge_barriers(struct merger *merger, enum step_kind kind, size_t due) {
    struct step barrier = {kind, merger->name, .value = UINT32_MAX};
    bool ok = true, any = false;
    for (struct strand *strand = merger->strands; ok && strand < merger->strands + merger->count;
         strand++) {
        const struct step *next = peek(merger, strand, strand->end);
        if (!next || next->kind != kind || strand->barriers_before != due)
            continue;
        strand->barriers_before -= due > 0;
        any = true;
        ok =
            (kind == STEP_HOST ? join_host : join_exchange)(merger, &barrier, take(merger, strand));
    }
    if (any)
        merger->merged[merger->merged_count++] = barrier;
    return ok;
}

static bool merge(struct merger *merger) {
    struct strand *end = merger->strands + merger->count;
    size_t due = 0;
    bool ok = true;
    for (struct strand *strand = merger->strands; strand < end; strand++)
        due = max_u64(due, strand->barriers_before);
    for (;; due--) {
        for (struct strand *strand = merger->strands; strand < end; strand++)
            take_compute(merger, strand, strand->anchor);
        if (!due || !(ok = merge_barriers(merger, STEP_EXCHANGE, due)))
            break;
    }
    for (bool more = true; ok && more;) {
        ok = merge_barriers(merger, STEP_HOST, 0);
        more = false;
        for (struct strand *strand = merger->strands; strand < end; strand++) {
            take_compute(merger, strand, strand->end);
            more |= strand->next < strand->end;
        }
        ok = ok && merge_barriers(merger, STEP_EXCHANGE, 0);
    }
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

bool lower_side_by_side(struct compiler *compiler, const struct node *node, const char *prefix) {
    struct merger merger = {compiler, lower_name(compiler, prefix, "stages"),
                            calloc(node->count, sizeof *merger.strands), .count = node->count};
    size_t first = compiler->steps.count;
    bool ok = (merger.strands && merger.name) || out_of_memory(compiler);
    for (size_t i = 0; ok && i < node->count; i++) {
        const struct stage *stage = &node->stages[i];
        size_t start = compiler->steps.count;
        ok = list_stage(compiler, stage) &&
             lower_body(compiler, (struct body){stage->body, stage->body->nodes.count},
                        lower_name(compiler, prefix, stage->name));
        for (size_t at = start; ok && at < compiler->steps.count; at++)
            ok = check_step(compiler, stage, &compiler->steps.items[at]);
        merger.strands[i] = find_anchor(compiler->steps.items, start, compiler->steps.count);
    }
    merger.merged = ok ? calloc(compiler->steps.count - first + 1, sizeof *merger.merged) : NULL;
    ok = ok && (merger.merged || out_of_memory(compiler)) && merge(&merger);
    for (size_t at = 0; at < merger.merged_count; at++) {
        struct step *place = &compiler->steps.items[first + at];
        free(place->launches.items);
        free(place->transfers.items);
        *place = merger.merged[at];
    }
    free(merger.merged);
    free(merger.strands);
    return ok;
}
