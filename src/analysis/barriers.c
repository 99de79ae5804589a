#include "src/analysis/barriers.h"

#include <stdlib.h>

static int by_time(const void *left, const void *right) {
    const struct release *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    if (a->ipu != b->ipu)
        return a->ipu < b->ipu ? -1 : 1;
    return a->number < b->number ? -1 : a->number > b->number;
}

void releases_sort(release_list *releases) {
    if (releases->count)
        qsort(releases->items, releases->count, sizeof *releases->items, by_time);
}

/* Chips in lockstep also leave barriers of their own in the same cycle, but then each has waited
 * for just that barrier's latency. */
struct meeting meeting_of(const release_list *releases, const struct release *member,
                          const struct trace_reader *reader) {
    struct meeting meeting = {.first = member, .end = member};
    while (meeting.first > releases->items && meeting.first[-1].end == member->end)
        meeting.first--;
    while (meeting.end < releases->items + releases->count && meeting.end->end == member->end)
        meeting.end++;
    meeting.latest = meeting.first;
    if (meeting.end - meeting.first == 1)
        return meeting;
    uint64_t own_latency = trace_known_parameter(reader, SIM_PARAMETER_sync_internal);
    for (const struct release *release = meeting.first; release < meeting.end; release++) {
        meeting.is_shared |= release->wait != own_latency;
        if (release->wait < meeting.latest->wait)
            meeting.latest = release;
    }
    return meeting;
}
