/* The cycles in which something, such as a lane, is taken. Starts as {0}. */
#pragma once

#include "sim/array.h"

struct interval {
    int32_t start, end;
};

struct timeline {
    int32_t end;                  /* of the last interval */
    ARRAY(struct interval) taken; /* in order, and with gaps between them */
};

int32_t timeline_search(const struct timeline *timeline, int32_t from, int32_t length);

/* A cycle from `from` on that starts `length` free ones: the first, unless that is many gaps away.
 */
static inline int32_t timeline_find(const struct timeline *timeline, int32_t from, int32_t length) {
    return from >= timeline->end ? from : timeline_search(timeline, from, length);
}

/* The cycles may be taken already. False when memory runs out. */
bool timeline_take(struct timeline *timeline, int32_t start, int32_t end);

static inline void timeline_clear(struct timeline *timeline) {
    timeline->end = 0;
    timeline->taken.count = 0;
}
