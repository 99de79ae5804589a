#include "src/ops/collectives/ring_passes.h"

#include "src/ops/common.h"

static unsigned axis_of(const struct passes *passes, unsigned part, unsigned phase) {
    return (part / 2 + phase) % passes->rings.axes;
}

static const struct ring *ring_of(const struct passes *passes, unsigned part, unsigned phase) {
    return &passes->rings.along[axis_of(passes, part, phase)][part % 2];
}

uint64_t passes_chunk_of(const struct passes *passes, unsigned part, unsigned replica) {
    uint64_t chunk = 0;
    for (unsigned phase = 0; phase < passes->rings.axes; phase++)
        chunk = chunk * ring_of(passes, part, phase)->length +
                ring_of(passes, part, phase)->places[replica];
    return chunk;
}

const struct tensor *passes_add_rows(const struct passes *passes, uint64_t length) {
    const struct tensor *rows = graph_add_variable(
        passes->graph, passes->type, 2, (uint64_t[]){passes->tiles, length}, passes->name);
    for (unsigned tile = 0; rows && tile < passes->tiles; tile++)
        tensor_map_range(rows, tile * length, (tile + 1) * length, tile);
    return rows;
}

static uint64_t length_of(const struct tensor *rows) { return rows ? rows->shape[1] : 0; }

static const struct tensor *chunk_of(const struct tensor *rows, uint64_t index, uint64_t length) {
    return tensor_slice(rows, 1, index * length, (index + 1) * length);
}

struct reflect_state {
    uint32_t from, to, place;
    uint32_t chunks, chunk_bytes;
    uint32_t units[WORKER_COUNT]; /* of a chunk, for each worker */
};

/* A worker copies every sixth unit of each chunk. */
static const char reflect_source[] = "get $m0, $WSR\n"
                                     "and $m0, $m0, 7\n"
                                     "add $m1, $m0, 5\n"
                                     "ld32 $m1, $mvertex_base, $mzero, $m1\n" /* its units */
                                     "shl $m0, $m0, 3\n"
                                     "ld32 $m2, $mvertex_base, $mzero, 0\n"
                                     "ld32 $m3, $mvertex_base, $mzero, 1\n"
                                     "ld32 $m4, $mvertex_base, $mzero, 2\n"
                                     "ld32 $m4, $m4, $mzero, 0\n" /* the chunk to read */
                                     "ld32 $m5, $mvertex_base, $mzero, 3\n"
                                     "ld32 $m6, $mvertex_base, $mzero, 4\n"
                                     "add $m7, $m5, -1\n"
                                     "1: mul $m8, $m4, $m6\n"
                                     "add $m8, $m8, $m2\n"
                                     "mov $m9, $m3\n"
                                     ".balign 8\n"
                                     "{ rpt $m1, 1; fnop }\n"
                                     "{ ld64step $a0:1, $m0, $m8+=, 6; fnop }\n"
                                     "{ st64step $a0:1, $m0, $m9+=, 6; fnop }\n"
                                     "add $m3, $m3, $m6\n"
                                     "brnzdec $m4, 2f\n"
                                     "add $m4, $m5, -1\n"
                                     "2: brnzdec $m7, 1b\n"
                                     "exitz $mzero\n";

/* Chunk j of the result is chunk (place - j) of the rows: the one of the replica j places back.
 * Doing it twice restores the order. It lets all replicas run the same steps in between. */
