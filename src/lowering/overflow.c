/* Refuses a graph that does not fit: what fills the fullest tile, where that comes from and what to
 * change, with every tile's memory as the error's dump. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/memory.h"
#include "src/executable/tile_memory.h"
#include "src/lowering/allocate.h"
#include "src/lowering/compile.h"
#include "src/lowering/layout.h"
#include "src/lowering/overflow.h"
#include "src/lowering/steps.h"
#include "src/support/document.h"

enum { REPORTED_CHUNKS = 5, MOST_RUNS_SEARCHED = 4096 };

/* The tile as it would be with just enough memory: the stacks move up to clear the data. */
static bool count_tile(const struct layout *layout, const struct tile_plan *plan,
                       struct tile_memory *memory) {
    uint64_t available = layout->graph->target.memory_bytes;
    struct memory_map map = {0};
    memory_map_add_image(&map, plan->image);
    for (size_t i = 0; i < map.ranges.count; i++)
        if (map.ranges.items[i].address >= plan->data_limit)
            map.ranges.items[i].address += plan->excess;
    memory_map_add(&map, (struct memory_range){plan->code_start, code_bytes(plan), MEMORY_CODE});
    for (size_t i = 0; i < plan->chunks.count; i++) {
        const struct chunk *chunk = chunk_at(layout, plan->chunks.items[i]);
        memory_map_add(&map, (struct memory_range){chunk->address, chunk->size, MEMORY_DATA});
    }
    if (!memory_map_count(&map, plan->excess ? 0 : available, memory))
        return false;
    /* Kernels read past the end of their data, so the last bytes of a tile are a gap too. */
    if (plan->excess)
        memory->gaps += available + plan->excess - tile_memory_used(*memory);
    return true;
}

static char *report_all_tiles(const struct layout *layout) {
    json_t *rows = json_array();
    bool ok = true;
    for (uint32_t tile = 0; ok && tile < layout->tile_count; tile++) {
        struct tile_memory memory;
        if (layout->tiles[tile].is_used)
            ok = count_tile(layout, &layout->tiles[tile], &memory) &&
                 tile_memory_add_row(rows, tile, memory);
    }
    struct buffer text = {0};
    document_print(json_pack("{ss sI so}", "format", "ipusim-memory/1", "tile_bytes",
                             (json_int_t)layout->graph->target.memory_bytes, "memory", rows),
                   0, &text);
    if (!ok || text.failed)
        buffer_free(&text);
    return text.data;
}

static bool range_holds(const struct tensor *tensor, uint64_t at, uint64_t end,
                        const struct variable *variable) {
    for (unsigned runs = 0; at < end && runs < MOST_RUNS_SEARCHED; runs++) {
        struct run run = view_run(tensor->view, at, end - at);
        if (run.variable == variable)
            return true;
        at += run.count;
    }
    return false;
}

static bool holds(const struct tensor *tensor, const struct variable *variable) {
    return tensor && range_holds(tensor, 0, tensor->elements, variable);
}

static bool set_uses(const struct compute_set *set, const struct variable *variable) {
    for (size_t i = 0; i < set->vertices.count; i++)
        for (const struct connection *each = set->vertices.items[i]->connections; each;
             each = each->next)
            if (range_holds(each->tensor, each->begin, each->begin + each->count, variable))
                return true;
    return false;
}

static bool node_uses(const struct node *node, const struct variable *variable) {
    switch (node->kind) {
    case NODE_EXECUTE: return set_uses(node->executed, variable);
    case NODE_COPY_IN:
    case NODE_COPY_OUT: return holds(node->host.tensor, variable);
    case NODE_PRINT: return holds(node->printed, variable);
    case NODE_COPY:
        for (size_t i = 0; node_tensor(node, i); i++)
            if (holds(node_tensor(node, i), variable))
                return true;
        return false;
    default: return false;
    }
}

static const struct node *find_user(const struct graph *graph, const struct variable *variable,
                                    bool is_stream) {
    for (size_t i = 0; i < graph->programs.count; i++) {
        const struct program *program = graph->programs.items[i];
        for (size_t k = 0; k < program->nodes.count; k++) {
            const struct node *node = &program->nodes.items[k];
            bool streams = node->kind == NODE_COPY_IN || node->kind == NODE_COPY_OUT;
            if (streams == is_stream && node_uses(node, variable))
                return node;
        }
    }
    return NULL;
}

struct origin {
    const char *kind, *name; /* the name is null if nothing uses the variable */
};

static struct origin origin_of(const struct graph *graph, const struct chunk *chunk) {
    const struct node *user = find_user(graph, chunk->variable, true);
    if (user)
        return (struct origin){"stream", user->host.stream->name};
    for (size_t i = 0; i < graph->exposures.count; i++)
        if (holds(graph->exposures.items[i].tensor, chunk->variable))
            return (struct origin){"host tensor", graph->exposures.items[i].name};
    if (chunk->first_step)
        return (struct origin){"step", chunk->first_step};
    user = find_user(graph, chunk->variable, false);

    return (struct origin){"step", user ? node_label(user) : NULL};
}

static bool has_own_name(const struct variable *variable) {
    char given[32];
    snprintf(given, sizeof given, "variable%u", variable->id);
    return strcmp(variable->name, given) != 0;
}

