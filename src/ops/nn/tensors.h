/* Constants and padding that the layers of a network share. */
#pragma once

#include "src/ops/common.h"

#define HALF_MAX 65504.0F

/* A constant of any shape that takes one element's memory. */
const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value);
/* Puts copies of a tensor of one element around an axis. */
const struct tensor *pad_with(const struct tensor *x, unsigned axis, uint64_t before,
                              uint64_t after, const struct tensor *element);
