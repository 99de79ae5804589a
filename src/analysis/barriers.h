/* How supersteps end, which is what ties the chips of a pod together. */
#pragma once

#include "src/trace/reader.h"

/* The end of one superstep. */
struct release {
    uint64_t start, end, ipu;
    uint64_t wait; /* of the last tile of the chip to arrive */
    size_t number; /* its owner's, for whatever else it keeps about the superstep */
};

typedef ARRAY(struct release) release_list;

static inline struct release release_of(const struct trace_superstep *step, size_t number) {
    return (struct release){step->start, step->end, step->ipu,
                            step->series[TRACE_SYNC].items[step->straggler], number};
}

/* In order of time, then of chip. */
void releases_sort(release_list *releases);

/* The releases of one cycle. */
struct meeting {
    const struct release *first, *end;
    const struct release *latest; /* the last to arrive, which waited least */
    bool is_shared;               /* the chips waited for each other */
};

/* The meeting that a member of the sorted list belongs to. */
struct meeting meeting_of(const release_list *releases, const struct release *member,
                          const struct trace_reader *reader);

/* What the tiles' exchange time in a superstep was spent on. */
enum transfer_kind { TRANSFER_ON_CHIP, TRANSFER_LINK, TRANSFER_HOST };

static inline enum transfer_kind transfer_kind_of(const struct trace_superstep *step) {
    const struct trace_off_chip *bytes = &step->off_chip;
    if (bytes->host_bytes_in || bytes->host_bytes_out)
        return TRANSFER_HOST;
    return bytes->link_bytes_in || bytes->link_bytes_out ? TRANSFER_LINK : TRANSFER_ON_CHIP;
}
