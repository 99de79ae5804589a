/* Lowers control programs to a flat list of steps. */
#include <stdlib.h>

#include "src/lowering/compiler.h"

static uint32_t latest_step(const struct compiler *compiler) {
    return (uint32_t)compiler->steps.count;
}

const char *lower_name(struct compiler *compiler, const char *prefix, const char *name) {
    if (!name)
        return prefix;
    struct buffer text = {0};
    const char *separator = compiler->node_name && prefix != compiler->node_name ? ":" : "/";
    buffer_printf(&text, "%s%s%s", prefix ? prefix : "", prefix ? separator : "", name);
    const char *joined = text.failed ? NULL : executable_intern(compiler->executable, text.data);
    buffer_free(&text);
    return joined ? joined : graph_fail_memory(compiler->graph);
}

static bool list_moves(struct compiler *compiler, const struct tensor *from,
                       const struct tensor *to, moves *list) {
    uint32_t size = type_size(to->type);
    struct extent source, target = {0};
    for (uint64_t done = 0; done < to->elements; done += source.count) {
        if (!target.count && !locate(compiler, to, done, to->elements - done, 0, &target))
            return false;
        uint32_t tile = chunk_at(compiler, target.chunk)->tile;
        if (!locate(compiler, from, done, target.count, tile, &source) ||
            !add_move(compiler, list,
                      (struct move){{source.chunk, source.offset},
                                    {target.chunk, target.offset},
                                    source.stride,
                                    target.stride,
                                    source.count,
                                    size,
                                    0}))
            return false;
        target.offset += source.count * (uint32_t)target.stride;
        target.count -= source.count;
    }
    return true;
}

static bool lower_copy(struct compiler *compiler, struct copy_node copy, const char *name) {
    moves list = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < copy.count; i++)
        ok = list_moves(compiler, copy.from[i], copy.to[i], &list);
    ok = ok && route_copies(compiler, &list, name);
    free(list.items);
    return ok;
}

/* Until resolve_actions, a span's tile is its chunk and its address an offset into that. */
static bool add_span(struct compiler *compiler, struct action *action, struct extent extent) {
    int32_t size = (int32_t)type_size(action->type);
    struct host_span *last =
        action->spans.count ? &action->spans.items[action->spans.count - 1] : NULL;
    if (last && last->tile == extent.chunk && last->stride == size && extent.stride == size &&
        last->address + last->count * (uint32_t)size == extent.offset) {
        last->count += extent.count;
        return true;
    }
    last = ARRAY_PUSH(action->spans);
    if (!last)
        return out_of_memory(compiler);
    *last = (struct host_span){extent.chunk, extent.offset, extent.count, extent.stride};
    return true;
}

static bool describe_transfer(struct compiler *compiler, struct stream_node host,
                              struct action *action) {
    const struct tensor *tensor = host.tensor;
    uint32_t reader = first_used_tile(compiler), size = type_size(tensor->type);
    struct extent extent;
    action->type = tensor->type;
    action->shape = shape_from(tensor->rank, tensor->shape);
    if (host.index) {
        if (!locate(compiler, host.index, 0, 1, reader, &extent))
            return false;
        touch(compiler, extent.chunk);
        note_read(compiler, extent, sizeof(uint32_t));
        action->index = (struct host_span){extent.chunk, extent.offset, 1, extent.stride};
    }
    for (uint64_t done = 0; done < tensor->elements; done += extent.count) {
        if (!locate(compiler, tensor, done, tensor->elements - done, reader, &extent) ||
            !add_span(compiler, action, extent))
            return false;
        touch(compiler, extent.chunk);
        if (action->kind != ACTION_COPY_IN)
            note_read(compiler, extent, size);
        else if (!note_write(compiler, extent, size))
            return false;
    }
    return true;
}

/* A print has no stream in `host`, and a sync no tensor either. */
static bool lower_action(struct compiler *compiler, enum action_kind kind, const char *title,
                         struct stream_node host, const char *name) {
    uint32_t index = (uint32_t)compiler->manifest->actions.count;
    struct action *action = ARRAY_PUSH(compiler->manifest->actions);
    if (!action || !(action->name = executable_intern(compiler->executable, title)))
        return out_of_memory(compiler);
    action->kind = kind;
    action->stream = host.stream ? host.stream->id : 0;
    if (!add_step(compiler, (struct lowered_step){STEP_HOST, name, .actions = index}))
        return false;
    return !host.tensor || describe_transfer(compiler, host, action);
}

static void resolve_span(const struct compiler *compiler, struct host_span *span) {
    struct location location = {span->tile, span->address};
    span->tile = tile_of(compiler, location);
    span->address = address_of(compiler, location);
}

