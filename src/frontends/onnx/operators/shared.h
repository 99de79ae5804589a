/* What the operators share. Each file of this folder lowers one family, and ends with its table.
 * No call has two arguments that both add steps or variables: their order would be the compiler's
 * choice, and it decides the cycles. */
#pragma once

#include <inttypes.h>
#include <math.h>

#include "src/frontends/onnx/lowering.h"

/* A row with no name ends each. */
extern const struct onnx_operator attention_operators[], cast_operators[], control_operators[],
    einsum_operators[], elementwise_operators[], indexing_operators[], loss_operators[],
    mask_operators[], normalisation_operators[], product_operators[], quantising_operators[],
    recurrent_operators[], reduction_operators[], resize_operators[], shape_operators[],
    slice_operators[], source_operators[], window_operators[];

#define SIZES(...) ((struct shape){COUNT_OF(((uint64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define RESHAPED(x, ...) with_shape(x, SIZES(__VA_ARGS__))
#define SHUFFLED(x, ...) tensor_shuffle(x, (unsigned[]){__VA_ARGS__})
#define WINDOW "auto_pad kernel_shape pads strides dilations "

static inline const struct tensor *with_shape(const struct tensor *x, struct shape shape) {
    return tensor_reshape(x, shape.rank, shape.sizes);
}

static inline const struct expr *as_float(const struct tensor *x) {
    return expr_cast(expr_tensor(x), IPUSIM_FLOAT);
}

/* ---- shared.c ---- */

/* A vector, with size 1 in the other axes of this rank. */
const struct tensor *along_axis(const struct tensor *vector, unsigned rank, unsigned axis);
/* The constant first, first + 1, ... as such a vector. */
const struct tensor *counting(struct graph *graph, ipusim_type type, int64_t first, uint64_t count,
                              unsigned rank, unsigned axis);
/* With a new axis of size 1. */
const struct tensor *with_axis(const struct tensor *x, unsigned axis);
/* [outer][axis][inner] */
const struct tensor *around_axis(const struct tensor *x, unsigned axis);
/* A negative amount cuts elements off. */
const struct tensor *pad_or_cut(const struct tensor *x, unsigned axis, int64_t before,
                                int64_t after, double value);
/* Of floats, in as few loops as will do. */
const struct tensor *sum_of(struct onnx_node *node, const struct tensor *const *terms,
                            size_t count);

/* ---- elementwise.c and casts.c ---- */

/* Settles the node's code, checks its inputs, and gives its result's type; TYPE_NONE on failure. */
ipusim_type elementwise_dtype(struct onnx_node *node);
/* ONNX's number for the type that a cast gives. */
int64_t cast_element(struct onnx_node *node);
/* The numbers that codes of this format stand for, and the reverse. */
const struct expr *format_decode(int32_t format, const struct expr *codes);
const struct expr *format_encode(struct onnx_node *node, int32_t format, const struct expr *x);

/* ---- slices.c: the entries of an axis at known indices, which are in range. ---- */

const struct tensor *take_known(struct onnx_node *node, const struct tensor *x, unsigned axis,
                                struct integers indices);

/* ---- reductions.c ---- */

bool reduction_axes(struct onnx_node *node, uint32_t *axes);
struct shape reduced_shape(struct onnx_node *node, uint32_t axes);
/* A view with a row for each result. */
const struct tensor *rows_to_reduce(const struct tensor *x, uint32_t axes);

/* ---- windows.c ---- */

/* An attribute with an entry for each axis, or else `least` for each. */
bool window_list(struct onnx_node *node, const char *name, size_t count, uint64_t least,
                 uint64_t *values);
/* `kernel` is the weights' spatial shape, or null to take it from the attribute. */
bool window_read(struct onnx_node *node, const struct tensor *x, const uint64_t *kernel,
                 struct window *window);
/* The reverse of taking windows: adds the taps of [N][position][tap]...[C] into [N][spatial...][C].
 * `input` counts an axis's positions, and `output` its entries after the padding `before`. */
const struct tensor *overlap_windows(struct onnx_node *node, const struct window *window,
                                     const struct tensor *taps);

/* ---- products.c ---- */

/* Checks a convolution's weights and bias, which are these inputs, against its first input. */
bool check_convolution(struct onnx_node *node, size_t weights, size_t bias);
