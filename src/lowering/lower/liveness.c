/* When each chunk is needed. A variable's chunk lends its memory outside those steps only if every
 * read of it is sure to follow a write of the same bytes in the same run; otherwise it persists. */
#include <stdlib.h>

#include "src/lowering/layout.h"
#include "src/lowering/lower/step_builder.h"
#include "src/lowering/steps.h"

struct lowered_step *add_step(struct step_builder *builder, struct lowered_step step) {
    bool lacks_barrier = builder->needs_barrier && step.kind == STEP_COMPUTE;
    builder->needs_barrier = false;
    if (lacks_barrier &&
        !add_step(builder, (struct lowered_step){STEP_EXCHANGE, .name = step.name}))
        return NULL;
    struct lowered_step *added = ARRAY_PUSH(builder->lowered->steps);
    if (!added)
        return graph_fail_memory(builder->layout->graph);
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

void touch(struct layout *layout, struct lowered_programs *lowered, uint32_t id) {
    struct chunk *chunk = chunk_at(layout, id);
    chunk->last = (uint32_t)lowered->steps.count;
    if (!chunk->first)
        chunk->first = chunk->last;
}

void extend_lives(struct layout *layout, struct lowered_programs *lowered, uint32_t before,
                  uint32_t from) {
    for (size_t id = 1; id < layout->chunks.count; id++) {
        struct chunk *chunk = &layout->chunks.items[id];
        if (chunk->first < before && chunk->last >= from)
            chunk->last = (uint32_t)lowered->steps.count;
    }
}

bool open_scope(struct step_builder *builder, bool is_function) {
    size_t depth = builder->scopes.count;
    struct scope *scope = ARRAY_PUSH(builder->scopes);
    if (!scope)
        return out_of_memory(builder->layout);
    scope->id = ++builder->scopes_opened;
    scope->visible_from = is_function || !depth ? depth : scope[-1].visible_from;
    return true;
}

void close_scope(struct step_builder *builder) { builder->scopes.count--; }

static const struct scope *innermost(const struct step_builder *builder) {
    return &builder->scopes.items[builder->scopes.count - 1];
}

/* Whether it still matters which of the chunk's bytes have been written. */
static bool is_tracked(struct step_builder *builder, struct chunk *chunk) {
    if (!chunk->variable || chunk->is_persistent)
        return false;
    if (!chunk->scope)
        chunk->scope = innermost(builder)->id;
    bool visible = false;
    for (size_t i = innermost(builder)->visible_from; i < builder->scopes.count; i++)
        visible |= builder->scopes.items[i].id == chunk->scope;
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

void note_read(struct step_builder *builder, struct extent extent, uint32_t size) {
    struct chunk *chunk = chunk_at(builder->layout, extent.chunk);
    if (is_tracked(builder, chunk))
        chunk->is_persistent =
            !chunk->written || count_unmarked(chunk->written, extent, size, false);
}

bool note_write(struct step_builder *builder, struct extent extent, uint32_t size) {
    struct chunk *chunk = chunk_at(builder->layout, extent.chunk);
    /* A write in an inner scope may not happen. */
    if (!is_tracked(builder, chunk) || chunk->scope != innermost(builder)->id)
        return true;
    if ((uint64_t)extent.count * size == chunk->size) {
        chunk->bytes_written = chunk->size;
    } else {
        if (!chunk->written && !(chunk->written = calloc(chunk->size / 64 + 1, sizeof(uint64_t))))
            return out_of_memory(builder->layout);
        chunk->bytes_written += count_unmarked(chunk->written, extent, size, true);
    }
    if (chunk->bytes_written == chunk->size) {
        free(chunk->written);
        chunk->written = NULL;
    }
    return true;
}
