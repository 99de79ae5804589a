/* Scheduling is a heuristic search, so searching afresh for another latency would change an
 * exchange's length by luck as much as by the latency. Instead the schedule for the real chip's
 * latency is carried over: its order is kept and mended until it is no worse, and rows wait so that
 * it is no better. */
#include <stdlib.h>

#include "sim/sort.h"
#include "src/exchange/plan.h"

enum {
    MOST_ROUNDS = 200,
    MOST_PLACEMENTS = 1 << 20, /* over all rounds, which bounds the time for a large exchange */
    PRIORITY_BIAS = 1 << 30
};

/* Deliveries that share one send. */
struct send {
    uint32_t first, count;
    int32_t real_start, best_start;
    int64_t priority; /* the lowest is placed first */
};

struct retiming {
    struct plan *plan;
    delivery_list *list;
    ARRAY(struct send) sends;
    struct sort_entry *order;
    int32_t goal, best;
};

static int32_t end_of(const struct delivery *delivery) {
    return delivery->start + delivery->to_store + delivery->cycles - 1 + STORE_DRAIN;
}

static void shift_stores(delivery_list *list, int32_t cycles) {
    for (size_t at = 0; at < list->count; at++)
        list->items[at].to_store = (int16_t)(list->items[at].to_store + cycles);
}

static void set_goals(struct retiming *retiming) {
    for (size_t at = 0; at < retiming->list->count; at++) {
        const struct delivery *delivery = &retiming->list->items[at];
        struct plan_tile *receiver = &retiming->plan->tiles[delivery->receiver];
        receiver->least_cycles = max_i32(receiver->least_cycles, end_of(delivery));
        retiming->goal = max_i32(retiming->goal, end_of(delivery));
    }
}

/* A multicast may have been split into several sends, so the list is sorted into those. */
static bool list_sends(struct retiming *retiming) {
    delivery_list *list = retiming->list;
    uint64_t multicast = 0;
    for (uint32_t at = 0; at < list->count; at++) {
        multicast += !list->items[at].follows;
        retiming->order[at] =
            (struct sort_entry){(uint64_t)list->items[at].start << 32 | multicast, at};
    }
    if (!sort_entries(retiming->order, list->count) || !deliveries_reorder(list, retiming->order))
        return false;
    for (uint32_t at = 0; at < list->count; at++) {
        struct delivery *delivery = &list->items[at];
        delivery->follows = at && retiming->order[at].key == retiming->order[at - 1].key;
        if (!delivery->follows && !ARRAY_PUSH(retiming->sends))
            return false;
        struct send *send = &retiming->sends.items[retiming->sends.count - 1];
        if (!delivery->follows)
            *send = (struct send){at, .real_start = delivery->start, .priority = delivery->start};
        send->count++;
    }
    return true;
}

/* A send that ends too late goes earlier in the next round's order. */
static bool place_send(struct retiming *retiming, struct send *send, int32_t not_before) {
    struct delivery *first = &retiming->list->items[send->first];
    for (uint32_t member = 0; member < send->count; member++)
        first[member].start = UNPLACED;
    int32_t start = plan_earliest(retiming->plan, first, send->count, not_before, INT32_MAX);
    int32_t lateness = 0;
    for (uint32_t member = 0; member < send->count; member++) {
        if (!plan_place(retiming->plan, &first[member], start))
            return false;
        lateness = max_i32(lateness, end_of(&first[member]) - retiming->goal);
    }
    if (lateness)
        send->priority -= lateness + first->cycles;
    return true;
}

static bool place_round(struct retiming *retiming, bool keeps_starts) {
    struct send *sends = retiming->sends.items;
    size_t count = retiming->sends.count;
    for (uint32_t at = 0; at < count; at++) {
        int64_t key = sends[at].priority + PRIORITY_BIAS;
        retiming->order[at] = (struct sort_entry){key > 0 ? (uint64_t)key : 0, at};
    }
    if (!sort_entries(retiming->order, count))
        return fail_memory(retiming->plan->error);
    plan_clear(retiming->plan);
    for (size_t at = 0; at < count; at++) {
        struct send *send = &sends[retiming->order[at].index];
        if (!place_send(retiming, send, keeps_starts ? send->real_start : 0))
            return false;
    }
    if (retiming->plan->cycles < retiming->best) {
        retiming->best = retiming->plan->cycles;
        for (size_t at = 0; at < count; at++)
            sends[at].best_start = retiming->list->items[sends[at].first].start;
    }
    return true;
}

static bool mend(struct retiming *retiming) {
    size_t rounds = min_u64(MOST_ROUNDS, 2 + MOST_PLACEMENTS / retiming->list->count);
    for (size_t round = 0; round < rounds && retiming->best > retiming->goal; round++)
        if (!place_round(retiming, round == 0))
            return false;
    for (size_t at = 0; at < retiming->sends.count; at++) {
        const struct send *send = &retiming->sends.items[at];
        for (uint32_t member = 0; member < send->count; member++)
            retiming->list->items[send->first + member].start = send->best_start;
    }
    return true;
}

bool plan_place_retimed(struct plan *plan, delivery_list *list, int32_t extra_latency) {
    if (!extra_latency || !list->count)
        return plan_place_all(plan, list);
    shift_stores(list, -extra_latency);
    if (!plan_place_all(plan, list))
        return false;
    shift_stores(list, extra_latency);
    struct retiming retiming = {plan, list, .order = malloc(list->count * sizeof *retiming.order),
                                .best = INT32_MAX};
    set_goals(&retiming);
    bool ok = retiming.order && list_sends(&retiming) ? mend(&retiming) : fail_memory(plan->error);
    free(retiming.order);
    free(retiming.sends.items);
    return ok;
}
