/* The compiler's working state. In order, it:
 *   places variables as chunks (place.c),
 *   lowers programs to a list of steps (lower.c, operands.c, stage.c, route.c, local.c), noting
 * when each chunk is needed (liveness.c), links the code that vertices use (link.c), gives chunks
 * addresses (allocate.c), and writes each tile's supervisor code (emit.c), and packs all that into
 * an executable (compile.c). Failures go to the graph, and false means that it has failed. */
#pragma once

#include "src/lowering/compile.h"

enum { NO_CHUNK = 0, CHUNK_ALIGNMENT = 8, OVERREAD_BYTES = 64 };
/* From this length a message of its own is cheaper than copying on the tile. */
enum { DIRECT_BYTES = 64 };
enum { FRAME_BYTES = 8 }; /* of supervisor stack, for each loop and call that it is in */

/* What is allocated: a variable's elements on one tile, or a buffer of the compiler's. */
struct chunk {
    const struct variable *variable; /* null for a buffer */
    const char *name;
    const char *first_step; /* the name of the first step that needs it, or null */
    uint64_t size, address;
    uint32_t tile, alignment;
    uint32_t least_size;  /* where kernels may write past its end */
    uint32_t below;       /* an address by which it must end, or 0 */
    uint32_t first, last; /* the steps that need it; 0 if none has yet */
    uint32_t scope;       /* of its first use */
    uint32_t rivals;      /* the first of its list in compiler.rivals, or 0 */
    uint32_t mark;        /* for whichever pass is at work */
    bool is_persistent, is_interleaved, is_placed;
    uint64_t bytes_written; /* before any read of them */
    uint64_t *written;      /* a bit for each byte, while that is some but not all */
};

typedef ARRAY(struct chunk *) chunk_list;

/* A chunk that must be in other memory elements. */
struct rival {
    uint32_t chunk, next;
};

struct location {
    uint32_t chunk, offset;
};

struct placement {
    struct location *ranges; /* of each range of the variable's mapping */
    uint32_t *copies;        /* of an unmapped constant: its chunk on each tile, made on demand */
};

/* Elements at equal distances in one chunk. */
struct extent {
    uint32_t chunk, offset, count;
    int32_t stride; /* in bytes */
};

struct move {
    struct location from, to;
    int32_t from_stride, to_stride;
    uint32_t count, size;
    uint32_t origin; /* the tile that the data first came from */
};

typedef struct {
    struct move *items;
    size_t count, capacity;
    uint32_t columns; /* the last so many may be the columns of a block that is still growing */
} moves;

struct transfer {
    struct location from, to;
    uint32_t bytes;
    const struct replica_pairs *pairs; /* null within a replica */
};

struct launch {
    uint32_t tile, codelet, state; /* state is an offset into the tile's vertex state */
};

enum step_kind {
    STEP_PROGRAM,
    STEP_HALT,
    STEP_COMPUTE,
    STEP_EXCHANGE, /* a bare barrier if it has no transfers */
    STEP_HOST,
    STEP_REPEAT,
    STEP_END_REPEAT,
    STEP_LOOP, /* closed by the STEP_END_LOOP that closes the STEP_IF inside it */
    STEP_END_LOOP,
    STEP_IF,
    STEP_ELSE,
    STEP_END_IF,
    STEP_SUBROUTINE,
    STEP_END_SUBROUTINE,
    STEP_RUN_SUBROUTINE
};

/* Words [start, end) of a tile's supervisor code. */
struct code_sample {
    uint32_t tile, start, end;
};

enum { STEP_SAMPLES = 4 };

struct lowered_step {
    enum step_kind kind;
    const char *name; /* null for control flow */
    union {
        struct {
            ARRAY(struct launch) launches; /* by tile */
        } compute;
        struct {
            ARRAY(struct transfer) transfers;
        } exchange;
        struct {
            struct location *predicates; /* on each tile */
            uint32_t predicate_bytes;
        } test;              /* STEP_IF */
        uint32_t program;    /* STEP_PROGRAM: its index */
        uint32_t actions;    /* STEP_HOST: the first, and above GRAPH_ACTION_BITS how many more */
        uint32_t times;      /* STEP_REPEAT */
        uint32_t subroutine; /* STEP_SUBROUTINE and STEP_RUN_SUBROUTINE: its index */
    };

    /* For the steps of a pipeline's stages. */
    const struct stage *stage;
    bool crosses_chips, is_for_stage_alone;
    uint64_t cycles;
    struct code_sample samples[STEP_SAMPLES];
    unsigned sample_count;
};

/* These two take a step of any kind. */
static inline size_t launch_count(const struct lowered_step *step) {
    return step->kind == STEP_COMPUTE ? step->compute.launches.count : 0;
}

static inline size_t transfer_count(const struct lowered_step *step) {
    return step->kind == STEP_EXCHANGE ? step->exchange.transfers.count : 0;
}

/* The steps in which stages run side by side: after the opening barrier, and before `end`. */
struct tick {
    size_t opening, end;
};

