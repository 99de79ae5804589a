/* Lowering a model. It binds names to values (bind.c), finds those that the host needs (folded.c),
 * gives the inputs their types (inputs.c), and then takes the nodes in order (lower.c): each is
 * folded on the host (fold.c) or built for the tiles (operators.c). Failures go to the graph, and
 * false or null means that it has failed. */
#pragma once

#include "src/frontends/onnx/proto.h"
#include "src/ops/common.h"

struct call;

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
    void (*lower)(struct call *call);
    int32_t code; /* for a function that serves several operators */
    uint8_t least_inputs, most_inputs, most_outputs;
    uint8_t least_opset;  /* before which its definition differs from that of opset 7 */
    uint8_t shape_inputs; /* a bit for each input whose elements must be known */
    enum folding folding;
    const char *attributes; /* with spaces between */
};
enum { ANY_COUNT = UINT8_MAX };
/* A code beside the ipusim_operators. */
enum { CODE_CAST = -1 };

/* A node. Inputs and outputs that it leaves out are null. */
struct call {
    struct lowering *lowering;
    const Onnx__NodeProto *node;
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
    struct call *calls;
    size_t call_count;
    struct json_t *value_numbers; /* by name, during onnx_lower */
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
void node_end(const struct node_builder *node, struct program *program, const char *name,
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
void fold_call(struct call *call);
void lower_constant(struct call *call);
void lower_shape(struct call *call);
void lower_size(struct call *call);
void lower_range(struct call *call);

/* ---- value.c ---- */

#define HALF_MAX 65504.0F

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
/* Refuses what is larger than all the tiles' SRAM, before any time is spent on it. */
bool check_room(struct graph *graph, const char *what, const char *name, uint64_t bytes);

/* ---- precision.c. The first is for the model, and the next three for each node in turn. ---- */

bool precision_plan(struct lowering *lowering);
void precision_choose(struct call *call);
/* May give the node a new list of inputs, with float forms in it. */
void precision_widen_inputs(struct call *call);
void precision_finish(struct call *call);
/* Rounds a float tensor to half, and keeps the original as its float form. */
void value_narrow(struct program *steps, struct onnx_value *value);
bool value_may_be_infinite(const struct onnx_value *value);
/* Among its inputs or its results. */
bool call_may_meet_infinity(const struct call *call);

/* ---- uncast.c ---- */

/* After a node is built: if it is a view, takes the same view of its input's `uncast`. */
void uncast_follow_view(struct call *call);
/* The int64 as float or half. */
const struct tensor *uncast_as_floating(struct program *steps, const struct tensor *uncast,
                                        ipusim_type type);
/* The int64 as [elements][2] of uint32, the low word first. */
const struct tensor *uncast_as_words(struct program *steps, const struct tensor *uncast);

/* ---- call.c: what the operators share. After a failure they give harmless defaults. ---- */

#define call_fail(call, ...) graph_fail((call)->graph, "invalid_model", __VA_ARGS__)

/* Null if the node has no such attribute. */
const Onnx__AttributeProto *attribute_find(const struct call *call, const char *name);
int64_t attribute_integer(struct call *call, const char *name, int64_t absent);
double attribute_float(struct call *call, const char *name, double absent);
/* The index of the attribute's text in a list that ends with null; 0 if it is absent. */
unsigned attribute_choice(struct call *call, const char *name, const char *const *choices);

struct integers {
    const int64_t *items; /* null if they are absent */
    size_t count;
};
struct integers attribute_integers(struct call *call, const char *name);
/* What old opsets have as an attribute and new ones as an input. `name` may be null. */
struct integers call_integers(struct call *call, size_t input, const char *name);
/* The same as a shape. */
bool call_shape(struct call *call, size_t input, struct shape *shape);
/* Counts a negative axis from the end. */
bool call_axis(struct call *call, int64_t axis, unsigned rank, unsigned *result);
/* A bit for each axis. */
bool call_axes(struct call *call, struct integers axes, unsigned rank, uint32_t *mask);

struct onnx_value *call_input(const struct call *call, size_t index);
const struct tensor *input_tensor(struct call *call, size_t index);
/* Fails unless the inputs from `first` to before `end` have one type. */
bool call_check_same_type(struct call *call, size_t first, size_t end);
bool call_check_floating(struct call *call, size_t index);
/* What the tiles hold for a result of this node. */
ipusim_type call_tile_type(const struct call *call, ipusim_type dtype);
bool call_wants(const struct call *call, size_t output);
void call_give(struct call *call, size_t output, const struct tensor *tensor, ipusim_type dtype);
/* The first output, with the type of the first input. */
void call_result(struct call *call, const struct tensor *tensor);
/* A constant of any shape that takes one element's memory. */
const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value);

/* ---- layout.c. A transposed tensor stays where it is, and work on it follows its memory. ---- */

struct axis_order {
    unsigned rank, axes[TENSOR_MAX_RANK]; /* the outermost in memory first */
};
struct axis_order order_in_memory(const struct tensor *tensor);
/* The inverse of tensor_shuffle. */
const struct tensor *tensor_unshuffle(const struct tensor *tensor, const unsigned *order);
/* Gives the operands as expressions whose axes are in the memory order of the largest. */
struct axis_order align_operands(const struct tensor *const *operands, size_t count,
                                 const struct expr **aligned);
const struct tensor *evaluate_aligned(struct program *steps, const struct expr *expr,
                                      const struct axis_order *order, const char *name);
/* expr_convert, in memory order. A tensor that has the type is given back. */
const struct tensor *convert_aligned(struct program *steps, const struct tensor *x,
                                     ipusim_type type);
/* op_reduce, in memory order and keeping the axes. */
const struct tensor *reduce_aligned(struct program *steps, ipusim_reduction reduction,
                                    const struct tensor *x, uint32_t axes, const char *name);
/* A copy whose memory has the order of its axes. */
const struct tensor *ordered_copy(struct program *steps, const struct tensor *x, const char *name);

/* ---- windows.c: the sliding windows of convolution and pooling ---- */

enum { MOST_SPATIAL_AXES = 4 };

struct window_axis {
    uint64_t input, output, kernel, stride, dilation;
    uint64_t before, after; /* padding */
};

struct window {
    unsigned rank;
    struct window_axis axes[MOST_SPATIAL_AXES];
};

/* `kernel` is the weights' spatial shape, or null to take it from the attribute. */
bool window_read(struct call *call, const struct tensor *x, const uint64_t *kernel,
                 struct window *window);
/* [N][C][spatial...] as [N][spatial...][C], which is copied unless its memory has that order. */
const struct tensor *channels_last(struct program *steps, const struct tensor *x);
/* Views [N][spatial...][C] as [N * positions][taps][C]. */
const struct tensor *window_patches(const struct window *window, const struct tensor *x,
                                    double padding);
/* Views [N * positions][C] as [N][C][spatial...]. */
const struct tensor *window_result(const struct window *window, const struct tensor *rows,
                                   uint64_t batch, uint64_t channels);
void lower_max_pool(struct call *call);
void lower_average_pool(struct call *call);

/* elementwise.c */
void lower_elementwise(struct call *call);
void lower_pow(struct call *call);
void lower_leaky_relu(struct call *call);
void lower_clip(struct call *call);
void lower_cast(struct call *call);
/* The type of an element-wise node's result, whose inputs are checked; TYPE_NONE on failure. */
ipusim_type elementwise_dtype(struct call *call);

/* shapes.c */
void lower_identity(struct call *call);
void lower_dropout(struct call *call);
void lower_reshape(struct call *call);
void lower_flatten(struct call *call);
void lower_squeeze(struct call *call);
void lower_unsqueeze(struct call *call);
void lower_transpose(struct call *call);
void lower_expand(struct call *call);
void lower_tile(struct call *call);
void lower_constant_of_shape(struct call *call);

/* slices.c */
void lower_concat(struct call *call);
void lower_split(struct call *call);
void lower_slice(struct call *call);
void lower_gather(struct call *call);
void lower_pad(struct call *call);
/* Puts copies of a tensor of one element around an axis. */
const struct tensor *pad_with(const struct tensor *x, unsigned axis, uint64_t before,
                              uint64_t after, const struct tensor *element);

/* reductions.c */
void lower_reduce(struct call *call);
void lower_global_pool(struct call *call);
void lower_arg_extreme(struct call *call);
void lower_softmax(struct call *call);
void lower_batch_normalization(struct call *call);
void lower_layer_normalization(struct call *call);

/* products.c */
void lower_matmul(struct call *call);
void lower_gemm(struct call *call);
void lower_conv(struct call *call);
