/* Training on the tiles: gradients, losses and optimisers for graphs, and sessions that train an
 * ONNX model. docs/training.md has the formulas and an example. */
#ifndef IPUSIM_TRAINING_H
#define IPUSIM_TRAINING_H

#include "ipusim/engine.h"
#include "ipusim/ops.h"

/* ---- In graphs. These calls follow the conventions of ipusim/ops.h. ---- */

/* Appends the backward pass of the steps that `program` holds so far, and stores in `gradients` a
 * new tensor for each of `tensors`: the derivative of sum(seed * loss), mapped like that tensor.
 * A null `seed` stands for 1. A step in the way that has no gradient is refused by name, with the
 * class "no_gradient". */
IPUSIM_API ipusim_status ipusim_op_gradients(ipusim_program *program, const ipusim_tensor *loss,
                                             const ipusim_tensor *seed,
                                             ipusim_tensor *const *tensors, uint32_t count,
                                             const char *name, ipusim_tensor **gradients,
                                             ipusim_error **error);
/* A copy of `x` that gradients treat as a constant. */
IPUSIM_API ipusim_status ipusim_op_stop_gradient(ipusim_program *program, const ipusim_tensor *x,
                                                 const char *name, ipusim_tensor **result,
                                                 ipusim_error **error);

typedef int32_t ipusim_loss;
enum {
    /* Of logits along the last axis. The targets are integer labels, which lack that axis, or
     * probabilities. A label that is no class adds 0. */
    IPUSIM_LOSS_CROSS_ENTROPY = 0,
    IPUSIM_LOSS_MEAN_SQUARED = 1 /* the targets have the prediction's shape */
};

/* A float scalar: the mean over all rows of logits, or over all elements. */
IPUSIM_API ipusim_status ipusim_op_loss(ipusim_program *program, ipusim_loss loss,
                                        const ipusim_tensor *prediction,
                                        const ipusim_tensor *targets, const char *name,
                                        ipusim_tensor **result, ipusim_error **error);

typedef int32_t ipusim_optimiser;
enum { IPUSIM_OPTIMISER_SGD = 0, IPUSIM_OPTIMISER_ADAM = 1, IPUSIM_OPTIMISER_LAMB = 2 };

typedef struct ipusim_optimiser_options {
    uint32_t size;
    ipusim_optimiser optimiser;
    double learning_rate; /* 0 for 0.01 with SGD, and 0.001 with the others */
    double momentum;      /* SGD only */
    double beta1;         /* Adam and LAMB only; 0 for 0.9 */
    double beta2;         /* likewise; 0 for 0.999 */
    double epsilon;       /* likewise; 0 for 1e-8 */
    double weight_decay;
    double loss_scale; /* the gradients are this many times too large; 0 for 1 */
} ipusim_optimiser_options;

/* Appends one update of the weights. Its state is new variables, which a load clears. In a
 * replicated graph the gradients are first averaged over the replicas. `learning_rate` is null, or
 * a float scalar that takes the place of the option. */
IPUSIM_API ipusim_status ipusim_op_optimise(ipusim_program *program,
                                            const ipusim_optimiser_options *options,
                                            const ipusim_tensor *learning_rate,
                                            ipusim_tensor *const *weights,
                                            ipusim_tensor *const *gradients, uint32_t count,
                                            const char *name, ipusim_error **error);

#endif