static const struct tensor *reflect(struct passes *passes, const struct tensor *rows, unsigned axis,
                                    unsigned direction) {
    const struct ring *ring = &passes->rings.along[axis][direction];
    const struct tensor **places = &passes->places[axis][direction];
    if (!*places)
        *places =
            graph_add_replica_values(passes->graph, ring->places, passes->tiles, "ring place");
    uint64_t length = length_of(rows);
    const struct tensor *result = passes_add_rows(passes, length);
    const struct codelet *codelet =
        kernel_codelet(passes->graph, "reflect", IPUSIM_MULTI_VERTEX, reflect_source);
    struct compute_set *set = graph_add_compute_set(passes->graph, "turn");
    struct reflect_state state = {.chunks = ring->length,
                                  .chunk_bytes =
                                      (uint32_t)(length / ring->length * type_size(passes->type))};
    for (unsigned worker = 0; worker < WORKER_COUNT; worker++)
        state.units[worker] =
            (state.chunk_bytes / UNIT_BYTES + WORKER_COUNT - 1 - worker) / WORKER_COUNT;
    for (unsigned tile = 0; tile < passes->tiles && graph_ok(passes->graph); tile++) {
        struct vertex *vertex = graph_add_vertex(set, codelet, tile, sizeof state);
        vertex_set(vertex, 0, &state, sizeof state);
        vertex_connect_range(vertex, KERNEL_INPUT(offsetof(struct reflect_state, from)), rows,
                             tile * length, (tile + 1) * length);
        vertex_connect_range(vertex, KERNEL_OUTPUT(offsetof(struct reflect_state, to)), result,
                             tile * length, (tile + 1) * length);
        vertex_connect_range(
            vertex,
            &(struct edge){.offset = offsetof(struct reflect_state, place), .direction = EDGE_IN},
            *places, tile, tile + 1);
    }
    program_execute(passes->program, set);
    return result;
}

/* One part's way round one ring. It takes length - 1 steps, in each of which a chunk moves on. */
struct lap {
    const struct ring *ring;
    const struct tensor *rows; /* reflected */
    uint64_t chunk_length;
    unsigned step;
    uint64_t sent;                       /* of the present chunk */
    const struct tensor *outbox, *inbox; /* of the present step */
};

static void begin_step(struct passes *passes, struct lap *lap, bool reduces) {
    lap->sent = 0;
    if (lap->step + 1 == lap->ring->length)
        return;
    lap->inbox = reduces ? passes_add_rows(passes, lap->chunk_length)
                         : chunk_of(lap->rows, lap->step + 1, lap->chunk_length);
}

static void end_step(struct passes *passes, struct lap *lap, bool reduces) {
    lap->step++;
    lap->outbox = lap->inbox;
    if (reduces)
        lap->outbox = op_binary(
            passes->program, passes->op, lap->inbox,
            chunk_of(lap->rows, (lap->step + 1) % lap->ring->length, lap->chunk_length), "reduce");
    begin_step(passes, lap, reduces);
}

/* A fraction of the way round. */
struct progress {
    uint64_t steps, of;
};

static struct replica_copy next_piece(const struct passes *passes, struct lap *lap,
                                      struct progress until) {
    uint64_t unit = UNIT_BYTES / type_size(passes->type);
    uint64_t within = until.steps * (lap->ring->length - 1) - lap->step * until.of;
    uint64_t begin = lap->sent;
    lap->sent = lap->chunk_length / unit * within / until.of * unit;
    return (struct replica_copy){tensor_slice(lap->outbox, 1, begin, lap->sent),
                                 tensor_slice(lap->inbox, 1, begin, lap->sent), lap->ring->onward};
}

/* Laps of different lengths keep abreast, so that all links stay busy: at each barrier all advance
 * to the next point at which one of them ends a step. */
static void run_laps(struct passes *passes, struct lap *laps, bool reduces) {
    for (unsigned part = 0; part < passes->parts; part++)
        begin_step(passes, &laps[part], reduces);
    while (laps[0].step + 1 < laps[0].ring->length && graph_ok(passes->graph)) {
        struct progress until = {1, 1};
        for (unsigned part = 0; part < passes->parts; part++) {
            struct progress own = {laps[part].step + 1, laps[part].ring->length - 1};
            until = own.steps * until.of < until.steps * own.of ? own : until;
        }
        struct replica_copy copies[MOST_PARTS];
        for (unsigned part = 0; part < passes->parts; part++)
            copies[part] = next_piece(passes, &laps[part], until);
        program_copy_between_replicas(passes->program, copies, passes->parts, "pass on");
        for (unsigned part = 0; part < passes->parts; part++)
            if (laps[part].sent == laps[part].chunk_length)
                end_step(passes, &laps[part], reduces);
    }
}

/* A chunk sets out from the replica after its owner, and gathers everyone's share on its way home.
 */
