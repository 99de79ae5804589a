/* Runs the compiler's passes and packs their results into an executable. */
#include <stdlib.h>

#include "src/executable/tile_memory.h"
#include "src/lowering/compiler.h"

enum { MOST_STACK_BYTES = 65536 };

void apply_fixups(const struct compiler *compiler, const struct tile_plan *plan, char *state) {
    for (size_t i = 0; i < plan->fixups.count; i++) {
        struct fixup fixup = plan->fixups.items[i];
        uint32_t address = fixup.kind == FIXUP_CODELET
                               ? codelet_address(compiler, plan, fixup.target)
                               : (uint32_t)chunk_at(compiler, fixup.target)->address;
        reference_advance(fixup.form, address - reference_origin(fixup.form), state + fixup.offset);
    }
}

static bool name_data(struct compiler *compiler, struct tile_plan *plan) {
    for (size_t i = 0; i < plan->chunks.count; i++) {
        const struct chunk *chunk = chunk_at(compiler, plan->chunks.items[i]);
        if (!chunk->variable && !chunk->is_persistent)
            continue;
        struct tile_symbol *symbol = ARRAY_PUSH(plan->symbols);
        if (!symbol)
            return false;
        *symbol = (struct tile_symbol){executable_intern(compiler->executable, chunk->name),
                                       (uint32_t)chunk->address, (uint32_t)chunk->size, false,
                                       chunk->is_persistent};
        if (!symbol->name)
            return false;
    }
    return true;
}

static int by_address(const void *a, const void *b) {
    const struct chunk *left = *(struct chunk *const *)a, *right = *(struct chunk *const *)b;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    return (left > right) - (left < right);
}

static bool name_stretch(struct tile_plan *plan, const char *name, uint64_t begin, uint64_t end) {
    if (begin >= end)
        return true;
    struct tile_symbol *symbol = name ? ARRAY_PUSH(plan->symbols) : NULL;
    if (symbol)
        *symbol = (struct tile_symbol){
            .name = name, .address = (uint32_t)begin, .size = (uint32_t)(end - begin)};
    return symbol != NULL;
}

/* Buffers are many and short-lived, so one name covers the memory that only they use. */
static bool name_buffers(struct compiler *compiler, uint32_t tile) {
    struct tile_plan *plan = &compiler->tiles[tile];
    const char *name = executable_intern(compiler->executable, "(buffers)");
    chunk_list chunks = {0};
    bool ok = list_chunks(compiler, tile, &chunks);
    if (ok)
        qsort(chunks.items, chunks.count, sizeof *chunks.items, by_address);
    uint64_t begin = 0, end = 0; /* what is covered so far, and is above all that has a name */
    for (size_t i = 0; ok && i < chunks.count; i++) {
        const struct chunk *chunk = chunks.items[i];
        bool has_name = chunk->variable || chunk->is_persistent;
        if (has_name || chunk->address > end) {
            ok = name_stretch(plan, name, begin, min_u64(end, chunk->address));
            begin = max_u64(begin, chunk->address + (has_name ? chunk->size : 0));
        }
        end = max_u64(end, chunk->address + chunk->size);
    }
    free(chunks.items);
    return ok && name_stretch(plan, name, begin, end);
}

static bool add_tile(struct compiler *compiler, uint32_t tile) {
    struct tile_plan *plan = &compiler->tiles[tile];
    struct tile_program *program = executable_add_tile(compiler->executable, tile, plan->image);
    if (!program || !name_data(compiler, plan) || !name_buffers(compiler, tile))
        return false;
    program->entry = plan->code_start;
    program->symbols.items = plan->symbols.items;
    program->symbols.count = program->symbols.capacity = plan->symbols.count;
    program->steps.items = plan->barriers.items;
    program->steps.count = program->steps.capacity = plan->barriers.count;
    plan->symbols.items = NULL;
    plan->barriers.items = NULL;
    apply_fixups(compiler, plan, plan->state.data);
    return tile_program_add_segment(program, plan->code_start, plan->code.items,
                                    (uint32_t)code_bytes(plan)) &&
           (!plan->state.size ||
            tile_program_add_segment(program,
                                     (uint32_t)chunk_at(compiler, plan->state_chunk)->address,
                                     plan->state.data, (uint32_t)plan->state.size));
}

