/* What a graph is made of, for the files that build and compile it. */
#pragma once

#include "src/executable/manifest.h"
#include "src/graph/program.h"
#include "src/graph/tile_set.h"
#include "src/graph/variable.h"
#include "src/support/digest.h"
#include "src/support/names.h"
#include "src/toolchain/object.h"

#define GRAPH_MAX_ELEMENTS ((uint64_t)1 << 40)
enum {

    GRAPH_MAX_STATE_BYTES = 1 << 20,
    GRAPH_MAX_ALIGNMENT = 32768,
    VIEW_MAX_RANK = TENSOR_MAX_RANK
};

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

struct exposure {
    const char *name;
    const struct tensor *tensor;
    ipusim_direction direction;
};

struct arena_block;

struct graph {
    struct sim_target target;
    unsigned replicas;
    const struct tile_set *tiles; /* the set in use */
    size_t first_variable_since_switch;
    bool has_virtual_graphs;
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
