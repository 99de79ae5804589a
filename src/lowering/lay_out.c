/* Settles each tile's code and data together. Data lies above the code, whose rows depend on where
 * the data lies, so this goes round until no tile's code outgrows its room. The room starts as a
 * generous guess. A tile that overflows gives up its spare room, once; otherwise the room only
 * grows, and region 0 bounds it. */
#include "sim/memory.h"
#include "src/lowering/compiler.h"

static bool allocate_tiles(struct compiler *compiler) {
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++) {
        struct tile_plan *plan = &compiler->tiles[tile];
        if (plan->is_used && !allocate_tile(compiler, tile))
            return false;
        if (!plan->excess || plan->is_tight)
            continue;
        plan->is_tight = true;
        plan->code_room = code_bytes(plan);
        if (!allocate_tile(compiler, tile))
            return false;
    }
    return true;
}

static uint32_t fullest_tile(const struct compiler *compiler) {
    uint32_t fullest = 0;
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++)
        if (compiler->tiles[tile].excess > compiler->tiles[fullest].excess)
            fullest = tile;
    return fullest;
}

/* Writes the code of a graph that overflows, only to learn its size. Rows cannot reach past the end
 * of memory, so what lies there is moved down over other data. */
static void measure_code(struct compiler *compiler) {
    for (uint32_t id = 1; id < compiler->chunks.count; id++) {
        struct chunk *chunk = chunk_at(compiler, id);
        const struct tile_plan *plan = &compiler->tiles[chunk->tile];
        if (chunk->size > plan->data_limit - SIM_MEMORY_BASE)
            return;
        uint64_t highest = (plan->data_limit - chunk->size) / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT;
        chunk->address = min_u64(chunk->address, highest);
    }
    if (emit_code(compiler))
        return;
    error_clear(graph_error(compiler->graph));
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++)
        compiler->tiles[tile].code.count = 0;
}

static bool refuse_overflow(struct compiler *compiler) {
    measure_code(compiler);
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++) {
        struct tile_plan *plan = &compiler->tiles[tile];
        plan->code_room = max_u64(plan->code_room, code_bytes(plan));
    }
    return allocate_tiles(compiler) && refuse_data(compiler, fullest_tile(compiler));
}

static uint64_t code_end(const struct tile_plan *plan) {
    return plan->code_start + code_bytes(plan) + SIM_SUPERVISOR_FETCH_AHEAD;
}

static bool has_room(const struct tile_plan *plan) {
    return data_floor(plan, code_bytes(plan)) <= data_floor(plan, plan->code_room);
}

bool lay_out_tiles(struct compiler *compiler) {
    for (bool settled = false; !settled;) {
        if (!allocate_tiles(compiler))
            return false;
        if (compiler->tiles[fullest_tile(compiler)].excess)
            return refuse_overflow(compiler);
        if (!emit_code(compiler))
            return false;
        settled = true;
        uint32_t longest = 0;
        for (uint32_t tile = 0; tile < compiler->tile_count; tile++) {
            struct tile_plan *plan = &compiler->tiles[tile];
            uint64_t spare = plan->is_tight ? 0 : code_bytes(plan) / 16;
            settled &= has_room(plan);
            plan->code_room = max_u64(plan->code_room, code_bytes(plan) + spare);
            if (code_end(plan) > code_end(&compiler->tiles[longest]))
                longest = tile;
        }
        if (code_end(&compiler->tiles[longest]) > SIM_REGION1_BASE)
            return allocate_tiles(compiler) && refuse_code(compiler, longest);
    }
    return true;
}

bool temporaries_overflow(const struct compiler *compiler) {
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++) {
        const struct tile_plan *plan = &compiler->tiles[tile];
        uint64_t end = data_floor(plan, 0);
        for (size_t i = 0; plan->excess && i < plan->chunks.count; i++) {
            const struct chunk *chunk = chunk_at(compiler, plan->chunks.items[i]);
            end += chunk->is_persistent ? chunk->size : 0;
        }
        if (end > plan->data_limit)
            return false;
    }
    return compiler->tiles[fullest_tile(compiler)].excess != 0;
}
