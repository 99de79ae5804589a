#include "src/exchange/timeline.h"

#include <string.h>

enum { GAPS_TRIED = 64 };

/* Work clusters at the end of a timeline, so the search gallops back from there. */
static size_t first_ending_after(const struct timeline *timeline, int32_t cycle) {
    const struct interval *taken = timeline->taken.items;
    size_t high = timeline->taken.count;
    size_t step = 1;
    for (; step <= high && taken[high - step].end > cycle; step *= 2)
        high -= step;
    size_t low = step <= high ? high - step + 1 : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (taken[middle].end > cycle)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int32_t timeline_search(const struct timeline *timeline, int32_t from, int32_t length) {
    const struct interval *taken = timeline->taken.items;
    size_t first = first_ending_after(timeline, from);
    size_t last = min_u64(timeline->taken.count, first + GAPS_TRIED);
    for (size_t at = first; at < last; at++) {
        if (from + length <= taken[at].start)
            return from;
        from = taken[at].end;
    }
    return timeline->taken.count ? timeline->end : from;
}

bool timeline_take(struct timeline *timeline, int32_t start, int32_t end) {
    size_t count = timeline->taken.count;
    if (count == timeline->taken.capacity && !ARRAY_RESERVE(timeline->taken, count + 1))
        return false;
    struct interval *taken = timeline->taken.items;
    size_t first = first_ending_after(timeline, start - 1);
    size_t after = first;
    for (; after < count && taken[after].start <= end; after++) {
        start = taken[after].start < start ? taken[after].start : start;
        end = taken[after].end > end ? taken[after].end : end;
    }
    if (after < count && after != first + 1)
        memmove(taken + first + 1, taken + after, (count - after) * sizeof *taken);
    taken[first] = (struct interval){start, end};
    timeline->taken.count = count + 1 - (after - first);
    timeline->end = end > timeline->end ? end : timeline->end;
    return true;
}
