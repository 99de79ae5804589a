/* How a view lies in memory, and what to do when that is across its own order. */
#pragma once

#include "src/ops/common.h"

/* Of a dozen neighbours along an axis, near the tensor's middle, how many are so in memory. */
unsigned contiguous_pairs(const struct tensor *tensor, unsigned axis);

/* How many neighbours along an axis lie together on one tile, on average and near the middle. */
uint64_t mean_run(const struct tensor *tensor, unsigned axis);

/* A large transposed view would reach its readers one message an element. This gives a copy of
 * such a view, made in square blocks, and any other view as it is. */
const struct tensor *operand_in_order(struct program *steps, const struct tensor *operand);
