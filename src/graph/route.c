/* Turns moves into steps. Between two tiles, long aligned stretches travel as they are. The rest
 * travel as the source ranges that cover them or, where those are sparse, packed by the sender; the
 * receiver then puts the elements in place. */
#include <stdlib.h>

#include "src/graph/compiler.h"

enum {
    DIRECT_BYTES = 64, /* from here a message of its own is cheaper than copying on the tile */
    FEW_MOVES = 4,
    COVER_GAP_BYTES = 16,
    COVER_MESSAGE_BYTES = 128
};

static bool continues(uint32_t offset, int32_t stride, uint32_t count, uint32_t next) {
    return offset + count * (uint32_t)stride == next;
}

/* Joins only moves that fill their destination in order, so that hulls stay tight. */
static bool extend_move(struct move *last, const struct move *next) {
    int32_t size = (int32_t)last->size;
    if (last->from.chunk != next->from.chunk || last->to.chunk != next->to.chunk ||
        last->size != next->size || last->origin != next->origin || last->to_stride != size ||
        next->to_stride != size || !continues(last->to.offset, size, last->count, next->to.offset))
        return false;
    int32_t stride =
        last->count > 1 ? last->from_stride : (int32_t)(next->from.offset - last->from.offset);
    if ((next->count > 1 && next->from_stride != stride) ||
        !continues(last->from.offset, stride, last->count, next->from.offset))
        return false;
    last->from_stride = stride;
    last->count += next->count;
    return true;
}

bool add_move(struct compiler *compiler, moves *list, struct move move) {
    if (move.count == 1)
        move.from_stride = move.to_stride = (int32_t)move.size;
    if (move.to_stride < 0) {
        move.from.offset += (move.count - 1) * (uint32_t)move.from_stride;
        move.to.offset += (move.count - 1) * (uint32_t)move.to_stride;
        move.from_stride = -move.from_stride;
        move.to_stride = -move.to_stride;
    }
    if (!move.count || (list->count && extend_move(&list->items[list->count - 1], &move)))
        return true;
    struct move *slot = ARRAY_PUSH(*list);
    if (!slot)
        return out_of_memory(compiler);
    *slot = move;
    return true;
}

bool sort_moves(struct compiler *compiler, moves *list, bool by_destination) {
    size_t *starts = calloc(compiler->tile_count + 1, sizeof *starts);
    struct move *sorted = starts ? malloc((list->count + 1) * sizeof *sorted) : NULL;
    if (!sorted) {
        free(starts);
        return out_of_memory(compiler);
    }
    const struct move *end = list->items + list->count;
    for (const struct move *move = list->items; move < end; move++)
        starts[tile_of(compiler, by_destination ? move->to : move->from) + 1]++;
    for (unsigned tile = 0; tile < compiler->tile_count; tile++)
        starts[tile + 1] += starts[tile];
    for (const struct move *move = list->items; move < end; move++)
        sorted[starts[tile_of(compiler, by_destination ? move->to : move->from)]++] = *move;
    free(starts);
    free(list->items);
    *list = (moves){sorted, list->count, list->count + 1};
    return true;
}

/* A range of a source chunk, and where the receiver keeps it. */
struct cover {
    uint32_t chunk;
    struct byte_range range;
    struct location copy;
};

/* What a sender has packed, so that several receivers can share it. */
struct packet {
    struct digest contents;
    struct location location;
};

struct router {
    struct compiler *compiler;
    const char *name;
    moves packing, unpacking;
    moves loose; /* of the pair of tiles at hand: those that do not travel as they are */
    ARRAY(struct cover) covers;
    ARRAY(struct packet) packets; /* of the sender at hand */
    ARRAY(struct transfer) transfers;
    uint32_t *inboxes, *outboxes; /* each tile's buffers */
};

static bool take_room(struct compiler *compiler, uint32_t *buffers, uint32_t tile, uint32_t bytes,
                      const char *name, struct location *location) {
    if (!buffers[tile] && !(buffers[tile] = add_chunk(compiler, tile, 0, name)))
        return false;
    struct chunk *chunk = chunk_at(compiler, buffers[tile]);
    chunk->size = round_up(chunk->size, bytes >= DIRECT_BYTES ? 8 : 4);
    *location = (struct location){buffers[tile], (uint32_t)chunk->size};
    chunk->size += bytes;
    return true;
}

static bool add_transfer(struct router *router, struct location from, struct location to,
                         uint32_t bytes) {
    struct transfer *transfer = ARRAY_PUSH(router->transfers);
    if (!transfer)
        return out_of_memory(router->compiler);
    *transfer = (struct transfer){from, to, bytes};
    return true;
}

