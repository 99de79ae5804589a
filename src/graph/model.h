/* What a graph is made of, for the files that build and compile it. */
#pragma once

#include "src/graph/operation.h"
#include "src/graph/pod.h"
#include "src/support/digest.h"
#include "src/support/names.h"
#include "src/toolchain/object.h"

#define GRAPH_MAX_ELEMENTS ((uint64_t)1 << 40)
enum {
    GRAPH_MAX_NESTING = 200,
    GRAPH_MAX_STEPS = 1000000,
    GRAPH_MAX_STATE_BYTES = 1 << 20,
    GRAPH_MAX_ALIGNMENT = 32768,
    VIEW_MAX_RANK = TENSOR_MAX_RANK
};

struct variable {
    uint32_t id;
    unsigned element_bytes;
    uint64_t elements;
    const char *name;
    uint8_t *data;                  /* the initial value, or null; a single element if is_fill */
    const uint32_t *replica_values; /* what its elements hold on each replica, or null */
    bool is_constant, is_fill, is_scratch, is_interleaved;
    unsigned alignment;
    tile_ranges mapping;      /* in the order given; variable_mapping sorts it out */
    size_t tidy_ranges;       /* so many at its start are sorted and apart */
    uint64_t ranges_searched; /* among the others, since it was last sorted out */
    uint64_t mapped_until;    /* the elements before this one are known to have tiles */
    bool is_mapped_on_demand; /* an operation has chosen tiles for some of it */
    uint64_t *marks;          /* null or a bit for each element; clear between uses */
    const struct tensor *whole;
};

/* A view maps a tensor's flat index to an element of a variable. */
enum view_kind { VIEW_VARIABLE, VIEW_STRIDED, VIEW_CONCAT };
enum writability { WRITABILITY_UNKNOWN, WRITABILITY_YES, WRITABILITY_NO };

struct view_dimension {
    uint64_t count;
    int64_t stride;
};

/* Supplies positions [start, start + length) of each row of a concatenation. */
struct view_part {
    const struct view *view;
    uint64_t start, length;
};

struct view_shortcut;

struct view {
    enum view_kind kind;
    enum writability writability; /* worked out when first asked for */
    uint64_t elements;
    struct digest digest;
    struct variable *variable; /* VIEW_VARIABLE */

    const struct view *source; /* VIEW_STRIDED: indexes this */
    uint64_t offset;
    size_t count; /* of dimensions or parts */
    const struct view_dimension *dimensions;

    const struct view_part *parts; /* VIEW_CONCAT */
    uint64_t row;

    const struct view_shortcut *shortcut; /* may be null */
};

/* Elements offset, offset + stride, ... of a variable. */
struct run {
    struct variable *variable;
    uint64_t offset, count;
    int64_t stride;
};

/* The first run of the view's elements [begin, begin + count), which must not be empty. */
struct run view_run(const struct view *view, uint64_t begin, uint64_t count);
const struct view *view_of_variable(struct graph *graph, struct variable *variable);
/* The same elements in whichever order gives the longest runs, perhaps without repeats. */
const struct view *view_unordered(struct graph *graph, const struct view *view);

const struct tensor *tensor_create(struct graph *graph, ipusim_type type, unsigned rank,
                                   const uint64_t *shape, const struct view *view);
/* Fails the graph if the shape is beyond the limits. */
bool graph_check_shape(struct graph *graph, unsigned rank, const uint64_t *shape,
                       uint64_t *elements);
bool graph_check_type(struct graph *graph, ipusim_type type);
bool graph_check_tile(struct graph *graph, unsigned tile);
void *graph_fail_memory(struct graph *graph);
/* The first variable's name, for messages. */
const char *tensor_name(const struct tensor *tensor);

static inline bool tensor_ok(const struct tensor *tensor) {
    return tensor && graph_ok(tensor->graph);
}

/* Sorted, without overlaps or unmapped stretches. Null if memory runs out. */
const tile_ranges *variable_mapping(struct graph *graph, struct variable *variable);
/* Where operations have mapped part of a variable, maps what else of it the graph uses. */
void graph_complete_mappings(struct graph *graph);
/* The first range that ends after the element; ranges->count if there is none. */
size_t tile_ranges_find(const tile_ranges *ranges, uint64_t element);
/* How many of the run's first elements lie in [begin, end), which holds the first. */
uint64_t run_count_within(struct run run, uint64_t begin, uint64_t end);

static inline unsigned edge_layout_bytes(enum edge_layout layout) {
    return layout == EDGE_SPAN ? 8 : layout == EDGE_SCALED_128 ? 2 : 4;
}

/* What the vertex state itself holds. */
static inline enum edge_layout edge_outer_layout(const struct edge *edge) {
    return edge->is_table ? edge->table_layout : edge->layout;
}

struct connection {
    struct connection *next;
    struct edge edge;
    const struct tensor *tensor;
    uint64_t begin, count;
};

struct code_reference {
    struct code_reference *next;
    uint32_t offset;
    const struct codelet *codelet;
};