/* Adds an address to what the vertex state holds at `offset`. */
enum fixup_kind { FIXUP_CHUNK, FIXUP_CODELET };
struct fixup {
    enum fixup_kind kind;
    uint32_t offset, target;
    struct reference_form form;
};

struct tile_plan {
    bool is_used;
    bool owes_sync; /* for barriers that it has promised to sit out */
    struct buffer state;
    uint32_t state_chunk;
    ARRAY(struct fixup) fixups;
    ARRAY(uint32_t) chunks;
    const struct image *image;       /* the code that it runs, with that code's data and stacks */
    size_t first_entry;              /* of that image, in compiler.entries */
    const char *stack_note;          /* why its stacks had to grow, for messages */
    uint32_t code_start, data_limit; /* the memory that the image leaves free */
    uint64_t code_room;              /* bytes set aside for supervisor code */
    bool is_tight;                   /* none of that room is spare */
    uint64_t excess;                 /* bytes by which its data overflows */
    ARRAY(uint32_t) code;
    ARRAY(struct tile_symbol) symbols;
    ARRAY(struct tile_step) barriers;
};

struct function {
    struct body body;
    uint32_t first, last; /* its steps */
};

/* A stretch of a program that may not run, or that runs from several places. */
struct scope {
    uint32_t id;
    size_t visible_from; /* outer scopes below this depth are hidden */
};

struct compiler {
    struct graph *graph;
    struct compile_options options;
    ipusim_executable *executable;
    struct manifest *manifest;
    unsigned tile_count;
    struct tile_plan *tiles;
    struct placement *placements; /* by variable */
    bool has_oversized_chunk;
    bool has_replaced_steps; /* whose variables are still in the graph, but take no memory */
    ARRAY(struct chunk) chunks;
    ARRAY(struct rival) rivals;
    ARRAY(struct lowered_step) steps;
    ARRAY(struct tick) ticks;
    ARRAY(const struct codelet *) codelets;
    ARRAY(uint32_t) entries; /* for each image in turn, the address of each codelet that it has */
    ARRAY(struct function) functions;
    ARRAY(struct scope) scopes;
    uint32_t scopes_opened, marks_used;
    unsigned nesting;
    const char *node_name; /* of the program_node that is being lowered, or null */
    bool needs_barrier;    /* that has no step yet */
};

static inline struct chunk *chunk_at(const struct compiler *compiler, uint32_t id) {
    return &compiler->chunks.items[id];
}

static inline uint32_t tile_of(const struct compiler *compiler, struct location location) {
    return compiler->chunks.items[location.chunk].tile;
}

static inline uint32_t address_of(const struct compiler *compiler, struct location location) {
    return (uint32_t)compiler->chunks.items[location.chunk].address + location.offset;
}

static inline uint32_t codelet_address(const struct compiler *compiler,
                                       const struct tile_plan *plan, uint32_t codelet) {
    return compiler->entries.items[plan->first_entry + codelet];
}

static inline uint64_t code_bytes(const struct tile_plan *plan) {
    return 4 * (uint64_t)plan->code.count;
}

static inline bool out_of_memory(struct compiler *compiler) {
    graph_fail_memory(compiler->graph);
    return false;
}

/* The bytes from the extent's lowest element to the end of its highest. */
struct byte_range {
    uint32_t begin, end;
};

static inline struct byte_range hull(uint32_t offset, int32_t stride, uint32_t count,
                                     uint32_t size) {
    uint32_t last = offset + (count - 1) * (uint32_t)stride;
    return stride < 0 ? (struct byte_range){last, offset + size}
                      : (struct byte_range){offset, last + size};
}

/* place.c */
bool place_variables(struct compiler *compiler);
/* NO_CHUNK on failure. */
uint32_t add_chunk(struct compiler *compiler, uint32_t tile, uint64_t size, const char *name);
/* The first extent of elements [begin, begin + count). An unmapped constant is on `reader`. */
bool locate(struct compiler *compiler, const struct tensor *tensor, uint64_t begin, uint64_t count,
            uint32_t reader, struct extent *extent);
uint32_t first_used_tile(const struct compiler *compiler);
/* Writes what a chunk of a variable with an initial value starts as. */
bool add_initial_values(struct compiler *compiler);

/* liveness.c. A step's reads are noted before its writes. */
struct lowered_step *add_step(struct compiler *compiler, struct lowered_step step);
void free_step(struct lowered_step *step);
void touch(struct compiler *compiler, uint32_t chunk); /* the latest step needs it */
void note_read(struct compiler *compiler, struct extent extent, uint32_t size);
bool note_write(struct compiler *compiler, struct extent extent, uint32_t size);
bool open_scope(struct compiler *compiler, bool is_function);
void close_scope(struct compiler *compiler);
/* Keeps until the latest step what is needed both before step `before` and from step `from`. */
void extend_lives(struct compiler *compiler, uint32_t before, uint32_t from);

