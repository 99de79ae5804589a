/* A model as this library holds it, apart from protobuf. Calls of the model's own functions have
 * been replaced by their bodies, and each graph's nodes stand after those that they read. */
#pragma once

#include "sim/array.h"
#include "src/support/names.h"
#include "src/support/npy.h"

/* ONNX's numbers for the element types that NumPy lacks. Their elements are held as codes: uint16
 * for bfloat16, int8 for the signed integers, and else uint8, one element to a byte. */
enum onnx_format {
    FORMAT_PLAIN = 0,
    FORMAT_BFLOAT16 = 16,
    FORMAT_E4M3FN = 17,
    FORMAT_E4M3FNUZ = 18,
    FORMAT_E5M2 = 19,
    FORMAT_E5M2FNUZ = 20,
    FORMAT_UINT4 = 21,
    FORMAT_INT4 = 22,
    FORMAT_E2M1 = 23,
    FORMAT_E8M0 = 24,
    FORMAT_UINT2 = 25,
    FORMAT_INT2 = 26
};

/* A tensor on the host: little-endian, in C order and aligned for its type. */
struct onnx_array {
    const char *name;
    struct npy_type type; /* the dtype is TYPE_NONE for strings and complex numbers */
    const void *data;
    int32_t format; /* FORMAT_PLAIN, or else ONNX's number for the type */
};

struct declared_axis {
    int64_t size;       /* -1 unless it is a number */
    const char *symbol; /* or null */
};

/* An input or output, as its graph declares it. */
struct declared_port {
    const char *name;
    bool is_tensor, has_shape;
    int32_t element; /* ONNX's number for the type */
    const struct declared_axis *axes;
    size_t rank;
};

enum attribute_kind {
    ATTRIBUTE_OTHER,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_TEXT,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_INTEGERS,
    ATTRIBUTE_TEXTS
};

/* A single number or text is a list of one. */
struct attribute {
    const char *name;
    enum attribute_kind kind;
    size_t count;
    union {
        const float *floats;
        const int64_t *integers;
        const char *const *texts;
        const struct onnx_array *tensor;
        const struct network *graph;
    };
};

struct name_list {
    const char **items; /* "" for one that is left out */
    size_t count;
};

struct network_node {
    const char *name;
    const char *operator_name; /* such as "Relu", or "com.microsoft.Attention" */
    int64_t opset;
    /* The node's own inputs are followed by the names that its graphs take from around it. */
    struct name_list inputs, outputs;
    size_t own_input_count;
    const struct attribute *attributes;
    size_t attribute_count;
};

struct port_list {
    const struct declared_port *items;
    size_t count;
};

/* The main graph, or a branch or the body of a loop. */
struct network {
    struct port_list inputs, outputs;
    struct {
        const struct onnx_array *items; /* in the file's order */
        size_t count;
    } initializers;
    struct {
        struct network_node *items;
        size_t count;
    } nodes;
    struct name_list captures; /* the names that it reads and does not define */
    const char *sparse_name;   /* of a sparse initializer, or null */
};

/* Null if the node has no such attribute. */
const struct attribute *network_attribute(const struct network_node *node, const char *name);
/* Orders the nodes, and moves none that need not move. Refuses a cycle. */
bool network_sort(struct network *network, struct error *error);
/* Adds the names that the graph reads and does not define. False means that memory ran out. */
typedef ARRAY(const char *) capture_list;
bool network_find_captures(const struct network *network, capture_list *captures);