/* A user's vertex class. */
struct field {
    const char *name;
    ipusim_type type;
    bool is_value;   /* held in the state itself, at edge.offset */
    bool is_scalar;  /* an edge of exactly one element */
    uint32_t values; /* how many, if is_value */
    struct edge edge;
};

struct vertex_class {
    const char *name;
    struct codelet codelet;
    struct field *fields;
    size_t field_count;
    uint32_t state_bytes;
    const char *problem; /* why it cannot be used, or null */
};

struct vertex {
    struct compute_set *set;
    const struct codelet *codelet;
    unsigned tile;
    uint32_t order; /* within its compute set */
    uint32_t state_bytes;
    uint8_t *state;
    struct connection *connections;
    struct code_reference *references;
    const struct vertex_class *class; /* null for a built-in vertex */
    bool *field_is_set;
};

struct compute_set {
    struct graph *graph;
    uint32_t id;
    const char *name;
    ARRAY(struct vertex *) vertices;
};

/* Saved files hold these numbers. */
enum stream_kind { STREAM_TO_DEVICE = 0, STREAM_TO_HOST = 1, STREAM_REMOTE = 2 };

struct stream {
    struct graph *graph; /* null in an executable */
    uint32_t id;
    const char *name;
    enum stream_kind kind;
    ipusim_type type;
    uint64_t elements, repeats;
};

static inline uint64_t stream_bytes(const struct stream *stream) {
    return stream->elements * ipusim_type_size(stream->type);
}

struct exposure {
    const char *name;
    const struct tensor *tensor;
    ipusim_direction direction;
};

enum node_kind {
    NODE_SEQUENCE,
    NODE_EXECUTE,
    NODE_COPY,
    NODE_COPY_IN,
    NODE_COPY_OUT,
    NODE_REPEAT,
    NODE_WHILE,
    NODE_IF,
    NODE_CALL,
    NODE_SYNC,
    NODE_PRINT,
    NODE_REPLICA_COPY,
    NODE_SIDE_BY_SIDE
};

/* A program as it stood at some moment: programs only grow, so a count is enough. */
struct body {
    const struct program *program; /* null for an empty body */
    size_t count;
};

struct node {
    enum node_kind kind;
    const char *name;
    struct body body;  /* or the branch for true */
    struct body other; /* a loop's condition, or the branch for false */
    const struct compute_set *set;
    const struct stream *stream;
    const struct tensor *tensor; /* streamed or printed */
    const struct tensor *scalar; /* a predicate, or a remote buffer's index */
    const struct tensor **from, **to;
    size_t copies;
    const struct replica_copy *replica_copies;
    const struct stage *stages;
    uint32_t count; /* of a repeat, replica copies or stages; an ipusim_sync; 1 for program_node */
    const struct operation *operation; /* what a sequence computes, if that is known */
};

struct program {
    struct graph *graph;
    uint32_t id;
    ARRAY(struct node) nodes;
    unsigned nesting;
    uint64_t steps; /* counting each call as one */
};

void program_add_node(struct program *program, struct node node);

struct arena_block;

struct graph {
    struct sim_target target;
    unsigned replicas;
    struct tile_group group; /* the tiles that it seems to have, unless their count is 0 */
    size_t first_variable_of_group;
    struct error error;
    struct arena_block *arena;
    ARRAY(struct variable *) variables;
    ARRAY(struct compute_set *) sets;
    ARRAY(struct program *) programs;
    ARRAY(struct stream *) streams;
    ARRAY(struct exposure) exposures;
    ARRAY(struct vertex_class *) classes;
    struct name_table stream_names, class_names;
    struct name_table exposure_names[IPUSIM_DEVICE_TO_HOST + 1]; /* by direction */
    struct object_list objects;                                  /* the user's code */
    void *kernel_cache;
};

/* codelets.c: the user's own vertices. */
void graph_add_codelet_file(struct graph *graph, const char *path);
void graph_add_codelet_text(struct graph *graph, const char *name, const char *text);
void graph_declare_codelet(struct graph *graph, const char *name, ipusim_vertex_kind kind,
                           const char *entry, const char *fields);
/* Declares a class whose fields the caller fills in. */
struct vertex_class *graph_add_class(struct graph *graph, const char *name, ipusim_vertex_kind kind,
                                     const char *entry);
struct vertex *graph_add_named_vertex(struct compute_set *set, const char *name, unsigned tile);
void vertex_connect_field(struct vertex *vertex, const char *name, const struct tensor *tensor);
void vertex_set_field(struct vertex *vertex, const char *name, const void *data, uint64_t bytes);
/* Fails the graph if a field has been left out. */
bool vertex_check_fields(const struct vertex *vertex);
/* compiled.c: declares the classes of a .gp file. Other files have none. */
bool graph_declare_compiled(struct graph *graph, const char *path);
/* fields.c: fills in the class's fields and size from a declaration. */
bool vertex_class_parse(struct graph *graph, struct vertex_class *class, const char *text);
