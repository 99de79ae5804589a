/* Lowers a compute set: gives every edge a contiguous place on its vertex's tile, gathering and
 * scattering where the tensor has none, and writes the vertex state. */
#include <stdlib.h>

#include "src/lowering/writers.h"

enum { SHARED_GATHERS = 64 /* how far back a tile looks for an operand that it already has */ };

struct operand {
    const struct edge *edge;
    const struct tensor *tensor;
    uint64_t begin, count;
    struct location place;
    bool is_gathered;
};

struct lowering {
    struct compiler *compiler;
    const char *name;
    moves gathers, scatters;
    ARRAY(struct operand) operands; /* of all vertices so far, tile by tile */
    size_t tile_start, vertex_start;
    uint32_t tile;
    ARRAY(struct launch) launches;
    const struct vertex *vertex; /* the one at hand, and its connection */
    const struct connection *connection;
    ARRAY(struct vertex_write) writes;
};

bool add_state(struct compiler *compiler, uint32_t tile, size_t size, uint32_t *offset) {
    struct tile_plan *plan = &compiler->tiles[tile];
    if (!plan->state_chunk && !(plan->state_chunk = add_chunk(compiler, tile, 0, "vertex state")))
        return false;
    *offset = (uint32_t)round_up(plan->state.size, CHUNK_ALIGNMENT);
    buffer_extend(&plan->state, *offset - plan->state.size + max_u64(size, 1));
    return !plan->state.failed || out_of_memory(compiler);
}

bool add_fixup(struct compiler *compiler, uint32_t tile, struct fixup fixup) {
    struct fixup *slot = ARRAY_PUSH(compiler->tiles[tile].fixups);
    if (!slot)
        return out_of_memory(compiler);
    *slot = fixup;
    return true;
}

static uint32_t element_bytes(const struct operand *operand) {
    return type_size(operand->tensor->type);
}

/* Whether an operand of this vertex that must be apart from this one lies in the chunk. */
static bool has_rival_in(const struct lowering *lowering, const struct edge *edge, uint32_t chunk) {
    for (size_t i = lowering->vertex_start; edge->apart && i < lowering->operands.count; i++)
        if (lowering->operands.items[i].edge->apart & edge->apart &&
            lowering->operands.items[i].place.chunk == chunk)
            return true;
    return false;
}

static bool suits(const struct lowering *lowering, const struct operand *operand,
                  struct location place) {
    const struct edge *edge = operand->edge;
    const struct chunk *chunk = chunk_at(lowering->compiler, place.chunk);
    uint64_t end = place.offset + operand->count * element_bytes(operand);
    bool spills = edge->direction & EDGE_OUT && edge->granule && end != chunk->size &&
                  (end % edge->granule || (end - place.offset) % edge->granule);
    return chunk->tile == lowering->tile && place.offset % max_u64(edge->alignment, 1) == 0 &&
           !spills && !has_rival_in(lowering, edge, place.chunk);
}

/* Sets the operand's place if the tensor itself will do. */
static bool find_in_place(struct lowering *lowering, struct operand *operand) {
    uint32_t size = element_bytes(operand);
    struct location start = {0};
    struct extent extent;
    for (uint64_t done = 0; done < operand->count; done += extent.count) {
        if (!locate(lowering->compiler, operand->tensor, operand->begin + done,
                    operand->count - done, lowering->tile, &extent))
            return false;
        if (!done)
            start = (struct location){extent.chunk, extent.offset};
        if (extent.chunk != start.chunk || extent.offset != start.offset + done * size ||
            extent.stride != (int32_t)size)
            return true;
    }
    if (start.chunk && suits(lowering, operand, start))
        operand->place = start;
    return true;
}

static void find_gathered(const struct lowering *lowering, struct operand *operand) {
    size_t count = lowering->operands.count;
    for (size_t i = count; i-- > lowering->tile_start && count - i <= SHARED_GATHERS;) {
        const struct operand *other = &lowering->operands.items[i];
        if (other->is_gathered && other->edge->direction == EDGE_IN &&
            other->begin == operand->begin && other->count == operand->count &&
            digest_equal(other->tensor->view->digest, operand->tensor->view->digest) &&
            suits(lowering, operand, other->place)) {
            operand->place = other->place;
            operand->is_gathered = true;
            return;
        }
    }
}

/* Notes an output's extent, which starts `done` elements into it. */
static bool add_write(struct lowering *lowering, const struct operand *operand, uint64_t done,
                      struct extent extent) {
    if (!(operand->edge->direction & EDGE_OUT))
        return true;
    struct vertex_write *write = ARRAY_PUSH(lowering->writes);
    if (!write)
        return out_of_memory(lowering->compiler);
    *write = (struct vertex_write){lowering->vertex, lowering->connection, operand->begin + done,
                                   extent, operand->is_gathered};
    return true;
}

