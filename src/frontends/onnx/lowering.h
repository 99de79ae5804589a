/* Lowering a model. It binds names to values (bind.c), finds those that the host needs (folded.c),
 * gives the inputs their types (inputs.c), and then takes the nodes in order (lower.c): each is
 * folded on the host (fold.c) or built for the tiles (operators.c). Failures go to the graph, and
 * false or null means that it has failed. */
#pragma once

#include "src/frontends/onnx/proto.h"
#include "src/ops/common.h"
#include "src/ops/nn/nn.h"
#include "src/ops/nn/order.h"
#include "src/ops/nn/tensors.h"

struct onnx_node;

/* How float is held under the option `half`. A node takes the last that any of its inputs has. */
enum precision {
    PRECISION_HALF,
    PRECISION_INTEGERS, /* float, so as not to round integers, until a softmax or normalisation */
    PRECISION_CAST      /* float, as the model asked, until it casts to another type */
};

struct onnx_value {
    const char *name;
    ipusim_type dtype;
    struct shape shape;
    const void *data;            /* if it is known at compile time */
    const struct tensor *tensor; /* made from `data` when the tiles first need it */
    const struct tensor *uncast; /* what an int64 was cast from, if that may not fit 32 bits */
    enum precision precision;
    struct onnx_value *float_form; /* of one that is held in half, for nodes that work in float */
    bool is_finite;                /* the tensor is half, and cannot hold an infinity */
    struct onnx_port *input;
    const char *shaped_node; /* a node whose result's shape depends on its elements, or null */
    bool is_folded;          /* its elements are needed on the host */
    bool is_constant;        /* folding could give its elements */
    bool is_too_wide;        /* a constant that the tiles may be unable to hold */
};

/* How a node is worked out on the host. */
enum folding {
    FOLDING_NONE,
    FOLDING_SOURCE, /* it reads no elements, and always gives known ones */
    FOLDING_VIEW,
    FOLDING_ELEMENTWISE
};

struct onnx_operator {
    const char *name;
    void (*lower)(struct onnx_node *node);
    int32_t code; /* for a function that serves several operators */
    struct {
        uint8_t least, most;
    } inputs;
    uint8_t extra_outputs; /* the most beyond the first */
    uint8_t least_opset;   /* before which its definition differs from that of opset 7 */
    uint8_t shape_inputs;  /* a bit for each input whose elements must be known */
    enum folding folding;
    const char *attributes; /* with spaces between; null for none */
};
enum { ANY_COUNT = UINT8_MAX };
/* Codes beside the ipusim_operators and ipusim_reductions. */
enum { CODE_CAST = -1, CODE_LOGARITHM = -2 };

/* A node. Inputs and outputs that it leaves out are null. */
struct onnx_node {
    struct lowering *lowering;
    const Onnx__NodeProto *proto;
    const struct onnx_operator *op;
    const char *name; /* unique in the model */
    struct onnx_value **inputs, **outputs;
    size_t input_count, output_count;
    struct graph *graph;
    struct program *steps; /* null while it is folded */
    int64_t opset;
    enum precision precision;
    bool is_folded;
};

struct lowering {
    const struct ipusim_model *model;
    struct graph *graph;
    struct onnx_options options; /* of which only `half` outlasts onnx_lower */
    struct onnx_lowered result;
    struct onnx_value *values;
    size_t value_count;
    struct onnx_node *nodes;
    size_t node_count;
    struct name_table value_numbers; /* by name, during onnx_lower */
    uint64_t weight_bytes, folded_elements;
};

/* operators.c. Null for what is not supported. */
const struct onnx_operator *onnx_operator_of(const Onnx__NodeProto *node);

/* bind.c */
bool check_support(const struct ipusim_model *model, struct error *error);
bool bind_names(struct lowering *lowering);
struct onnx_value *find_value(const struct lowering *lowering, const char *name);

/* lower.c: gathers steps, and the variables that are added meanwhile, under a node's name. */
struct node_builder {
    struct graph *graph;
    struct program *steps;
    size_t first_variable;
};
struct node_builder node_begin(struct graph *graph);
void node_end(const struct node_builder *builder, struct program *program, const char *name,
              bool has_barrier);

/* inputs.c */
bool lower_inputs(struct lowering *lowering, struct program *program);

const struct onnx_feed *find_feed(const struct onnx_options *options, const char *name);

/* folded.c: marks the nodes and values that are worked out on the host. */
void choose_folded(struct lowering *lowering);

/* indices.c: follows the indices of each Gather back through views and casts. It refuses constant
 * ones that are out of range, and gives the inputs' ports their checks. */
bool trace_indices(struct lowering *lowering);

/* fold.c */
void fold_node(struct onnx_node *node);
void lower_constant(struct onnx_node *node);
void lower_shape(struct onnx_node *node);
void lower_size(struct onnx_node *node);
void lower_range(struct onnx_node *node);

/* ---- value.c ---- */