static struct move part_of(struct move move, uint32_t first, uint32_t count) {
    move.from.offset += first * (uint32_t)move.from_stride;
    move.to.offset += first * (uint32_t)move.to_stride;
    move.count = count;
    return move;
}

/* Sends the move's whole words as they are, if that pays, and keeps the rest as loose moves. */
static bool send_directly(struct router *router, struct move move, bool is_one_of_few) {
    struct compiler *compiler = router->compiler;
    uint32_t bytes = move.count * move.size;
    bool lines_up = move.from_stride == (int32_t)move.size &&
                    move.to_stride == (int32_t)move.size &&
                    move.from.offset % 4 == move.to.offset % 4;
    bool is_whole = move.to.offset % 4 == 0 && bytes % 4 == 0;
    if (!lines_up || (bytes < DIRECT_BYTES && !(is_whole && is_one_of_few)))
        return add_move(compiler, &router->loose, move);
    uint32_t head = -move.to.offset % 4 / move.size;
    uint32_t tail = (move.to.offset + bytes) % 4 / move.size;
    struct move middle = part_of(move, head, move.count - head - tail);
    return add_move(compiler, &router->loose, part_of(move, 0, head)) &&
           add_transfer(router, middle.from, middle.to, middle.count * move.size) &&
           add_move(compiler, &router->loose, part_of(move, move.count - tail, tail));
}

static struct cover cover_of(const struct move *move) {
    struct byte_range range = hull(move->from.offset, move->from_stride, move->count, move->size);
    return (struct cover){move->from.chunk, {range.begin & ~3U, (range.end + 3) & ~3U}, {0}};
}

static int by_source(const void *a, const void *b) {
    const struct cover *left = a, *right = b;
    if (left->chunk != right->chunk)
        return left->chunk < right->chunk ? -1 : 1;
    return (left->range.begin > right->range.begin) - (left->range.begin < right->range.begin);
}

static bool absorb_cover(struct cover *last, struct cover next) {
    if (last->chunk != next.chunk || next.range.begin < last->range.begin ||
        next.range.begin > last->range.end + COVER_GAP_BYTES)
        return false;
    last->range.end = (uint32_t)max_u64(last->range.end, next.range.end);
    return true;
}

static bool find_covers(struct router *router) {
    if (!ARRAY_RESERVE(router->covers, router->loose.count))
        return out_of_memory(router->compiler);
    struct cover *covers = router->covers.items;
    size_t count = 0;
    for (size_t i = 0; i < router->loose.count; i++) {
        struct cover next = cover_of(&router->loose.items[i]);
        if (!count || !absorb_cover(&covers[count - 1], next))
            covers[count++] = next;
    }
    if (count > 1)
        qsort(covers, count, sizeof *covers, by_source);
    router->covers.count = 1;
    for (size_t i = 1; i < count; i++)
        if (!absorb_cover(&covers[router->covers.count - 1], covers[i]))
            covers[router->covers.count++] = covers[i];
    return true;
}

static bool covers_are_dense(const struct router *router) {
    uint64_t payload = 0, covered = 0;
    for (size_t i = 0; i < router->loose.count; i++)
        payload += router->loose.items[i].count * router->loose.items[i].size;
    for (size_t i = 0; i < router->covers.count; i++)
        covered += router->covers.items[i].range.end - router->covers.items[i].range.begin;
    return covered <= 2 * payload + COVER_GAP_BYTES &&
           router->covers.count <= FEW_MOVES + payload / COVER_MESSAGE_BYTES;
}

static const struct cover *find_cover(const struct router *router, const struct move *move) {
    struct cover wanted = cover_of(move);
    size_t low = 0;
    for (size_t high = router->covers.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (by_source(&router->covers.items[middle], &wanted) <= 0)
            low = middle;
        else
            high = middle;
    }
    return &router->covers.items[low];
}

static bool send_covers(struct router *router, uint32_t receiver) {
    for (size_t i = 0; i < router->covers.count; i++) {
        struct cover *cover = &router->covers.items[i];
        uint32_t bytes = cover->range.end - cover->range.begin;
        if (!take_room(router->compiler, router->inboxes, receiver, bytes, router->name,
                       &cover->copy) ||
            !add_transfer(router, (struct location){cover->chunk, cover->range.begin}, cover->copy,
                          bytes))
            return false;
    }
    for (size_t i = 0; i < router->loose.count; i++) {
        struct move move = router->loose.items[i];
        const struct cover *cover = find_cover(router, &move);
        move.from = (struct location){cover->copy.chunk,
                                      cover->copy.offset + move.from.offset - cover->range.begin};
        if (!add_move(router->compiler, &router->unpacking, move))
            return false;
    }
    return true;
}