/* moves.c */
bool add_move(struct compiler *compiler, moves *list, struct move move);
/* Joins only moves that fill their destination in order, so that hulls stay tight. */
bool extend_move(struct move *last, const struct move *next);
/* Orders moves by the tile that they go to or come from, and keeps the order of equals. */
bool sort_moves(struct compiler *compiler, moves *list, bool by_destination);
/* The first move after `begin` that is between other tiles. */
size_t end_of_pair(const struct compiler *compiler, const moves *list, size_t begin);
/* Extends the tile's chunk in `buffers`, which is made if need be. */
bool take_room(struct compiler *compiler, uint32_t *buffers, uint32_t tile, uint32_t bytes,
               const char *name, struct location *location);

/* route.c: as route, in one exchange, for moves in order of sender and then of receiver. */
bool route_sorted(struct compiler *compiler, moves *list, const char *name);

/* stage.c */
/* Adds the steps that carry the moves out. No move may write what another reads. */
bool route(struct compiler *compiler, moves *list, const char *name);
/* The same for a program's copies, which may overlap. Also notes the reads and writes. */
bool route_copies(struct compiler *compiler, moves *list, const char *name);

/* local.c: a step in which tiles make these moves within their own memory. */
bool copy_locally(struct compiler *compiler, moves *list, const char *name);

/* operands.c */
bool lower_compute_set(struct compiler *compiler, const struct compute_set *set, const char *name);
/* Adds zeros to a tile's vertex state, and stores their offset. */
bool add_state(struct compiler *compiler, uint32_t tile, size_t size, uint32_t *offset);
bool add_fixup(struct compiler *compiler, uint32_t tile, struct fixup fixup);

/* lower.c */
bool lower_programs(struct compiler *compiler, const struct program *const *programs, size_t count);
bool lower_body(struct compiler *compiler, struct body body, const char *prefix);
/* "prefix/name", kept by the executable. Null only if both are, or on failure. */
const char *lower_name(struct compiler *compiler, const char *prefix, const char *name);
/* Turns the chunks in the manifest's actions into addresses. */
void resolve_actions(struct compiler *compiler);

/* side_by_side.c */
bool lower_side_by_side(struct compiler *compiler, struct side_by_side_node node,
                        const char *prefix);
/* Once the code has been written, reorders the ticks' steps; it must then be written again. */
bool interleave_stages(struct compiler *compiler);
bool sits_out(const struct lowered_step *step, uint32_t tile);
/* The other stages' barriers on the tile's chip, between this barrier and the tile's next. */
uint32_t barriers_to_sit_out(const struct compiler *compiler, const struct lowered_step *after,
                             uint32_t tile);

/* rehearse.c */
bool time_stages(struct compiler *compiler);

struct compilation {
    struct graph *graph;
    const struct program *const *programs;
    size_t program_count;
    struct compile_options options;
    bool has_replaced_steps;
    bool may_fit_leaner; /* a result: it was refused, but not for what is always live */
};

/* compile.c: one attempt, with the plans that the operations have. leaner.c makes several. */
ipusim_executable *compile_as_planned(struct compilation *compilation);
/* Adds the addresses to a tile's vertex state, or to a copy of it. */
void apply_fixups(const struct compiler *compiler, const struct tile_plan *plan, char *state);

/* replicas.c */
bool lower_replica_copy(struct compiler *compiler, struct replica_copy_node node, const char *name);
/* Repeats the first replica's messages for the others, and adds the step's between replicas. */
bool add_replica_messages(struct compiler *compiler, const struct lowered_step *step,
                          sim_link_messages *messages);
/* Copies the first replica's tiles, and extends the host's tensors and transfers to the copies. */
bool replicate(struct compiler *compiler);

/* link.c */
bool use_codelet(struct compiler *compiler, const struct codelet *codelet, uint32_t *index);
bool link_codelets(struct compiler *compiler);

/* allocate.c */
bool prepare_allocation(struct compiler *compiler);
/* Data that does not fit gets addresses all the same, and the tile an excess. */
bool allocate_tile(struct compiler *compiler, uint32_t tile);
/* The caller frees the items. By size, the largest is first. */
bool list_chunks(const struct compiler *compiler, uint32_t tile, chunk_list *list);
bool list_chunks_by_size(const struct compiler *compiler, uint32_t tile, chunk_list *list);
/* The lowest address for data, above this much supervisor code. */
uint64_t data_floor(const struct tile_plan *plan, uint64_t code_room);

/* lay_out.c: allocates and emits until the two agree. */
bool lay_out_tiles(struct compiler *compiler);
/* Whether some tile overflows, though none would with only the data that is always live. */
bool temporaries_overflow(const struct compiler *compiler);

/* overflow.c: these fail the graph, once every tile has been allocated. */
bool refuse_data(struct compiler *compiler, uint32_t tile);
bool refuse_code(struct compiler *compiler, uint32_t tile);

/* emit.c */
bool emit_code(struct compiler *compiler);