static bool add_piece(struct host_tensor *tensor, struct tensor_piece piece) {
    struct tensor_piece *last =
        tensor->pieces.count ? &tensor->pieces.items[tensor->pieces.count - 1] : NULL;
    if (last && last->tile == piece.tile && last->address + last->bytes == piece.address) {
        last->bytes += piece.bytes;
        return true;
    }
    last = ARRAY_PUSH(tensor->pieces);
    if (last)
        *last = piece;
    return last != NULL;
}

static bool add_host_tensor(struct compiler *compiler, const struct exposure *exposure) {
    const struct tensor *tensor = exposure->tensor;
    struct npy_type type = {type_in_numpy(tensor->type), shape_from(tensor->rank, tensor->shape)};
    struct host_tensor *host = executable_add_tensor(
        compiler->executable, exposure->name, exposure->direction == IPUSIM_DEVICE_TO_HOST, &type);
    uint32_t size = type_size(tensor->type), reader = first_used_tile(compiler);
    if (host && tensor->elements)
        host->is_optional = view_run(tensor->view, 0, 1).variable->data != NULL;
    struct extent extent;
    for (uint64_t done = 0; host && done < tensor->elements; done += extent.count) {
        if (!locate(compiler, tensor, done, tensor->elements - done, reader, &extent))
            return false;
        struct location place = {extent.chunk, extent.offset};
        uint32_t together = extent.stride == (int32_t)size ? extent.count : 1;
        for (uint32_t i = 0; i < extent.count;
             i += together, place.offset += (uint32_t)extent.stride)
            if (!add_piece(host,
                           (struct tensor_piece){(done + i) * size, tile_of(compiler, place),
                                                 address_of(compiler, place), together * size}))
                return false;
    }
    return host != NULL;
}

static bool add_stream(struct compiler *compiler, const struct stream *stream) {
    struct stream *copy = ARRAY_PUSH(compiler->manifest->streams);
    if (!copy)
        return false;
    *copy = *stream;
    copy->name = executable_intern(compiler->executable, stream->name);
    if (!copy->name || stream->kind == STREAM_REMOTE)
        return copy->name != NULL;
    struct npy_type type = {type_in_numpy(stream->type), {1, {stream->elements}}};
    /* A FIFO has no shape of its own, so its files take that of the first tensor copied. */
    for (size_t i = compiler->manifest->actions.count; i-- > 0;) {
        const struct action *action = &compiler->manifest->actions.items[i];
        if ((action->kind == ACTION_COPY_IN || action->kind == ACTION_COPY_OUT) &&
            action->stream == stream->id) {
            type.shape = action->shape;
        }
    }
    struct host_tensor *tensor = executable_add_tensor(compiler->executable, stream->name,
                                                       stream->kind == STREAM_TO_HOST, &type);
    if (tensor)
        tensor->is_stream = tensor->is_optional = true;
    return tensor != NULL;
}

static bool note_tile_bytes(struct compiler *compiler) {
    const ipusim_executable *executable = compiler->executable;
    for (size_t i = 0; i < executable->tiles.count; i++) {
        struct tile_memory memory;
        uint32_t *bytes = ARRAY_PUSH(compiler->manifest->tile_bytes);
        if (!bytes || !tile_memory_of(executable, &executable->tiles.items[i], &memory))
            return out_of_memory(compiler);
        *bytes = (uint32_t)tile_memory_used(memory);
    }
    return true;
}