void resolve_actions(struct compiler *compiler) {
    for (size_t i = 0; i < compiler->manifest->actions.count; i++) {
        struct action *action = &compiler->manifest->actions.items[i];
        resolve_span(compiler, &action->index);
        for (size_t k = 0; k < action->spans.count; k++)
            resolve_span(compiler, &action->spans.items[k]);
    }
}

/* Sends the word that holds the predicate to every tile that lacks it. */
static bool spread_predicate(struct compiler *compiler, const struct tensor *predicate,
                             const char *name, struct location *places) {
    moves list = {0};
    bool ok = true;
    for (uint32_t tile = 0; ok && tile < compiler->tile_count; tile++) {
        struct extent home;
        if (!compiler->tiles[tile].is_used ||
            !(ok = locate(compiler, predicate, 0, 1, tile, &home)))
            continue;
        note_read(compiler, home, type_size(predicate->type));
        places[tile] = (struct location){home.chunk, home.offset};
        if (tile_of(compiler, places[tile]) == tile)
            continue;
        places[tile] = (struct location){add_chunk(compiler, tile, 4, name), home.offset % 4};
        struct move move = {
            {home.chunk, home.offset & ~3U}, {places[tile].chunk, 0}, 4, 4, 1, 4, 0};
        ok = places[tile].chunk && add_move(compiler, &list, move);
    }
    ok = ok && route(compiler, &list, name);
    free(list.items);
    return ok;
}

static bool lower_test(struct compiler *compiler, const struct tensor *predicate,
                       const char *prefix) {
    const char *name = lower_name(compiler, prefix, "branch");
    struct location *places = calloc(compiler->tile_count, sizeof *places);
    struct lowered_step step = {STEP_IF, .test = {places, type_size(predicate->type)}};
    if (!name || !places || !spread_predicate(compiler, predicate, name, places) ||
        !add_step(compiler, step)) {
        free(places);
        return out_of_memory(compiler);
    }
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++)
        if (places[tile].chunk)
            touch(compiler, places[tile].chunk);
    return true;
}

static bool lower_in_scope(struct compiler *compiler, struct body body, const char *prefix,
                           bool is_function) {
    if (!open_scope(compiler, is_function) || !lower_body(compiler, body, prefix))
        return false;
    close_scope(compiler);
    return true;
}

static bool add_marker(struct compiler *compiler, enum step_kind kind) {
    return add_step(compiler, (struct lowered_step){.kind = kind}) != NULL;
}

static bool lower_if(struct compiler *compiler, struct if_node branch, const char *prefix) {
    if (!lower_test(compiler, branch.predicate, prefix) ||
        !lower_in_scope(compiler, branch.then_body, prefix, false))
        return false;
    if (branch.else_body.count) {
        if (!add_marker(compiler, STEP_ELSE) ||
            !lower_in_scope(compiler, branch.else_body, prefix, false))
            return false;
    }
    return add_marker(compiler, STEP_END_IF);
}

/* What was live before a loop and is used within it must last through every turn. */
static bool close_loop(struct compiler *compiler, enum step_kind end, uint32_t first_step) {
    if (!add_marker(compiler, end))
        return false;
    extend_lives(compiler, first_step, first_step);
    return true;
}

static bool lower_repeat(struct compiler *compiler, struct repeat_node repeat, const char *prefix) {
    if (repeat.times == 0)
        return true;
    if (repeat.times == 1)
        return lower_body(compiler, repeat.body, prefix);
    if (!add_step(compiler, (struct lowered_step){STEP_REPEAT, .times = repeat.times}))
        return false;
    uint32_t first = latest_step(compiler);
    return lower_body(compiler, repeat.body, prefix) &&
           close_loop(compiler, STEP_END_REPEAT, first);
}

static bool lower_while(struct compiler *compiler, struct while_node loop, const char *prefix) {
    if (!add_marker(compiler, STEP_LOOP))
        return false;
    uint32_t first = latest_step(compiler);
    if (!lower_body(compiler, loop.condition, prefix) ||
        !lower_test(compiler, loop.predicate, prefix))
        return false;
    return lower_in_scope(compiler, loop.body, prefix, false) &&
           close_loop(compiler, STEP_END_LOOP, first);
}

static bool define_subroutine(struct compiler *compiler, struct body body, const char *prefix) {
    uint32_t index = (uint32_t)compiler->functions.count;
    struct function *added = ARRAY_PUSH(compiler->functions);
    if (!added)
        return out_of_memory(compiler);
    *added = (struct function){body, latest_step(compiler) + 1, 0};
    if (!add_step(compiler, (struct lowered_step){STEP_SUBROUTINE, .subroutine = index}) ||
        !lower_in_scope(compiler, body, prefix, true) || !add_marker(compiler, STEP_END_SUBROUTINE))
        return false;
    compiler->functions.items[index].last = latest_step(compiler);
    return true;
}

