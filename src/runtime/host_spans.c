/* Moves a transfer's elements between the first rank's memory and the tiles. Those of other ranks'
 * tiles go by mail, in the order of the spans. */
#include <string.h>

#include "src/runtime/host_state.h"

static void copy_span(struct sim_tile *tile, const struct host_span *span, size_t element_bytes,
                      uint8_t *data, bool to_device) {
    uint32_t together = span->stride == (int32_t)element_bytes ? span->count : 1;
    size_t bytes = together * element_bytes;
    for (uint32_t i = 0; i < span->count; i += together, data += bytes) {
        uint32_t address = span->address + i * (uint32_t)span->stride;
        if (to_device)
            memcpy(sim_tile_bytes(tile, address, bytes), data, bytes);
        else
            memcpy(data, sim_tile_export(tile, address, bytes), bytes);
    }
}

static bool post_own_spans(struct machine *machine, const struct host_span *spans, size_t count,
                           size_t element_bytes, struct error *error) {
    struct ranks *ranks = machine_ranks(machine);
    for (size_t i = 0; i < count; i++) {
        const struct host_span *span = &spans[i];
        struct sim_tile *tile = machine_tile(machine, span->tile);
        if (!tile || !span->count)
            continue;
        uint8_t *mail = buffer_extend(&ranks->outgoing[0], span->count * element_bytes);
        if (!mail)
            return fail_memory(error);
        copy_span(tile, span, element_bytes, mail, false);
    }
    return ranks_exchange(ranks, error);
}

bool spans_read(struct machine *machine, const struct host_span *spans, size_t count,
                size_t element_bytes, uint8_t *data, struct error *error) {
    struct ranks *ranks = machine_ranks(machine);
    if (ranks->own)
        return post_own_spans(machine, spans, count, element_bytes, error);
    bool ok = ranks_exchange(ranks, error);
    for (size_t i = 0; ok && i < count; i++) {
        const struct host_span *span = &spans[i];
        struct sim_tile *tile = machine_tile(machine, span->tile);
        size_t bytes = span->count * element_bytes;
        if (tile)
            copy_span(tile, span, element_bytes, data, false);
        else if (bytes)
            ok = ranks_read(ranks, machine_rank_of_tile(machine, span->tile), data, bytes, error);
        data += bytes;
    }
    return ok;
}

static bool receive_own_spans(struct machine *machine, const struct action *action,
                              struct error *error) {
    struct ranks *ranks = machine_ranks(machine);
    size_t element_bytes = type_size(action->type);
    struct buffer piece = {0};
    bool ok = ranks_exchange(ranks, error);
    for (size_t i = 0; ok && i < action->spans.count; i++) {
        const struct host_span *span = &action->spans.items[i];
        struct sim_tile *tile = machine_tile(machine, span->tile);
        if (!tile || !span->count)
            continue;
        piece.size = 0;
        uint8_t *data = buffer_extend(&piece, span->count * element_bytes);
        ok = data ? ranks_read(ranks, 0, data, piece.size, error) : fail_memory(error);
        if (data && ok)
            copy_span(tile, span, element_bytes, data, true);
    }
    buffer_free(&piece);
    return ok;
}

static bool write_spans(struct machine *machine, const struct action *action, uint8_t *data,
                        struct error *error) {
    struct ranks *ranks = machine_ranks(machine);
    if (ranks->own)
        return receive_own_spans(machine, action, error);
    size_t element_bytes = type_size(action->type);
    normalise_bools(type_in_numpy(action->type), data, action_elements(action) * element_bytes);
    for (size_t i = 0; i < action->spans.count; i++) {
        const struct host_span *span = &action->spans.items[i];
        struct sim_tile *tile = machine_tile(machine, span->tile);
        size_t bytes = span->count * element_bytes;
        if (tile)
            copy_span(tile, span, element_bytes, data, true);
        else if (bytes)
            buffer_append(&ranks->outgoing[machine_rank_of_tile(machine, span->tile)], data, bytes);
        data += bytes;
    }
    return ranks_exchange(ranks, error);
}

bool spans_move(struct machine *machine, const struct action *action, uint8_t *data,
                struct error *error) {
    if (action->kind == ACTION_COPY_IN)
        return write_spans(machine, action, data, error);
    return spans_read(machine, action->spans.items, action->spans.count, type_size(action->type),
                      data, error);
}
