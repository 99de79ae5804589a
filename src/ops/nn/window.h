/* The sliding windows of convolution and pooling, as views. The channels lie innermost, so that a
 * row of a window is one run of memory. */
#pragma once

#include "src/ops/nn/order.h"

enum { MOST_SPATIAL_AXES = 4 };

struct window_axis {
    uint64_t input, output, kernel, stride, dilation;
    uint64_t before, after; /* padding */
};

struct window {
    unsigned rank;
    struct window_axis axes[MOST_SPATIAL_AXES];
};

enum padding {
    PADDING_GIVEN,
    PADDING_NONE,
    /* Just enough for a window at every stride. An odd element goes to the end named. */
    PADDING_SAME_AFTER,
    PADDING_SAME_BEFORE
};

/* Works out the axis's output, and its padding unless that is given. With `rounds_up` the last
 * window may overhang the padding. False if no window fits. */
bool window_fit(struct window_axis *axis, enum padding padding, bool rounds_up);

/* The shuffle from [N][C][spatial...] to [N][spatial...][C]. */
struct axis_order channels_last_order(unsigned rank);
/* [N][C][spatial...] as [N * positions][taps][C], with `padding` beyond its edges. The tensor is
 * copied first unless its channels are innermost in memory. */
const struct tensor *window_patches(struct program *steps, const struct window *window,
                                    const struct tensor *x, double padding);
/* Views [N * positions][C] as [N][C][spatial...]. */
const struct tensor *window_result(const struct window *window, const struct tensor *rows,
                                   uint64_t batch, uint64_t channels);