/* Adds the moves that put the loose elements one after another at `packet`, or take them from it.
 */
static bool lay_out_packet(struct router *router, struct location packet, bool is_sender) {
    for (size_t i = 0; i < router->loose.count; i++) {
        struct move move = router->loose.items[i];
        packet.offset = (uint32_t)round_up(packet.offset, move.size);
        *(is_sender ? &move.to : &move.from) = packet;
        *(is_sender ? &move.to_stride : &move.from_stride) = (int32_t)move.size;
        if (!add_move(router->compiler, is_sender ? &router->packing : &router->unpacking, move))
            return false;
        packet.offset += move.count * move.size;
    }
    return true;
}

static bool pack(struct router *router, uint32_t sender, struct digest contents, uint32_t bytes,
                 struct location *location) {
    for (size_t i = 0; i < router->packets.count; i++) {
        *location = router->packets.items[i].location;
        if (digest_equal(router->packets.items[i].contents, contents))
            return true;
    }
    struct packet *packet = ARRAY_PUSH(router->packets);
    if (!packet)
        return out_of_memory(router->compiler);
    if (!take_room(router->compiler, router->outboxes, sender, bytes, router->name, location))
        return false;
    *packet = (struct packet){contents, *location};
    return lay_out_packet(router, *location, true);
}

static bool send_packed(struct router *router, uint32_t sender, uint32_t receiver) {
    struct location to = router->loose.items[0].to, from;
    struct digest contents = {0};
    uint32_t bytes = 0;
    bool lands_in_place = to.offset % 4 == 0;
    for (size_t i = 0; i < router->loose.count; i++) {
        const struct move *move = &router->loose.items[i];
        lands_in_place &= move->to.chunk == to.chunk && move->to.offset == to.offset + bytes &&
                          move->to_stride == (int32_t)move->size;
        bytes = (uint32_t)round_up(bytes, move->size) + move->count * move->size;
        digest_add(&contents, (uint64_t)move->from.chunk << 32 | move->from.offset);
        digest_add(&contents, (uint64_t)move->count << 32 | (uint32_t)move->from_stride);
    }
    lands_in_place &= bytes % 4 == 0;
    bytes = (uint32_t)round_up(bytes, 4);
    if (!lands_in_place &&
        (!take_room(router->compiler, router->inboxes, receiver, bytes, router->name, &to) ||
         !lay_out_packet(router, to, false)))
        return false;
    return pack(router, sender, contents, bytes, &from) && add_transfer(router, from, to, bytes);
}

static bool route_pair(struct router *router, struct move *first, size_t count) {
    uint32_t sender = tile_of(router->compiler, first->from);
    uint32_t receiver = tile_of(router->compiler, first->to);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (!extend_move(&first[kept - 1], &first[i]))
            first[kept++] = first[i];
    router->loose.count = 0;
    for (size_t i = 0; i < kept; i++) {
        first[i].origin = sender;
        if (sender == receiver ? !add_move(router->compiler, &router->unpacking, first[i])
                               : !send_directly(router, first[i], kept <= FEW_MOVES))
            return false;
    }
    if (!router->loose.count)
        return true;
    return find_covers(router) &&
           (covers_are_dense(router) ? send_covers(router, receiver)
                                     : send_packed(router, sender, receiver));
}

static bool route_pairs(struct router *router, moves *list) {
    struct compiler *compiler = router->compiler;
    for (size_t begin = 0, end; begin < list->count; begin = end) {
        uint32_t sender = tile_of(compiler, list->items[begin].from);
        uint32_t receiver = tile_of(compiler, list->items[begin].to);
        for (end = begin + 1; end < list->count; end++)
            if (tile_of(compiler, list->items[end].from) != sender ||
                tile_of(compiler, list->items[end].to) != receiver)
                break;
        if (router->packets.count && tile_of(compiler, router->packets.items[0].location) != sender)
            router->packets.count = 0;
        if (!route_pair(router, list->items + begin, end - begin))
            return false;
    }
    return true;
}

static bool add_exchange(struct router *router) {
    if (!router->transfers.count)
        return true;
    struct step *step = add_step(router->compiler, STEP_EXCHANGE, router->name, 0);
    if (!step)
        return false;
    step->transfers.items = router->transfers.items;
    step->transfers.count = router->transfers.count;
    router->transfers.items = NULL;
    for (size_t i = 0; i < step->transfers.count; i++) {
        touch(router->compiler, step->transfers.items[i].from.chunk);
        touch(router->compiler, step->transfers.items[i].to.chunk);
    }
    return true;
}

