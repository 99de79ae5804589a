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
    uint32_t size = ipusim_type_size(to->type);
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

static bool lower_copy(struct compiler *compiler, const struct node *node, const char *name) {
    moves list = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < node->copies; i++)
        ok = list_moves(compiler, node->from[i], node->to[i], &list);
    ok = ok && route_copies(compiler, &list, name);
    free(list.items);
    return ok;
}

/* Until resolve_actions, a span's tile is its chunk and its address an offset into that. */
static bool add_span(struct compiler *compiler, struct action *action, struct extent extent) {
    int32_t size = (int32_t)ipusim_type_size(action->type);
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

static bool describe_transfer(struct compiler *compiler, const struct node *node,
                              struct action *action) {
    const struct tensor *tensor = node->tensor;
    uint32_t reader = first_used_tile(compiler), size = ipusim_type_size(tensor->type);
    struct extent extent;
    action->type = tensor->type;
    action->rank = tensor->rank;
    memcpy(action->shape, tensor->shape, tensor->rank * sizeof *tensor->shape);
    if (node->scalar) {
        if (!locate(compiler, node->scalar, 0, 1, reader, &extent))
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

static bool lower_action(struct compiler *compiler, const struct node *node, enum action_kind kind,
                         const char *name) {
    uint32_t index = (uint32_t)compiler->manifest->actions.count;
    struct action *action = ARRAY_PUSH(compiler->manifest->actions);
    if (!action || !(action->name = executable_intern(compiler->executable, node->name)))
        return out_of_memory(compiler);
    action->kind = kind;
    action->stream = node->stream ? node->stream->id : 0;
    return add_step(compiler, STEP_HOST, name, index) &&
           (!node->tensor || describe_transfer(compiler, node, action));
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
        note_read(compiler, home, ipusim_type_size(predicate->type));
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
    struct step *step = name && places && spread_predicate(compiler, predicate, name, places)
                            ? add_step(compiler, STEP_IF, NULL, ipusim_type_size(predicate->type))
                            : NULL;
    if (!step) {
        free(places);
        return out_of_memory(compiler);
    }
    step->predicates = places;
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

static bool lower_if(struct compiler *compiler, const struct node *node, const char *prefix) {
    return lower_test(compiler, node->scalar, prefix) &&
           lower_in_scope(compiler, node->body, prefix, false) &&
           (!node->other.count || (add_step(compiler, STEP_ELSE, NULL, 0) &&
                                   lower_in_scope(compiler, node->other, prefix, false))) &&
           add_step(compiler, STEP_END_IF, NULL, 0);
}

static bool lower_loop(struct compiler *compiler, const struct node *node, const char *prefix) {
    if (node->kind == NODE_REPEAT && node->count <= 1)
        return !node->count || lower_body(compiler, node->body, prefix);
    uint32_t first = latest_step(compiler) + 1;
    bool ok = node->kind == NODE_REPEAT ? add_step(compiler, STEP_REPEAT, NULL, node->count) &&
                                              lower_body(compiler, node->body, prefix) &&
                                              add_step(compiler, STEP_END_REPEAT, NULL, 0)
                                        : add_step(compiler, STEP_LOOP, NULL, 0) &&
                                              lower_body(compiler, node->other, prefix) &&
                                              lower_test(compiler, node->scalar, prefix) &&
                                              lower_in_scope(compiler, node->body, prefix, false) &&
                                              add_step(compiler, STEP_END_LOOP, NULL, 0);
    extend_lives(compiler, first, first);
    return ok;
}

static bool lower_call(struct compiler *compiler, struct body body, const char *prefix) {
    uint32_t index = 0;
    while (index < compiler->functions.count &&
           (compiler->functions.items[index].body.program != body.program ||
            compiler->functions.items[index].body.count != body.count))
        index++;
    if (index == compiler->functions.count) {
        struct function *function = ARRAY_PUSH(compiler->functions);
        if (!function)
            return out_of_memory(compiler);
        *function = (struct function){body, latest_step(compiler) + 1, 0};
        if (!add_step(compiler, STEP_FUNCTION, NULL, index) ||
            !lower_in_scope(compiler, body, prefix, true) ||
            !add_step(compiler, STEP_END_FUNCTION, NULL, index))
            return false;
        compiler->functions.items[index].last = latest_step(compiler);
    }
    if (!add_step(compiler, STEP_CALL, NULL, index))
        return false;
    struct function function = compiler->functions.items[index];
    extend_lives(compiler, function.last, function.first);
    return true;
}

static bool lower_sequence(struct compiler *compiler, const struct node *node, const char *name) {
    if (!node->count || compiler->node_name)
        return lower_body(compiler, node->body, name);
    compiler->node_name = name;
    compiler->needs_barrier = compiler->steps.count > 1; /* or else the run itself starts here */
    bool ok = lower_body(compiler, node->body, name);
    compiler->node_name = NULL;
    compiler->needs_barrier = false;
    return ok;
}

static bool lower_node(struct compiler *compiler, const struct node *node, const char *prefix) {
    const char *name = lower_name(compiler, prefix, node->set ? node->set->name : node->name);
    if (!graph_ok(compiler->graph))
        return false;
    switch (node->kind) {
    case NODE_SEQUENCE: return lower_sequence(compiler, node, name);
    case NODE_EXECUTE: return lower_compute_set(compiler, node->set, name);
    case NODE_COPY: return lower_copy(compiler, node, name);
    case NODE_COPY_IN: return lower_action(compiler, node, ACTION_COPY_IN, name);
    case NODE_COPY_OUT: return lower_action(compiler, node, ACTION_COPY_OUT, name);
    case NODE_PRINT: return lower_action(compiler, node, ACTION_PRINT, name);
    case NODE_REPEAT:
    case NODE_WHILE: return lower_loop(compiler, node, name);
    case NODE_IF: return lower_if(compiler, node, name);
    case NODE_CALL: return lower_call(compiler, node->body, name);
    case NODE_REPLICA_COPY: return lower_replica_copy(compiler, node, name);
    case NODE_SIDE_BY_SIDE: return lower_side_by_side(compiler, node, name);
    case NODE_SYNC: break;
    }
    return node->count == IPUSIM_SYNC_INTERNAL ? add_step(compiler, STEP_EXCHANGE, name, 0) != NULL
                                               : lower_action(compiler, node, ACTION_SYNC, name);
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
        struct body body = {programs[i], programs[i]->nodes.count};
        compiler->nesting = (unsigned)max_u64(compiler->nesting, programs[i]->nesting);
        if (!add_step(compiler, STEP_PROGRAM, NULL, (uint32_t)i) ||
            !lower_in_scope(compiler, body, NULL, true) || !add_step(compiler, STEP_HALT, NULL, 0))
            return false;
    }
    return true;
}