static bool pack(struct compiler *compiler) {
    struct graph *graph = compiler->graph;
    bool ok = true;
    for (uint32_t tile = 0; ok && tile < compiler->tile_count; tile++)
        ok = !compiler->tiles[tile].is_used || add_tile(compiler, tile);
    for (size_t i = 0; ok && i < graph->exposures.count; i++)
        ok = add_host_tensor(compiler, &graph->exposures.items[i]);
    for (size_t i = 0; ok && i < graph->streams.count; i++)
        ok = add_stream(compiler, graph->streams.items[i]);
    if (!ok)
        return out_of_memory(compiler);
    resolve_actions(compiler);
    const struct lowered_step *first = compiler->steps.items + 1;
    if (compiler->manifest->programs == 1 && first->kind == STEP_COMPUTE)
        compiler->executable->first_step = first->name;
    return add_initial_values(compiler) && replicate(compiler) &&
           executable_finish(compiler->executable, &graph->error) && note_tile_bytes(compiler);
}

static void free_compiler(struct compiler *compiler) {
    for (uint32_t tile = 0; compiler->tiles && tile < compiler->tile_count; tile++) {
        struct tile_plan *plan = &compiler->tiles[tile];
        buffer_free(&plan->state);
        free(plan->fixups.items);
        free(plan->chunks.items);
        free(plan->code.items);
        free(plan->symbols.items);
        free(plan->barriers.items);
    }
    for (size_t i = 0; compiler->placements && i < compiler->graph->variables.count; i++) {
        free(compiler->placements[i].ranges);
        free(compiler->placements[i].copies);
    }
    for (size_t i = 0; i < compiler->chunks.count; i++)
        free(compiler->chunks.items[i].written);
    for (size_t i = 0; i < compiler->steps.count; i++)
        free_step(&compiler->steps.items[i]);
    free(compiler->tiles);
    free(compiler->placements);
    free(compiler->chunks.items);
    free(compiler->rivals.items);
    free(compiler->steps.items);
    free(compiler->ticks.items);
    free((void *)compiler->codelets.items);
    free(compiler->entries.items);
    free(compiler->functions.items);
    free(compiler->scopes.items);
}

static bool start(struct compiler *compiler, size_t programs) {
    struct graph *graph = compiler->graph;
    if (!programs)
        return graph_fail(graph, "control_program_error", "an engine needs at least one program");
    if (compiler->options.stack_bytes % 8 || compiler->options.stack_bytes > MOST_STACK_BYTES)
        return graph_fail(graph, "invalid_option", "stack_bytes must be a multiple of 8 up to %d",
                          MOST_STACK_BYTES);
    graph_map_constants(graph);
    compiler->tile_count = graph_tile_count(graph);
    compiler->tiles = calloc(compiler->tile_count, sizeof *compiler->tiles);
    compiler->executable = executable_create(&graph->target, "graph");
    compiler->manifest = compiler->executable ? &compiler->executable->manifest : NULL;
    if (compiler->manifest)
        compiler->manifest->protocol = HOST_GRAPH;
    if (!compiler->tiles || !compiler->manifest)
        return out_of_memory(compiler);
    compiler->manifest->programs = (uint32_t)programs;
    return graph_ok(graph);
}

ipusim_executable *compile_as_planned(struct compilation *compilation) {
    const struct program *const *programs = compilation->programs;
    size_t count = compilation->program_count;
    compilation->may_fit_leaner = false;
    if (!graph_ok(compilation->graph))
        return NULL;
    struct compiler compiler = {.graph = compilation->graph,
                                .options = compilation->options,
                                .has_replaced_steps = compilation->has_replaced_steps};
    /* With a variable larger than its tile, the allocator's report is all that is left to make. */
    bool ok =
        start(&compiler, count) && place_variables(&compiler) &&
        (compiler.has_oversized_chunk || lower_programs(&compiler, programs, count)) &&
        link_codelets(&compiler) && prepare_allocation(&compiler) && lay_out_tiles(&compiler) &&
        (!compiler.ticks.count || (interleave_stages(&compiler) && lay_out_tiles(&compiler))) &&
        pack(&compiler);
    compilation->may_fit_leaner = graph_error(compiler.graph)->status == IPUSIM_DOES_NOT_FIT &&
                                  !compiler.has_oversized_chunk && temporaries_overflow(&compiler);
    free_compiler(&compiler);
    if (ok)
        return compiler.executable;
    handle_release(compiler.executable);
    return NULL;
}