bool route(struct compiler *compiler, moves *list, const char *name) {
    if (!list->count)
        return true;
    struct router router = {.compiler = compiler, .name = name};
    router.inboxes = calloc(compiler->tile_count, sizeof *router.inboxes);
    router.outboxes = calloc(compiler->tile_count, sizeof *router.outboxes);
    bool ok = ((router.inboxes && router.outboxes) || out_of_memory(compiler)) &&
              sort_moves(compiler, list, true) && sort_moves(compiler, list, false) &&
              route_pairs(&router, list) && copy_locally(compiler, &router.packing, name) &&
              add_exchange(&router) && copy_locally(compiler, &router.unpacking, name);
    free(router.packing.items);
    free(router.unpacking.items);
    free(router.loose.items);
    free(router.covers.items);
    free(router.packets.items);
    free(router.transfers.items);
    free(router.inboxes);
    free(router.outboxes);
    return ok;
}

struct access {
    struct cover place;
    bool is_write;
};

/* Lists the accesses to chunks that are both read and written. */
static size_t list_shared(struct compiler *compiler, const moves *list, struct access *accesses) {
    uint32_t written = ++compiler->marks_used, both = ++compiler->marks_used;
    const struct move *end = list->items + list->count;
    size_t count = 0;
    for (const struct move *move = list->items; move < end; move++)
        chunk_at(compiler, move->to.chunk)->mark = written;
    for (const struct move *move = list->items; move < end; move++) {
        struct chunk *chunk = chunk_at(compiler, move->from.chunk);
        if (chunk->mark < written)
            continue;
        chunk->mark = both;
        struct byte_range range =
            hull(move->from.offset, move->from_stride, move->count, move->size);
        accesses[count++] = (struct access){{move->from.chunk, range, {0}}, false};
    }
    for (const struct move *move = list->items; move < end; move++) {
        struct byte_range range = hull(move->to.offset, move->to_stride, move->count, move->size);
        if (chunk_at(compiler, move->to.chunk)->mark == both)
            accesses[count++] = (struct access){{move->to.chunk, range, {0}}, true};
    }
    return count;
}

static bool find_overlap(struct compiler *compiler, const moves *list, bool *overlaps) {
    struct access *accesses = malloc(2 * list->count * sizeof *accesses);
    if (!accesses)
        return out_of_memory(compiler);
    size_t count = list_shared(compiler, list, accesses);
    qsort(accesses, count, sizeof *accesses, by_source);
    uint32_t reach[2] = {0};
    for (size_t i = 0; i < count; i++) {
        struct access access = accesses[i];
        if (i && access.place.chunk != accesses[i - 1].place.chunk)
            reach[0] = reach[1] = 0;
        *overlaps |= access.place.range.begin < reach[!access.is_write];
        reach[access.is_write] = (uint32_t)max_u64(reach[access.is_write], access.place.range.end);
    }
    free(accesses);
    return true;
}

/* Diverts the moves to a buffer on each destination tile, and lists the moves from there. */
static bool divert(struct compiler *compiler, moves *list, const char *name, moves *onward) {
    uint32_t *buffers = calloc(compiler->tile_count, sizeof *buffers);
    bool ok = buffers || out_of_memory(compiler);
    for (size_t i = 0; ok && i < list->count; i++) {
        struct move *move = &list->items[i], second = *move;
        ok = take_room(compiler, buffers, tile_of(compiler, move->to), move->count * move->size,
                       name, &move->to);
        second.from = move->to;
        second.from_stride = move->to_stride = (int32_t)move->size;
        ok = ok && add_move(compiler, onward, second);
    }
    free(buffers);
    return ok;
}

bool route_copies(struct compiler *compiler, moves *list, const char *name) {
    if (!list->count)
        return true;
    const struct move *end = list->items + list->count;
    for (const struct move *move = list->items; move < end; move++)
        note_read(
            compiler,
            (struct extent){move->from.chunk, move->from.offset, move->count, move->from_stride},
            move->size);
    for (const struct move *move = list->items; move < end; move++)
        if (!note_write(
                compiler,
                (struct extent){move->to.chunk, move->to.offset, move->count, move->to_stride},
                move->size))
            return false;
    bool overlaps = false;
    moves onward = {0};
    bool ok = find_overlap(compiler, list, &overlaps) &&
              (!overlaps || divert(compiler, list, name, &onward)) && route(compiler, list, name) &&
              copy_locally(compiler, &onward, name);
    free(onward.items);
    return ok;
}