void passes_reduce_scatter(struct passes *passes, const struct tensor **parts) {
    for (unsigned phase = 0; phase < passes->rings.axes; phase++) {
        struct lap laps[MOST_PARTS] = {0};
        for (unsigned part = 0; part < passes->parts; part++) {
            struct lap *lap = &laps[part];
            lap->ring = ring_of(passes, part, phase);
            lap->rows = reflect(passes, parts[part], axis_of(passes, part, phase), part % 2);
            lap->chunk_length = length_of(lap->rows) / lap->ring->length;
            lap->outbox = chunk_of(lap->rows, 1, lap->chunk_length);
        }
        run_laps(passes, laps, true);
        for (unsigned part = 0; part < passes->parts; part++)
            parts[part] = laps[part].outbox;
    }
}

void passes_all_gather(struct passes *passes, const struct tensor **parts) {
    for (unsigned phase = passes->rings.axes; phase-- > 0;) {
        struct lap laps[MOST_PARTS] = {0};
        const struct tensor *own[MOST_PARTS];
        for (unsigned part = 0; part < passes->parts; part++) {
            struct lap *lap = &laps[part];
            lap->ring = ring_of(passes, part, phase);
            lap->chunk_length = length_of(parts[part]);
            lap->rows = passes_add_rows(passes, lap->chunk_length * lap->ring->length);
            own[part] = lap->outbox = chunk_of(lap->rows, 0, lap->chunk_length);
        }
        program_copy_many(passes->program, parts, own, passes->parts, "own share");
        run_laps(passes, laps, false);
        for (unsigned part = 0; part < passes->parts; part++)
            parts[part] = reflect(passes, laps[part].rows, axis_of(passes, part, phase), part % 2);
    }
}

static const struct tensor *gather_directly(struct passes *passes, const struct tensor *rows,
                                            unsigned axis) {
    struct graph *graph = passes->graph;
    const struct ring *ring = &passes->rings.along[axis][0];
    uint64_t length = length_of(rows);
    unsigned replicas = graph_replicas(graph);
    const struct tensor *all = passes_add_rows(passes, length * ring->length);
    const struct tensor *own = chunk_of(all, 0, length);
    program_copy(passes->program, rows, own);
    struct replica_copy *copies = graph_allocate(graph, ring->length, sizeof *copies);
    const uint32_t *nearer = passes->rings.everyone;
    for (unsigned distance = 1; distance < ring->length; distance++) {
        uint32_t *receivers = graph_allocate(graph, replicas, sizeof *receivers);
        if (!receivers)
            return NULL;
        for (unsigned replica = 0; replica < replicas; replica++)
            receivers[replica] = ring->successors[nearer[replica]];
        copies[distance - 1] = (struct replica_copy){
            own, chunk_of(all, distance, length),
            graph_pair_replicas(graph, passes->rings.everyone, receivers, replicas)};
        nearer = receivers;
    }
    program_copy_between_replicas(passes->program, copies, ring->length - 1, "share");
    return reflect(passes, all, axis, 0);
}

/* Folds the chunks in half again and again, so every replica combines them in the same order. */
static const struct tensor *fold(struct passes *passes, const struct tensor *rows,
                                 uint64_t length) {
    const struct tensor *odd = NULL;
    for (uint64_t chunks = length_of(rows) / length; chunks > 1; chunks /= 2) {
        const struct tensor *last = chunk_of(rows, chunks - 1, length);
        if (chunks % 2)
            odd = odd ? op_binary(passes->program, passes->op, odd, last, "reduce") : last;
        uint64_t half = chunks / 2 * length;
        rows = op_binary(passes->program, passes->op, chunk_of(rows, 0, half),
                         chunk_of(rows, 1, half), "reduce");
    }
    return odd ? op_binary(passes->program, passes->op, rows, odd, "reduce") : rows;
}

const struct tensor *passes_reduce_directly(struct passes *passes, const struct tensor *rows) {
    for (unsigned axis = 0; rows && axis < passes->rings.axes; axis++)
        rows = fold(passes, gather_directly(passes, rows, axis), length_of(rows));
    return rows;
}
