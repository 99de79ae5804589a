/* Transfers that overwrite sources, such as a swap or a shift in place. They go in pieces short
 * enough to be wholly in flight before their first word is stored, so that even a cycle of them
 * needs no buffer: the fabric is the buffer. */
#include <stdlib.h>

#include "src/exchange/plan.h"

struct piece_state {
    uint32_t unplaced_readers; /* of its destination */
    int32_t floor;             /* the earliest start that lets the placed readers go first */
    bool queued;
};

struct ordering {
    struct plan *plan;
    delivery_list pieces; /* in order of destination */
    struct piece_state *states;
    uint32_t *queue;
    size_t head, tail;
    const struct delivery *too_early; /* a piece that stores a word before it is read */
};

struct range {
    size_t first, end;
};

/* The pieces that write to a delivery's source. */
static struct range writers_of(const struct ordering *ordering, const struct delivery *reader) {
    const struct delivery *pieces = ordering->pieces.items;
    uint32_t source = source_of(reader);
    size_t low = 0;
    for (size_t high = ordering->pieces.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (destination_of(&pieces[middle]) + bytes_of(&pieces[middle]) <= source)
            low = middle + 1;
        else
            high = middle;
    }
    size_t end = low;
    while (end < ordering->pieces.count && destination_of(&pieces[end]) < source + bytes_of(reader))
        end++;
    return (struct range){low, end};
}

static void enqueue(struct ordering *ordering, size_t piece) {
    if (!ordering->states[piece].queued) {
        ordering->states[piece].queued = true;
        ordering->queue[ordering->tail++] = (uint32_t)piece;
    }
}

/* A writer moves a word a cycle and a reader no fewer, so the order at the reader's first word
 * holds at all. */
static void hold_back_writers(struct ordering *ordering, const struct delivery *reader,
                              bool is_piece) {
    struct range writers = writers_of(ordering, reader);
    for (size_t at = writers.first; at < writers.end; at++) {
        const struct delivery *writer = &ordering->pieces.items[at];
        struct piece_state *state = &ordering->states[at];
        int32_t read = reader->start + ((int32_t)writer->to - (int32_t)reader->from) / 4;
        state->floor = max_i32(state->floor, read - writer->to_store + 1);
        if (writer->start != UNPLACED && writer->start < state->floor)
            ordering->too_early = writer;
        if (is_piece && --state->unplaced_readers == 0)
            enqueue(ordering, at);
    }
}

/* Taking the newest first follows a chain to its end, so that all its pieces go in one wave. */
static bool place_queued(struct ordering *ordering, bool newest_first, int32_t not_before) {
    while (ordering->head < ordering->tail && !ordering->too_early) {
        uint32_t index = ordering->queue[newest_first ? --ordering->tail : ordering->head++];
        struct delivery *piece = &ordering->pieces.items[index];
        int32_t floor = max_i32(not_before, ordering->states[index].floor);
        int32_t start = plan_earliest(ordering->plan, piece, 1, floor, INT32_MAX);
        if (!plan_place(ordering->plan, piece, start))
            return false;
        hold_back_writers(ordering, piece, true);
    }
    return true;
}

/* Queues the cycle that a piece is on, and gives a time when all its tiles are at rest. */
static int32_t enqueue_cycle(struct ordering *ordering, size_t first) {
    int32_t together = 0;
    enqueue(ordering, first);
    for (size_t at = ordering->head; at < ordering->tail; at++) {
        const struct delivery *piece = &ordering->pieces.items[ordering->queue[at]];
        int32_t floor = max_i32(ordering->states[ordering->queue[at]].floor,
                                ordering->plan->tiles[piece->sender].lane.end);
        floor = max_i32(floor, ordering->plan->tiles[piece->receiver].mux.end - piece->to_mux);
        together = max_i32(together, floor);
        struct range writers = writers_of(ordering, piece);
        for (size_t writer = writers.first; writer < writers.end; writer++)
            enqueue(ordering, writer);
    }
    for (int32_t tried = UNPLACED; tried != together;) {
        tried = together;
        for (size_t at = ordering->head; at < ordering->tail; at++)
            together = plan_earliest(ordering->plan, &ordering->pieces.items[ordering->queue[at]],
                                     1, together, INT32_MAX);
    }
    return together;
}

static bool place_pieces(struct ordering *ordering, delivery_list *placed) {
    plan_clear(ordering->plan);
    for (size_t at = 0; at < placed->count; at++) {
        if (!plan_place(ordering->plan, &placed->items[at], placed->items[at].start))
            return false;
        hold_back_writers(ordering, &placed->items[at], false);
    }
    for (size_t at = 0; at < ordering->pieces.count; at++) {
        struct range writers = writers_of(ordering, &ordering->pieces.items[at]);
        for (size_t writer = writers.first; writer < writers.end; writer++)
            ordering->states[writer].unplaced_readers += writer != at;
    }
    for (size_t at = 0; at < ordering->pieces.count; at++)
        if (!ordering->states[at].unplaced_readers)
            enqueue(ordering, at);
    bool ok = place_queued(ordering, true, 0);
    for (size_t at = 0; ok && at < ordering->pieces.count && !ordering->too_early; at++)
        if (!ordering->states[at].queued)
            ok = place_queued(ordering, false, enqueue_cycle(ordering, at));
    return ok;
}

static bool try_pieces(struct ordering *ordering, delivery_list *placed,
                       const delivery_list *overwrites, int32_t words) {
    struct error *error = ordering->plan->error;
    for (size_t at = 0; at < overwrites->count; at++)
        if (!deliveries_cut(&ordering->pieces, overwrites->items[at], words, error))
            return false;
    ordering->states = calloc(ordering->pieces.count + 1, sizeof *ordering->states);
    ordering->queue = calloc(ordering->pieces.count + 1, sizeof *ordering->queue);
    if (!ordering->states || !ordering->queue)
        return fail_memory(error);
    return place_pieces(ordering, placed);
}

static bool refuse_cycle(const struct delivery *piece, struct error *error) {
    error_set(error, IPUSIM_INVALID_INPUT,
              "address 0x%x on tile %u must be read before it is overwritten, in a cycle of copies "
              "that passes through a tile too often to be in flight at once; copy through a buffer",
              piece->to, piece->receiver);
    error_add_field(error, "transfer", piece->transfer);
    return false;
}

bool plan_place_overwrites(struct plan *plan, delivery_list *placed, delivery_list *overwrites) {
    if (!deliveries_sort_by_destination(overwrites, plan->error))
        return false;
    int32_t words = INT32_MAX;
    for (size_t at = 0; at < overwrites->count; at++)
        words = min_i32(words, overwrites->items[at].to_store);
    bool ok = true;
    /* A cycle that passes through a tile several times needs shorter pieces. */
    for (bool done = !overwrites->count; ok && !done; words = max_i32(words / 3, 1)) {
        struct ordering ordering = {.plan = plan};
        ok = try_pieces(&ordering, placed, overwrites, words);
        done = !ordering.too_early;
        if (ok && !done && words == 1)
            ok = refuse_cycle(ordering.too_early, plan->error);
        for (size_t at = 0; ok && done && at < ordering.pieces.count; at++)
            ok = deliveries_cut(placed, ordering.pieces.items[at], words, plan->error);
        free(ordering.pieces.items);
        free(ordering.states);
        free(ordering.queue);
    }
    return ok;
}
