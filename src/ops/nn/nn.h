/* The layers of neural networks, made of the operations of src/ops/ops.h, through which they have
 * gradients. They keep that file's conventions, but append their steps without a sequence around
 * them, and trust the caller to have checked that shapes and types agree. An image is
 * [N][C][spatial...], in any order in memory. */
#pragma once

#include "src/ops/nn/window.h"

/* ---- Products ---- */

/* op_matmul with sums in float, since a long sum in half loses most of its digits. Ask for a float
 * result if it is yet to be scaled or shifted: it may be beyond half's range until then. `label`
 * names the result in the refusal of one that is too large. */
const struct tensor *nn_product(struct program *steps, const struct tensor *a,
                                const struct tensor *b, bool float_result, const char *label);
/* The sum of two float expressions, as `type`. A bias that is a mask may be infinite. */
const struct tensor *nn_add_bias(struct program *steps, const struct expr *product,
                                 const struct expr *bias, ipusim_type type, bool may_be_infinite);

struct convolution {
    const struct window *window;
    uint64_t groups;
    /* [filters][C / groups][kernel...]. They are fetched in the longest runs if their memory has
     * channels_last_order. */
    const struct tensor *weights;
    const struct tensor *bias; /* [filters], or null */
    bool bias_may_be_infinite;
    const char *label; /* as for nn_product */
};

const struct tensor *nn_convolve(struct program *steps, const struct tensor *x,
                                 const struct convolution *convolution);

/* ---- Pooling ---- */

struct max_pool {
    const struct tensor *result;
    /* What nn_max_pool_positions needs. */
    const struct window *window;
    const struct tensor *x, *patches, *maxima;
};

struct max_pool nn_max_pool(struct program *steps, const struct tensor *x,
                            const struct window *window);
/* For each maximum, the index of its first occurrence in the flattened image, as int32. With
 * `column_major` the index counts along the first spatial axis fastest. */
const struct tensor *nn_max_pool_positions(struct program *steps, const struct max_pool *pool,
                                           bool column_major);
const struct tensor *nn_average_pool(struct program *steps, const struct tensor *x,
                                     const struct window *window, bool counts_padding);
/* Reduces each spatial axis to size 1. */
const struct tensor *nn_global_pool(struct program *steps, ipusim_reduction reduction,
                                    const struct tensor *x);

/* ---- Normalisation ---- */

/* op_softmax, in the order of the tensor's memory. */
const struct tensor *nn_softmax(struct program *steps, const struct tensor *x, unsigned axis,
                                bool logarithm);

struct moments {
    const struct tensor *mean, *variance;
};

/* In float, over the axes whose bits are set, which stay with size 1. */
struct moments nn_moments(struct program *steps, const struct tensor *x, uint32_t axes);
/* running * momentum + current * (1 - momentum), in the type of `running`. `current` is float. */
const struct tensor *nn_running_average(struct program *steps, const struct tensor *running,
                                        const struct tensor *current, double momentum);

/* (x - mean) / sqrt(variance + epsilon) * scale + bias, where all broadcast to x. */
struct normalisation {
    const struct tensor *scale;
    const struct tensor *bias; /* may be null */
    double epsilon;
};

const struct tensor *nn_batch_norm(struct program *steps, const struct tensor *x,
                                   struct moments moments, const struct normalisation *how);

struct layer_norm {
    const struct tensor *result;
    const struct tensor *mean, *inverse_deviation; /* float */
};

/* Takes the moments of x itself, over the axes from `first_axis` on. */
struct layer_norm nn_layer_norm(struct program *steps, const struct tensor *x, unsigned first_axis,
                                const struct normalisation *how);
