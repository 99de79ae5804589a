#include "sim/fast/timeline.h"

void timeline_reset(struct timeline *timeline, const struct sim_target *target) {
    timeline->turn_cycles = (int64_t)target->workers;
    timeline->next_access = timeline->accesses;
    timeline->loop_count = timeline->run_count = 0;
    timeline->is_full = false;
}

static struct logged_run run_from_here(const struct timeline *timeline, uint64_t end) {
    return (struct logged_run){(int64_t)end, (size_t)(timeline->next_access - timeline->accesses),
                               timeline->loop_count};
}

void timeline_begin_run(struct timeline *timeline, uint64_t end) {
    timeline->is_full |= timeline->run_count == TIMELINE_RUNS;
    if (!timeline->is_full)
        timeline->runs[timeline->run_count++] = run_from_here(timeline, end);
}

void timeline_add_access(struct timeline *timeline, struct sim_access access, uint64_t cycle) {
    if (!timeline->is_on || timeline->is_full)
        return;
    int64_t turns_left =
        (timeline->runs[timeline->run_count - 1].end - (int64_t)cycle) / timeline->turn_cycles;
    *timeline->next_access++ = (struct logged_access){
        access.address + logged_kind(access.bytes, access.is_store), (int32_t)turns_left};
}

void timeline_add_loop(struct timeline *timeline, struct logged_loop loop) {
    timeline->is_full |= timeline->loop_count == TIMELINE_LOOPS;
    if (!timeline->is_full)
        timeline->loops[timeline->loop_count++] = loop;
}

/* The latest cycles in which a shared word may have been used, plus one; 0 for never. */
struct history {
    int64_t stored, used;
};

struct review {
    const struct shared_words *shared;
    struct history earlier_runs[MOST_SHARED_WORDS], so_far[MOST_SHARED_WORDS];
    int64_t turn_cycles;
    bool is_in_order;
    bool is_disordered[MOST_SHARED_WORDS];
    struct crowding *crowding; /* if set, it gets the uses of those words */
};

static void note_crowding(struct crowding *crowding, int64_t first, int64_t last) {
    int64_t start = (int64_t)crowding->start;
    for (int64_t step = first > start ? (first - start) / CROWDING_STEP : 0;
         step <= (last - start) / CROWDING_STEP && step < CROWDING_STEPS; step++)
        crowding->is_crowded[step] = true;
}

static void review_use(struct review *review, size_t number, bool is_store, int64_t first,
                       int64_t last) {
    const struct history *earlier = &review->earlier_runs[number];
    struct history *history = &review->so_far[number];
    if (first < (is_store ? earlier->used : earlier->stored)) {
        review->is_in_order = false;
        review->is_disordered[number] = true;
    }
    if (review->crowding && review->is_disordered[number])
        note_crowding(review->crowding, first, last);
    history->used = last >= history->used ? last + 1 : history->used;
    if (is_store && last >= history->stored)
        history->stored = last + 1;
}

static void review_access(struct review *review, const struct timeline *timeline,
                          struct logged_access access, int64_t end) {
    uint32_t word = (access.what & ISA_ADDRESS_MASK) / 4;
    int64_t cycle = end - timeline->turn_cycles * (int64_t)access.turns_left;
    for (unsigned left = (access.what >> LOGGED_WORDS_SHIFT) & 7; left; left--, word++)
        if (timeline->shared_numbers[word])
            review_use(review, timeline->shared_numbers[word] - 1U, access.what & LOGGED_STORE,
                       cycle, cycle);
}

static size_t first_shared_from(const struct shared_words *shared, uint32_t word) {
    size_t low = 0;
    for (size_t count = shared->count; count > 1; count -= count / 2)
        low += shared->words[low + count / 2] < word ? count / 2 : 0;
    return low + (shared->words[low] < word);
}

static void review_loop(struct review *review, const struct logged_loop *loop, int64_t end) {
    const struct stream *stream = &loop->stream;
    int32_t stride = stream->stride < 0 ? -stream->stride : stream->stride;
    int32_t final = (int32_t)stream->count - 1;
    int32_t lowest = (int32_t)stream->first - (stream->stride < 0 ? stride * final : 0);
    int64_t start = end - review->turn_cycles * (int64_t)loop->turns_left;
    for (size_t number = first_shared_from(review->shared, (uint32_t)lowest / 4);
         number < review->shared->count; number++) {
        /* The accesses that overlap the word start from `below` to `above`, counted from the
         * lowest. */
        int32_t above = (int32_t)(4 * review->shared->words[number]) + 3 - lowest;
        int32_t below = above - 2 - (int32_t)stream->bytes;
        if (below > stride * final)
            break;
        int32_t low = stride && below > 0 ? (below + stride - 1) / stride : 0;
        int32_t high = stride && above < stride * final ? above / stride : final;
        if (low > high)
            continue;
        int64_t first_pass = stream->stride < 0 ? final - high : low;
        int64_t last_pass = stream->stride < 0 ? final - low : high;
        review_use(review, number, stream->is_store,
                   start + review->turn_cycles * first_pass * loop->least_turns,
                   start + review->turn_cycles * ((last_pass + 1) * loop->most_turns - 1));
    }
}

static void review_runs(struct review *review, struct timeline *timeline, bool stops_at_disorder) {
    const struct shared_words *shared = review->shared;
    memset(review->so_far, 0, shared->count * sizeof *review->so_far);
    for (size_t number = 0; number < shared->count; number++)
        timeline->shared_numbers[shared->words[number]] = (uint16_t)(number + 1);
    timeline->runs[timeline->run_count] = run_from_here(timeline, 0);
    for (const struct logged_run *run = timeline->runs;
         run < timeline->runs + timeline->run_count && (review->is_in_order || !stops_at_disorder);
         run++) {
        memcpy(review->earlier_runs, review->so_far, shared->count * sizeof *review->so_far);
        for (size_t index = run->first_access; index < run[1].first_access; index++)
            review_access(review, timeline, timeline->accesses[index], run->end);
        for (size_t index = run->first_loop; index < run[1].first_loop; index++)
            review_loop(review, &timeline->loops[index], run->end);
    }
    for (size_t number = 0; number < shared->count; number++)
        timeline->shared_numbers[shared->words[number]] = 0;
}

static bool begin_review(struct review *review, const struct timeline *timeline,
                         const struct shared_words *shared) {
    review->shared = shared;
    review->turn_cycles = timeline->turn_cycles;
    review->is_in_order = true;
    review->crowding = NULL;
    return timeline->is_on && !timeline->is_full && shared->count <= MOST_SHARED_WORDS;
}

bool timeline_is_in_order(struct timeline *timeline, const struct shared_words *shared) {
    struct review review;
    if (!begin_review(&review, timeline, shared))
        return false;
    review_runs(&review, timeline, true);
    return review.is_in_order;
}

bool timeline_find_crowding(struct timeline *timeline, const struct shared_words *shared,
                            struct crowding *crowding) {
    struct review review;
    if (!begin_review(&review, timeline, shared))
        return false;
    memset(review.is_disordered, 0, sizeof review.is_disordered);
    review_runs(&review, timeline, false);
    memset(crowding->is_crowded, 0, sizeof crowding->is_crowded);
    review.crowding = crowding;
    review_runs(&review, timeline, false);
    return true;
}