static struct extent extent_of(const struct operand *operand) {
    return (struct extent){operand->place.chunk, operand->place.offset, (uint32_t)operand->count,
                           (int32_t)element_bytes(operand)};
}

static bool gather(struct lowering *lowering, struct operand *operand) {
    struct compiler *compiler = lowering->compiler;
    uint32_t size = element_bytes(operand);
    struct location at = {
        add_chunk(compiler, lowering->tile, operand->count * size, lowering->name), 0};
    operand->place = at;
    operand->is_gathered = true;
    /* What is too large is reported when memory is allocated. */
    if (!at.chunk || operand->count * size > compiler->graph->target.memory_bytes)
        return at.chunk != NO_CHUNK;
    struct extent extent;
    for (uint64_t done = 0; done < operand->count; done += extent.count) {
        if (!locate(compiler, operand->tensor, operand->begin + done, operand->count - done,
                    lowering->tile, &extent) ||
            !add_write(lowering, operand, done, extent))
            return false;
        struct location home = {extent.chunk, extent.offset};
        struct move in = {home, at, extent.stride, (int32_t)size, extent.count, size, 0};
        struct move out = {at, home, (int32_t)size, extent.stride, extent.count, size, 0};
        if ((operand->edge->direction & EDGE_IN && !add_move(compiler, &lowering->gathers, in)) ||
            (operand->edge->direction & EDGE_OUT && !add_move(compiler, &lowering->scatters, out)))
            return false;
        at.offset += extent.count * size;
    }
    return true;
}

static bool add_rival(struct compiler *compiler, uint32_t id, uint32_t other) {
    struct chunk *chunk = chunk_at(compiler, id);
    for (uint32_t at = chunk->rivals; at; at = compiler->rivals.items[at].next)
        if (compiler->rivals.items[at].chunk == other)
            return true;
    struct rival *rival = ARRAY_PUSH(compiler->rivals);
    if (!rival)
        return out_of_memory(compiler);
    *rival = (struct rival){other, chunk->rivals};
    chunk->rivals = (uint32_t)compiler->rivals.count - 1;
    return true;
}

static bool apply_demands(struct lowering *lowering, const struct operand *operand) {
    struct compiler *compiler = lowering->compiler;
    const struct edge *edge = operand->edge;
    struct chunk *chunk = chunk_at(compiler, operand->place.chunk);
    chunk->alignment = (uint32_t)max_u64(chunk->alignment, edge->alignment);
    chunk->is_interleaved |= edge->interleaved;
    if (edge->direction & EDGE_OUT && edge->granule) {
        uint64_t bytes = round_up(operand->count * element_bytes(operand), edge->granule);
        chunk->least_size = (uint32_t)max_u64(chunk->least_size, operand->place.offset + bytes);
    }
    for (size_t i = lowering->vertex_start; edge->apart && i < lowering->operands.count; i++) {
        const struct operand *other = &lowering->operands.items[i];
        if (other->edge->apart & edge->apart &&
            (!add_rival(compiler, operand->place.chunk, other->place.chunk) ||
             !add_rival(compiler, other->place.chunk, operand->place.chunk)))
            return false;
    }
    return true;
}

static bool write_pointer(struct lowering *lowering, uint32_t at, enum edge_layout layout,
                          struct location place, uint64_t count) {
    uint32_t words[] = {place.offset, (uint32_t)count};
    if (layout == EDGE_SHORT_SPAN)
        words[0] |= (uint32_t)count << 20;
    if (layout == EDGE_SCALED_128)
        words[0] >>= 4;
    memcpy(lowering->compiler->tiles[lowering->tile].state.data + at, words,
           edge_layout_bytes(layout));
    enum fixup_kind kind = layout == EDGE_SCALED_128 ? FIXUP_CHUNK_SCALED : FIXUP_CHUNK;
    return add_fixup(lowering->compiler, lowering->tile, (struct fixup){kind, at, place.chunk});
}

static bool add_operand(struct lowering *lowering, struct operand operand, uint32_t at) {
    if (!find_in_place(lowering, &operand))
        return false;
    if (operand.place.chunk && !add_write(lowering, &operand, 0, extent_of(&operand)))
        return false;
    if (!operand.place.chunk && operand.edge->direction == EDGE_IN)
        find_gathered(lowering, &operand);
    if ((!operand.place.chunk && !gather(lowering, &operand)) || !apply_demands(lowering, &operand))
        return false;
    struct operand *slot = ARRAY_PUSH(lowering->operands);
    if (!slot)
        return out_of_memory(lowering->compiler);
    *slot = operand;
    return write_pointer(lowering, at, operand.edge->layout, operand.place, operand.count);
}