static void describe_chunk(const struct graph *graph, const struct chunk *chunk,
                           struct buffer *text) {
    struct origin origin = chunk->variable ? origin_of(graph, chunk) : (struct origin){0};
    buffer_printf(text, "\n  %10" PRIu64 "  ", chunk->size);
    if (!chunk->variable && !chunk->is_persistent)
        buffer_puts(text, "buffer for ");
    buffer_puts(text, origin.name && !has_own_name(chunk->variable) ? "a tensor" : chunk->name);
    if (chunk->is_persistent)
        buffer_puts(text, " (always live)");
    if (origin.name)
        buffer_printf(text, ", for the %s '%s'", origin.kind, origin.name);
}

static bool is_live(const struct chunk *chunk, uint32_t step) {
    return chunk->first <= step && step <= chunk->last;
}

static uint64_t bytes_live(const chunk_list *chunks, uint32_t step) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < chunks->count; i++)
        if (is_live(chunks->items[i], step))
            bytes += chunks->items[i]->size;
    return bytes;
}

static uint32_t busiest_step(const chunk_list *chunks) {
    uint32_t busiest = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < chunks->count; i++) {
        uint64_t bytes = bytes_live(chunks, chunks->items[i]->first);
        if (bytes > most) {
            most = bytes;
            busiest = chunks->items[i]->first;
        }
    }
    return busiest;
}

static const char *remedy_for(const struct compile_options *settings, const struct chunk *largest) {
    if (settings->no_memory_reuse)
        return "turn no_memory_reuse off, or spread the largest tensors over more tiles";
    if (!largest->variable)
        return "give that step's vertices smaller operands, on more tiles, or map the operands to "
               "the tiles that use them";
    if (largest->is_persistent)
        return "spread the largest tensors over more tiles, store them in half, or stream them in "
               "parts";
    return "spread the largest tensors over more tiles, or work on smaller parts or batches";
}

static bool describe_data(const struct layout *layout, const struct lowered_programs *lowered,
                          const struct compile_options *settings, uint32_t tile,
                          struct buffer *text) {
    chunk_list chunks = {0};
    if (!list_chunks_by_size(layout, tile, &chunks))
        return false;
    uint32_t step = busiest_step(&chunks);
    bool is_step = step && step <= lowered->steps.count;
    buffer_puts(text, "\nThe largest variables");
    if (is_step && lowered->steps.items[step - 1].name)
        buffer_printf(text, " in the step '%s'", lowered->steps.items[step - 1].name);
    buffer_puts(text, ", in bytes:");
    const struct chunk *largest = NULL;
    bool has_interleaved = false;
    for (size_t i = 0, shown = 0; i < chunks.count && shown < REPORTED_CHUNKS; i++) {
        const struct chunk *chunk = chunks.items[i];
        if (!is_live(chunk, step) || !chunk->size)
            continue;
        describe_chunk(layout->graph, chunk, text);
        largest = largest ? largest : chunk;
        has_interleaved |= chunk->is_interleaved;
        shown++;
    }
    if (has_interleaved)
        buffer_printf(text, "\nSome must lie in interleaved memory, above the first %d bytes.",
                      SIM_REGION0_BYTES);
    if (largest)
        buffer_printf(text, "\nTo make it fit, %s.", remedy_for(settings, largest));
    free(chunks.items);
    return true;
}

static bool refuse(struct layout *layout, uint32_t tile, uint64_t needed, uint64_t available,
                   const char *explanation) {
    struct error *error = graph_error(layout->graph);
    error_set(error, IPUSIM_DOES_NOT_FIT, "tile %u needs %" PRIu64 " bytes %s", tile, needed,
              explanation);
    error->class_name = "graph_memory_allocation_error";
    error->dump = report_all_tiles(layout);
    error_add_field(error, "tile", tile);
    error_add_field(error, "bytes_needed", (int64_t)needed);
    error_add_field(error, "bytes_available", (int64_t)available);
    return false;
}

bool refuse_data(struct layout *layout, const struct lowered_programs *lowered,
                 const struct compile_options *settings, uint32_t tile) {
    const struct tile_plan *plan = &layout->tiles[tile];
    uint64_t available = layout->graph->target.memory_bytes;
    struct tile_memory memory;
    if (!count_tile(layout, plan, &memory))
        return out_of_memory(layout);
    struct buffer text = {0};
    buffer_printf(&text,
                  "but has %" PRIu64 ": %" PRIu64 " of data, %" PRIu64 " in gaps (%" PRIu64
                  " of them between variables), %" PRIu64 " for code%s and %" PRIu64 " for stacks.",
                  available, memory.data, memory.gaps, memory.gaps_in_data, memory.code,
                  plan->code.count ? "" : " (before any exchange rows)", memory.stack);
    if (plan->stack_note)
        buffer_puts(&text, plan->stack_note);
    if (describe_data(layout, lowered, settings, tile, &text) && !text.failed) {
        refuse(layout, tile, tile_memory_used(memory), available, text.data);
        error_add_field(graph_error(layout->graph), "gap_bytes", (int64_t)memory.gaps_in_data);
    } else {
        out_of_memory(layout);
    }
    buffer_free(&text);
    return false;
}

bool refuse_code(struct layout *layout, uint32_t tile) {
    const struct tile_plan *plan = &layout->tiles[tile];
    uint64_t needed =
        plan->code_start - SIM_MEMORY_BASE + code_bytes(plan) + SIM_SUPERVISOR_FETCH_AHEAD;
    return refuse(layout, tile, needed, SIM_REGION0_BYTES,
                  graph_format(layout->graph,
                               "of code and exchange rows, but only %d can hold code; use repeats "
                               "or calls, or mappings that need fewer messages",
                               SIM_REGION0_BYTES));
}
