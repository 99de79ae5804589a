/* When each chunk is needed. A variable's chunk lends its memory outside those steps only if every
 * read of it is sure to follow a write of the same bytes in the same run; otherwise it persists. */
#include <stdlib.h>

#include "src/lowering/compiler.h"

struct lowered_step *add_step(struct compiler *compiler, struct lowered_step step) {
    bool lacks_barrier = compiler->needs_barrier && step.kind == STEP_COMPUTE;
    compiler->needs_barrier = false;
    if (lacks_barrier &&
        !add_step(compiler, (struct lowered_step){STEP_EXCHANGE, .name = step.name}))
        return NULL;
    struct lowered_step *added = ARRAY_PUSH(compiler->steps);
    if (!added)
        return graph_fail_memory(compiler->graph);
    *added = step;
    return added;
}

void free_step(struct lowered_step *step) {
    if (step->kind == STEP_COMPUTE)
        free(step->compute.launches.items);
    else if (step->kind == STEP_EXCHANGE)
        free(step->exchange.transfers.items);
    else if (step->kind == STEP_IF)
        free(step->test.predicates);
}

void touch(struct compiler *compiler, uint32_t id) {
    struct chunk *chunk = chunk_at(compiler, id);
    chunk->last = (uint32_t)compiler->steps.count;
    if (!chunk->first)
        chunk->first = chunk->last;
}

void extend_lives(struct compiler *compiler, uint32_t before, uint32_t from) {
    for (size_t id = 1; id < compiler->chunks.count; id++) {
        struct chunk *chunk = &compiler->chunks.items[id];
        if (chunk->first < before && chunk->last >= from)
            chunk->last = (uint32_t)compiler->steps.count;
    }
}

bool open_scope(struct compiler *compiler, bool is_function) {
    size_t depth = compiler->scopes.count;
    struct scope *scope = ARRAY_PUSH(compiler->scopes);
    if (!scope)
        return out_of_memory(compiler);
    scope->id = ++compiler->scopes_opened;
    scope->visible_from = is_function || !depth ? depth : scope[-1].visible_from;
    return true;
}

void close_scope(struct compiler *compiler) { compiler->scopes.count--; }

static const struct scope *innermost(const struct compiler *compiler) {
    return &compiler->scopes.items[compiler->scopes.count - 1];
}

/* Whether it still matters which of the chunk's bytes have been written. */
static bool is_tracked(struct compiler *compiler, struct chunk *chunk) {
    if (!chunk->variable || chunk->is_persistent)
        return false;
    if (!chunk->scope)
        chunk->scope = innermost(compiler)->id;
    bool visible = false;
    for (size_t i = innermost(compiler)->visible_from; i < compiler->scopes.count; i++)
        visible |= compiler->scopes.items[i].id == chunk->scope;
    chunk->is_persistent = !visible || chunk->variable->data;
    return !chunk->is_persistent && !chunk->variable->is_scratch &&
           chunk->bytes_written < chunk->size;
}

/* Counts the extent's bytes that are not marked, and marks them if asked to. */
static uint64_t count_unmarked(uint64_t *bitmap, struct extent extent, uint32_t size, bool mark) {
    if (extent.stride == (int32_t)size) {
        size *= extent.count;
        extent.count = 1;
    }
    uint64_t unmarked = 0;
    for (uint32_t i = 0; i < extent.count; i++, extent.offset += (uint32_t)extent.stride) {
        for (uint32_t at = extent.offset, end = at + size; at < end;) {
            uint32_t bits = (uint32_t)min_u64(end - at, 64 - at % 64);
            uint64_t fresh = UINT64_MAX >> (64 - bits) << at % 64 & ~bitmap[at / 64];
            unmarked += (uint64_t)__builtin_popcountll(fresh);
            bitmap[at / 64] |= mark ? fresh : 0;
            at += bits;
        }
    }
    return unmarked;
}

void note_read(struct compiler *compiler, struct extent extent, uint32_t size) {
    struct chunk *chunk = chunk_at(compiler, extent.chunk);
    if (is_tracked(compiler, chunk))
        chunk->is_persistent =
            !chunk->written || count_unmarked(chunk->written, extent, size, false);
}

bool note_write(struct compiler *compiler, struct extent extent, uint32_t size) {
    struct chunk *chunk = chunk_at(compiler, extent.chunk);
    /* A write in an inner scope may not happen. */
    if (!is_tracked(compiler, chunk) || chunk->scope != innermost(compiler)->id)
        return true;
    if ((uint64_t)extent.count * size == chunk->size) {
        chunk->bytes_written = chunk->size;
    } else {
        if (!chunk->written && !(chunk->written = calloc(chunk->size / 64 + 1, sizeof(uint64_t))))
            return out_of_memory(compiler);
        chunk->bytes_written += count_unmarked(chunk->written, extent, size, true);
    }
    if (chunk->bytes_written == chunk->size) {
        free(chunk->written);
        chunk->written = NULL;
    }
    return true;
}