bool dtype_is_supported(ipusim_type dtype);
/* What the tiles hold for a supported type. */
ipusim_type tile_type(bool half, ipusim_type dtype);
uint64_t value_elements(const struct onnx_value *value);
/* Gives the value the array's type, shape and data. */
bool value_take_array(struct graph *graph, struct onnx_value *value,
                      const struct onnx_array *array);
/* `order` may be null; otherwise a new constant has its axes in that order in memory. */
const struct tensor *value_tensor(struct lowering *lowering, struct onnx_value *value,
                                  const unsigned *order);
void value_make_variable(struct lowering *lowering, struct onnx_value *value);

/* ---- precision.c. The first is for the model, and the next three for each node in turn. ---- */

bool precision_plan(struct lowering *lowering);
void precision_choose(struct onnx_node *node);
/* May give the node a new list of inputs, with float forms in it. */
void precision_widen_inputs(struct onnx_node *node);
void precision_finish(struct onnx_node *node);
/* Rounds a float tensor to half, and keeps the original as its float form. */
void value_narrow(struct program *steps, struct onnx_value *value);
bool value_may_be_infinite(const struct onnx_value *value);
/* Among its inputs or its results. */
bool node_may_meet_infinity(const struct onnx_node *node);

/* ---- uncast.c ---- */

/* After a node is built: if it is a view, takes the same view of its input's `uncast`. */
void uncast_follow_view(struct onnx_node *node);
/* The int64 as float or half. */
const struct tensor *uncast_as_floating(struct program *steps, const struct tensor *uncast,
                                        ipusim_type type);
/* The int64 as [elements][2] of uint32, the low word first. */
const struct tensor *uncast_as_words(struct program *steps, const struct tensor *uncast);

/* ---- node.c: what the operators share. After a failure they give harmless defaults. ---- */

#define node_fail(node, ...) graph_fail((node)->graph, "invalid_model", __VA_ARGS__)

/* Null if the node has no such attribute. */
const Onnx__AttributeProto *attribute_find(const struct onnx_node *node, const char *name);
int64_t attribute_integer(struct onnx_node *node, const char *name, int64_t absent);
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
/* The same as a shape. */
bool node_shape(struct onnx_node *node, size_t input, struct shape *shape);
/* Counts a negative axis from the end. */
bool node_axis(struct onnx_node *node, int64_t axis, unsigned rank, unsigned *result);
/* A bit for each axis. */
bool node_axes(struct onnx_node *node, struct integers axes, unsigned rank, uint32_t *mask);

struct onnx_value *node_input(const struct onnx_node *node, size_t index);
const struct tensor *input_tensor(struct onnx_node *node, size_t index);
/* Fails unless the inputs from `first` to before `end` have one type. */
bool node_check_same_type(struct onnx_node *node, size_t first, size_t end);
bool node_check_floating(struct onnx_node *node, size_t index);
/* What the tiles hold for a result of this node. */
ipusim_type node_tile_type(const struct onnx_node *node, ipusim_type dtype);
bool node_wants(const struct onnx_node *node, size_t output);
void node_give(struct onnx_node *node, size_t output, const struct tensor *tensor,
               ipusim_type dtype);
/* The first output, with the type of the first input. */
void node_result(struct onnx_node *node, const struct tensor *tensor);

/* windows.c. `kernel` is the weights' spatial shape, or null to take it from the attribute. */
bool window_read(struct onnx_node *node, const struct tensor *x, const uint64_t *kernel,
                 struct window *window);
void lower_max_pool(struct onnx_node *node);
void lower_average_pool(struct onnx_node *node);

/* elementwise.c */
void lower_elementwise(struct onnx_node *node);
void lower_pow(struct onnx_node *node);
void lower_leaky_relu(struct onnx_node *node);
void lower_clip(struct onnx_node *node);
void lower_cast(struct onnx_node *node);
/* The type of an element-wise node's result, whose inputs are checked; TYPE_NONE on failure. */
ipusim_type elementwise_dtype(struct onnx_node *node);

/* shapes.c */
void lower_identity(struct onnx_node *node);
void lower_dropout(struct onnx_node *node);
void lower_reshape(struct onnx_node *node);
void lower_flatten(struct onnx_node *node);
void lower_squeeze(struct onnx_node *node);
void lower_unsqueeze(struct onnx_node *node);
void lower_transpose(struct onnx_node *node);
void lower_expand(struct onnx_node *node);
void lower_tile(struct onnx_node *node);
void lower_constant_of_shape(struct onnx_node *node);

/* slices.c */
void lower_concat(struct onnx_node *node);
void lower_split(struct onnx_node *node);
void lower_slice(struct onnx_node *node);
void lower_gather(struct onnx_node *node);
void lower_pad(struct onnx_node *node);

/* reductions.c */
void lower_reduce(struct onnx_node *node);
void lower_global_pool(struct onnx_node *node);
void lower_arg_extreme(struct onnx_node *node);
void lower_softmax(struct onnx_node *node);
void lower_batch_normalization(struct onnx_node *node);
void lower_layer_normalization(struct onnx_node *node);

/* products.c */
void lower_matmul(struct onnx_node *node);
void lower_gemm(struct onnx_node *node);
void lower_conv(struct onnx_node *node);
