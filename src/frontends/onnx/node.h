/* A node's attributes, inputs and outputs: a part of lowering.h. After a failure these functions
 * give harmless defaults. */
#pragma once

#define node_fail(node, ...) graph_fail((node)->graph, "invalid_model", __VA_ARGS__)

bool node_is(const struct onnx_node *node, const char *operator_name);
bool node_is_cast(const struct onnx_node *node);

/* Null if the node has no such attribute. The second refuses one of another kind. */
const struct attribute *attribute_find(const struct onnx_node *node, const char *name);
const struct attribute *attribute_of_kind(struct onnx_node *node, const char *name,
                                          enum attribute_kind kind);
int64_t attribute_integer(struct onnx_node *node, const char *name, int64_t absent);
/* From 1 to INT32_MAX. With an `absent` of 0 the attribute is required. */
uint64_t attribute_count(struct onnx_node *node, const char *name, uint64_t absent);
double attribute_float(struct onnx_node *node, const char *name, double absent);
/* The index of the attribute's text in a list that ends with null; 0 if it is absent. */
unsigned attribute_choice(struct onnx_node *node, const char *name, const char *const *choices);

struct integers {
    const int64_t *items; /* null if they are absent */
    size_t count;
};
struct integers attribute_integers(struct onnx_node *node, const char *name);
/* What old opsets have as an attribute and new ones as an input. `name` may be null. */
struct integers node_integers(struct onnx_node *node, size_t input, const char *name);
/* A known input that is a scalar, or a shape. */
int64_t node_integer(struct onnx_node *node, size_t input, int64_t absent);
bool node_shape(struct onnx_node *node, size_t input, struct shape *shape);
/* Counts a negative axis from the end. */
bool node_axis(struct onnx_node *node, int64_t axis, unsigned rank, unsigned *result);
/* A bit for each axis. */
bool node_axes(struct onnx_node *node, struct integers axes, unsigned rank, uint32_t *mask);

struct onnx_value *node_input(const struct onnx_node *node, size_t index);

/* Whether the input is there, and its elements matter. */
static inline bool node_reads(const struct onnx_node *node, size_t index) {
    return node->inputs[index] && !(node->op->type_inputs & INPUT(index));
}

const struct tensor *input_tensor(struct onnx_node *node, size_t index);
const struct tensor *input_in_float(struct onnx_node *node, size_t index);
/* As int32. An index that does not fit stays out of range. */
const struct tensor *input_as_indices(struct onnx_node *node, size_t index);

/* Fails unless the inputs from `first` to before `end` have one type. */
bool node_check_same_type(struct onnx_node *node, size_t first, size_t end);
bool node_check_floating(struct onnx_node *node, size_t index);
bool node_check_integers(struct onnx_node *node, size_t index);
/* These two pass an input that is left out. */
bool node_check_rank(struct onnx_node *node, size_t index, unsigned least, unsigned most);
bool node_check_shape(struct onnx_node *node, size_t index, struct shape shape);

/* What the tiles hold for a result of this node. */
ipusim_type node_tile_type(const struct onnx_node *node, ipusim_type dtype);
bool node_wants(const struct onnx_node *node, size_t output);
/* Gives a wanted output its shape and type, and checks that a tensor of `type` would fit. */
bool node_describe(struct onnx_node *node, size_t output, const struct shape *shape,
                   ipusim_type type, ipusim_type dtype);
void node_give(struct onnx_node *node, size_t output, const struct tensor *tensor,
               ipusim_type dtype);
/* The first output, with the type of the first input. */
void node_result(struct onnx_node *node, const struct tensor *tensor);
/* Any output, converted to that type. */
void node_give_converted(struct onnx_node *node, size_t output, const struct tensor *tensor);
/* int32 positions among `count`, as an int64 output. */
void node_give_positions(struct onnx_node *node, size_t output, const struct tensor *positions,
                         uint64_t count);
