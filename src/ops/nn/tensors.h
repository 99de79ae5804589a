/* Constants, padding and the check of size that the layers of a network share. */
#pragma once

#include "src/graph/graph.h"

#define HALF_MAX 65504.0F

/* Refuses what is larger than all the tiles' SRAM, before any time is spent on it. */
bool check_room(struct graph *graph, const char *what, const char *name, uint64_t bytes);
/* A constant of any shape that takes one element's memory. */
const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value);
/* Puts copies of a tensor of one element around an axis. */
const struct tensor *pad_with(const struct tensor *x, unsigned axis, uint64_t before,
                              uint64_t after, const struct tensor *element);
