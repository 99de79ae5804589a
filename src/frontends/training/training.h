/* Gradients, losses and optimisers, for builders inside the library. include/ipusim/training.h says
 * what they do, and they follow the conventions of src/ops/ops.h. */
#pragma once

#include "ipusim/training.h"
#include "src/ops/ops.h"

/* `seed` may be null. */
bool op_gradients(struct program *program, const struct tensor *loss, const struct tensor *seed,
                  const struct tensor *const *tensors, size_t count, const char *name,
                  const struct tensor **gradients);
const struct tensor *op_stop_gradient(struct program *program, const struct tensor *x,
                                      const char *name);

/* The float terms whose mean is the loss: one for each element, or for each row of logits. */
const struct tensor *op_loss_terms(struct program *program, ipusim_loss loss,
                                   const struct tensor *prediction, const struct tensor *targets,
                                   const char *name);
const struct tensor *op_loss(struct program *program, ipusim_loss loss,
                             const struct tensor *prediction, const struct tensor *targets,
                             const char *name);

/* Copies a caller's options, checks them and fills in the defaults. */
bool optimiser_read(ipusim_optimiser_options *ours, const ipusim_optimiser_options *theirs,
                    struct error *error);
/* `options` come from optimiser_read. `rate` may be null. */
bool op_optimise(struct program *program, const ipusim_optimiser_options *options,
                 const struct tensor *rate, const struct tensor *const *weights,
                 const struct tensor *const *gradients, size_t count, const char *name);
