/* ONNX models: reading one, lowering it into a graph, and writing it back. */
#pragma once

#include "src/graph/graph.h"
#include "src/support/handle.h"
#include "src/support/names.h"
#include "src/support/npy.h"

struct Onnx__ModelProto;

#define ONNX_MAX_FILE_BYTES ((size_t)INT32_MAX) /* protobuf's own limit */
enum { ONNX_LEAST_OPSET = 7, ONNX_MOST_OPSET = 17 };

/* A tensor on the host: little-endian, in C order and aligned for its type. */
struct onnx_array {
    const char *name;
    struct npy_type type;
    const void *data;
};

/* The public ipusim_model. It does not change; share it with handle_retain, and free it with
 * ipusim_release. */
struct ipusim_model {
    struct handle handle;
    char *name; /* for messages: the path, if it has one */
    struct Onnx__ModelProto *proto;
    int64_t opset;
    ARRAY(struct onnx_array) initializers; /* in the file's order */
    struct name_table initializer_numbers; /* by name */
};

extern const struct handle_type model_type;

/* External weights are read from beside `path`, and refused if that is null. The caller releases
 * the model, also after a failure. */
bool onnx_model_parse(const char *path, const void *bytes, size_t size, struct ipusim_model **model,
                      struct error *error);
bool onnx_model_read(const char *path, struct ipusim_model **model, struct error *error);
/* Null if there is none. */
const struct onnx_array *onnx_model_initializer(const struct ipusim_model *model, const char *name);
/* Appends the model as one file, with these initializers in place of its own. Each must have the
 * type and shape of the one that it replaces. */
bool onnx_model_write(const struct ipusim_model *model, const struct onnx_array *replacements,
                      size_t count, struct buffer *bytes, struct error *error);

/* Reads a .npy file or a TensorProto, whichever the bytes are. `name` is for messages. */
bool onnx_array_parse(const char *name, const void *bytes, size_t size, struct npy_array *array,
                      struct error *error);
bool onnx_array_read(const char *path, struct npy_array *array, struct error *error);
/* Checks and copies what a caller of the ABI gives. */
bool onnx_array_make(const char *dtype, const uint64_t *shape, uint32_t rank, const void *data,
                     uint64_t bytes, struct npy_array *array, struct error *error);

/* What the caller knows of an input. One that has no feed takes the shape that the model declares,
 * with the symbolic dimensions that other feeds have fixed. */
struct onnx_feed {
    struct onnx_array array; /* `data` may be null unless the input determines a shape */
    /* If not null, it stands for the input, or for an initializer, and only the array's name is
     * used. It has the type that the tiles would hold. Otherwise an input gets a new variable. */
    const struct tensor *tensor;
};

struct onnx_options {
    const struct onnx_feed *feeds;
    size_t feed_count;
    /* Names of initializers that become variables, mapped linearly and with their values as
     * initial ones, in place of constants. */
    const char *const *variables;
    size_t variable_count;
    bool half; /* float tensors are half on the tiles; inputs' variables stay float */
    /* Each node's steps are a program_node, so that a trace can tell the nodes apart. */
    bool barriers;
};

enum { MOST_INDEX_CASTS = 8 };

/* Elements of an input that reach a Gather as its indices, through views and casts alone. */
struct index_check {
    struct index_check *next;
    const char *node;
    uint64_t limit;                      /* the length of the node's axis */
    ipusim_type casts[MOST_INDEX_CASTS]; /* the one nearest to the node first */
    unsigned cast_count;
    bool *is_index; /* for each element */
};

/* On the tiles int64 is int32. */
struct onnx_port {
    const char *name;
    ipusim_type dtype; /* as the model has it */
    const struct tensor *tensor;
    const struct tensor *uncast; /* what an int64 output was cast from, if it may exceed 32 bits */
    bool is_folded; /* an input that determines a shape, so that its value is compiled in */
    struct index_check *index_checks;
};

struct lowering;

/* Lives as long as the graph, and uses the model's strings. */
struct onnx_lowered {
    struct onnx_port *inputs;  /* variables, not exposed; initializers are not among them */
    struct onnx_port *outputs; /* any views */
    size_t input_count, output_count;
    const char *clamped_name; /* of a tensor with values beyond the range of half, or null */
    struct lowering *lowering;
};

/* Appends the model's nodes to the program, by the functions of src/ops/ops.h and views alone.
 * A failure stays in the graph and gives null. */
const struct onnx_lowered *onnx_lower(const struct ipusim_model *model, struct graph *graph,
                                      struct program *program, const struct onnx_options *options);
/* The tensor of an input, initializer or node's output. Fails the graph if there is none. */
const struct tensor *onnx_lowered_tensor(const struct onnx_lowered *lowered, const char *name);