static bool lower_subroutine(struct compiler *compiler, struct body body, const char *prefix) {
    uint32_t index = 0;
    while (index < compiler->functions.count &&
           (compiler->functions.items[index].body.program != body.program ||
            compiler->functions.items[index].body.count != body.count))
        index++;
    if (index == compiler->functions.count && !define_subroutine(compiler, body, prefix))
        return false;
    if (!add_step(compiler, (struct lowered_step){STEP_RUN_SUBROUTINE, .subroutine = index}))
        return false;
    struct function defined = compiler->functions.items[index];
    extend_lives(compiler, defined.last, defined.first);
    return true;
}

static bool lower_sequence(struct compiler *compiler, struct sequence_node sequence,
                           const char *name) {
    if (!sequence.is_model_node || compiler->node_name)
        return lower_body(compiler, sequence.body, name);
    compiler->node_name = name;
    compiler->needs_barrier = compiler->steps.count > 1; /* or else the run itself starts here */
    bool ok = lower_body(compiler, sequence.body, name);
    compiler->node_name = NULL;
    compiler->needs_barrier = false;
    return ok;
}

static bool lower_sync(struct compiler *compiler, const struct node *node, const char *name) {
    if (node->sync == IPUSIM_SYNC_INTERNAL)
        return add_step(compiler, (struct lowered_step){STEP_EXCHANGE, .name = name}) != NULL;
    return lower_action(compiler, ACTION_SYNC, node->name, (struct stream_node){0}, name);
}

static bool lower_node(struct compiler *compiler, const struct node *node, const char *prefix) {
    const char *name = lower_name(compiler, prefix, node_label(node));
    if (!graph_ok(compiler->graph))
        return false;
    switch (node->kind) {
    case NODE_SEQUENCE: return lower_sequence(compiler, node->sequence, name);
    case NODE_EXECUTE: return lower_compute_set(compiler, node->executed, name);
    case NODE_COPY: return lower_copy(compiler, node->copy, name);
    case NODE_COPY_IN: return lower_action(compiler, ACTION_COPY_IN, node->name, node->host, name);
    case NODE_COPY_OUT:
        return lower_action(compiler, ACTION_COPY_OUT, node->name, node->host, name);
    case NODE_PRINT:
        return lower_action(compiler, ACTION_PRINT, node->name,
                            (struct stream_node){.tensor = node->printed}, name);
    case NODE_REPEAT: return lower_repeat(compiler, node->repeat, name);
    case NODE_WHILE: return lower_while(compiler, node->loop, name);
    case NODE_IF: return lower_if(compiler, node->branch, name);
    case NODE_SUBROUTINE: return lower_subroutine(compiler, node->subroutine, name);
    case NODE_REPLICA_COPY: return lower_replica_copy(compiler, node->replica_copy, name);
    case NODE_SIDE_BY_SIDE: return lower_side_by_side(compiler, node->side_by_side, name);
    case NODE_SYNC: return lower_sync(compiler, node, name);
    }
    return false;
}

bool lower_body(struct compiler *compiler, struct body body, const char *prefix) {
    for (size_t i = 0; i < body.count; i++)
        if (!lower_node(compiler, &body.program->nodes.items[i], prefix))
            return false;
    return true;
}

/* The host may reach these at any time between runs. */
static bool keep_exposed(struct compiler *compiler, const struct tensor *tensor) {
    uint32_t reader = first_used_tile(compiler);
    struct extent extent;
    for (uint64_t done = 0; done < tensor->elements; done += extent.count) {
        if (!locate(compiler, tensor, done, tensor->elements - done, reader, &extent))
            return false;
        chunk_at(compiler, extent.chunk)->is_persistent = true;
    }
    return true;
}

bool lower_programs(struct compiler *compiler, const struct program *const *programs,
                    size_t count) {
    for (size_t i = 0; i < compiler->graph->exposures.count; i++)
        if (!keep_exposed(compiler, compiler->graph->exposures.items[i].tensor))
            return false;
    for (size_t i = 0; i < count; i++) {

        compiler->nesting = (unsigned)max_u64(compiler->nesting, programs[i]->nesting);
        if (!add_step(compiler, (struct lowered_step){STEP_PROGRAM, .program = (uint32_t)i}) ||
            !lower_in_scope(compiler, body_of(programs[i]), NULL, true) ||
            !add_marker(compiler, STEP_HALT))
            return false;
    }
    return true;
}