static bool add_connection(struct lowering *lowering, const struct connection *connection,
                           uint32_t state) {
    const struct edge *edge = &connection->edge;
    struct operand operand = {edge, connection->tensor, connection->begin, connection->count, {0},
                              false};
    lowering->connection = connection;
    if (!edge->is_table)
        return add_operand(lowering, operand, state + edge->offset);
    uint32_t rows = (uint32_t)connection->tensor->shape[0], entry = edge_layout_bytes(edge->layout);
    struct location table = {lowering->compiler->tiles[lowering->tile].state_chunk, 0};
    bool ok = add_state(lowering->compiler, lowering->tile, rows * entry, &table.offset) &&
              write_pointer(lowering, state + edge->offset, edge->table_layout, table, rows);
    for (uint32_t row = 0; ok && row < rows; row++) {
        operand.count = connection->count / rows;
        operand.begin = connection->begin + row * operand.count;
        ok = add_operand(lowering, operand, table.offset + row * entry);
    }
    return ok;
}

static bool lower_vertex(struct lowering *lowering, const struct vertex *vertex) {
    struct compiler *compiler = lowering->compiler;
    lowering->vertex_start = lowering->operands.count;
    if (vertex->tile != lowering->tile)
        lowering->tile_start = lowering->operands.count;
    lowering->tile = vertex->tile;
    lowering->vertex = vertex;
    struct launch *launch = ARRAY_PUSH(lowering->launches);
    if (!launch)
        return out_of_memory(compiler);
    launch->tile = vertex->tile;
    if (!vertex_check_fields(vertex) || !use_codelet(compiler, vertex->codelet, &launch->codelet) ||
        !add_state(compiler, vertex->tile, vertex->state_bytes, &launch->state))
        return false;
    memcpy(compiler->tiles[vertex->tile].state.data + launch->state, vertex->state,
           vertex->state_bytes);
    for (const struct code_reference *code = vertex->references; code; code = code->next) {
        struct fixup fixup = {FIXUP_CODELET, launch->state + code->offset, 0};
        if (!use_codelet(compiler, code->codelet, &fixup.target) ||
            !add_fixup(compiler, vertex->tile, fixup))
            return false;
    }
    for (const struct connection *next = vertex->connections; next; next = next->next)
        if (!add_connection(lowering, next, launch->state))
            return false;
    return true;
}

static bool add_compute_step(struct lowering *lowering) {
    struct compiler *compiler = lowering->compiler;
    struct lowered_step *step =
        add_step(compiler, (struct lowered_step){STEP_COMPUTE, .name = lowering->name});
    if (!step)
        return false;
    step->compute.launches.items = lowering->launches.items;
    step->compute.launches.count = lowering->launches.count;
    lowering->launches.items = NULL;
    for (size_t i = 0; i < lowering->operands.count; i++) {
        const struct operand *operand = &lowering->operands.items[i];
        touch(compiler, operand->place.chunk);
        if (operand->edge->direction & EDGE_IN)
            note_read(compiler, extent_of(operand), element_bytes(operand));
    }
    for (size_t i = 0; i < lowering->operands.count; i++) {
        const struct operand *operand = &lowering->operands.items[i];
        if (operand->edge->direction & EDGE_OUT &&
            !note_write(compiler, extent_of(operand), element_bytes(operand)))
            return false;
    }
    return true;
}

static int by_tile(const void *a, const void *b) {
    const struct vertex *left = *(struct vertex *const *)a, *right = *(struct vertex *const *)b;
    if (left->tile != right->tile)
        return left->tile < right->tile ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

bool lower_compute_set(struct compiler *compiler, const struct compute_set *set, const char *name) {
    size_t count = set->vertices.count;
    if (!count)
        return true;
    struct vertex **vertices = malloc(count * sizeof *vertices);
    if (!vertices)
        return out_of_memory(compiler);
    memcpy(vertices, set->vertices.items, count * sizeof *vertices);
    qsort(vertices, count, sizeof *vertices, by_tile);
    struct lowering lowering = {.compiler = compiler, .name = name};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = lower_vertex(&lowering, vertices[i]);
    if (ok && lowering.scatters.count)
        ok = check_writers(compiler, lowering.writes.items, lowering.writes.count);
    ok = ok && route_copies(compiler, &lowering.gathers, name) && add_compute_step(&lowering) &&
         route_copies(compiler, &lowering.scatters, name);
    free(vertices);
    free(lowering.writes.items);
    free(lowering.gathers.items);
    free(lowering.scatters.items);
    free(lowering.operands.items);
    free(lowering.launches.items);
    return ok;
}
