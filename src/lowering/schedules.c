#include "src/lowering/schedules.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

enum { MOST_THREADS = 4, TRANSFERS_WORTH_A_THREAD = 20000 };

struct batch {
    struct schedules *schedules;
    atomic_size_t next;
};

static void schedule_step(const struct layout *layout, struct schedule *schedule) {
    const struct lowered_step *step = schedule->step;
    size_t count = step->exchange.transfers.items[0].pairs ? 0 : transfer_count(step);
    struct exchange_transfer *transfers = malloc((count + 1) * sizeof *transfers);
    if (!transfers) {
        fail_memory(&schedule->error);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct transfer next = step->exchange.transfers.items[i];
        transfers[i] = (struct exchange_transfer){
            tile_of(layout, next.from), address_of(layout, next.from), tile_of(layout, next.to),
            address_of(layout, next.to), next.bytes / 4};
    }
    pod_exchange_schedule(&layout->graph->target, transfers, count, &schedule->exchange,
                          &schedule->error);
    free(transfers);
}

static void work_through(void *argument) {
    struct batch *batch = argument;
    struct schedules *schedules = batch->schedules;
    for (size_t index; (index = atomic_fetch_add(&batch->next, 1)) < schedules->count;)
        schedule_step(schedules->layout, &schedules->ready[index]);
}

static void schedule_from(struct schedules *schedules, const struct lowered_step *step) {
    const struct lowered_step *end =
        schedules->lowered->steps.items + schedules->lowered->steps.count;
    size_t transfers = 0, largest = 0;
    schedules->next = schedules->count = 0;
    for (; step < end && schedules->count < SCHEDULES_AHEAD; step++) {
        if (transfer_count(step))
            schedules->ready[schedules->count++] = (struct schedule){.step = step};
        transfers += transfer_count(step);
        largest = max_u64(largest, transfer_count(step));
    }
    size_t wanted = min_u64((transfers - largest) / TRANSFERS_WORTH_A_THREAD, MOST_THREADS - 1);
    struct batch batch = {.schedules = schedules};
    uv_thread_t helpers[MOST_THREADS - 1];
    size_t started = 0;
    while (started < wanted && started + 1 < uv_available_parallelism() &&
           uv_thread_create(&helpers[started], work_through, &batch) == 0)
        started++;
    work_through(&batch);
    while (started)
        uv_thread_join(&helpers[--started]);
}

bool schedules_take(struct schedules *schedules, const struct lowered_step *step,
                    struct pod_exchange *exchange, struct error *error) {
    if (schedules->next == schedules->count)
        schedule_from(schedules, step);
    struct schedule *schedule = &schedules->ready[schedules->next++];
    *exchange = schedule->exchange;
    if (schedule->error.status == IPUSIM_OK)
        return true;
    error_move(error, &schedule->error);
    return false;
}

void schedules_free(struct schedules *schedules) {
    for (; schedules->next < schedules->count; schedules->next++) {
        pod_exchange_free(&schedules->ready[schedules->next].exchange);
        error_clear(&schedules->ready[schedules->next].error);
    }
}
