/* Transfers, checked and put in the form that the scheduler works on. */
#pragma once

#include "sim/array.h"
#include "sim/geometry.h"
#include "sim/memory.h"
#include "sim/sort.h"
#include "src/exchange/schedule.h"

enum {
    UNPLACED = -1,
    WINDOW_BYTES = 1 << 20, /* what the address fields of the instructions reach from a base */
    MAX_DELIVERIES = 1 << 25,
    STORE_DRAIN = 7 /* a word is in memory this many cycles after its slot */
};

/* A transfer, or a piece of one. */
struct delivery {
    uint32_t from, to; /* addresses */
    int32_t cycles;    /* one for each item */
    uint32_t transfer;
    int32_t start; /* the cycle of its first send */
    uint16_t sender, receiver;
    int16_t to_mux, to_store; /* cycles from a send to the receiver's mux, and to its slot */
    uint8_t direction;
    uint8_t item_words; /* 1 until deliveries_widen */
    bool overwrites;    /* its destination is another's source */
    bool follows;       /* it is one multicast with the delivery before it */
};

typedef ARRAY(struct delivery) delivery_list;

/* Checks the transfers and appends them in order of source, multicasts marked. None crosses a
 * multiple of WINDOW_BYTES, and none clashes with itself in a memory element. */
bool deliveries_make(const struct sim_target *target, const struct exchange_transfer *transfers,
                     size_t count, delivery_list *list, struct error *error);

/* Both name the transfer at fault by its `index`. */
bool transfer_check(const struct sim_target *target, uint32_t tiles,
                    const struct exchange_transfer *transfer, uint32_t index, struct error *error);
bool refuse_second_write(uint32_t tile, uint32_t address, uint32_t first_sender,
                         uint32_t second_sender, uint32_t index, struct error *error);

/* Appends a delivery in pieces of at most so many cycles. */
bool deliveries_cut(delivery_list *list, struct delivery delivery, int32_t cycles,
                    struct error *error);
/* Makes items fill the target's lanes. The words that are left over become deliveries of their own.
 */
bool deliveries_widen(const struct sim_target *target, delivery_list *list, struct error *error);
/* False when memory runs out. */
bool deliveries_reorder(delivery_list *list, const struct sort_entry *order);
bool deliveries_sort_by_destination(delivery_list *list, struct error *error);

/* Addresses in one space for the whole chip. */
static inline uint32_t chip_address(unsigned tile, uint32_t address) {
    return tile * 2U * WINDOW_BYTES + address;
}
static inline uint32_t source_of(const struct delivery *delivery) {
    return chip_address(delivery->sender, delivery->from);
}
static inline uint32_t destination_of(const struct delivery *delivery) {
    return chip_address(delivery->receiver, delivery->to);
}
static inline int32_t words_of(const struct delivery *delivery) {
    return delivery->cycles * delivery->item_words;
}
static inline uint32_t bytes_of(const struct delivery *delivery) {
    return 4 * (uint32_t)words_of(delivery);
}

/* A bank is an element of region 0 or an interleaved pair, which any run of words uses both of. */
enum { PAIR_BYTES = 2 * SIM_ELEMENT_BYTES };

static inline unsigned bank_of(uint32_t address) {
    if (address < SIM_REGION1_BASE)
        return sim_element(address);
    return SIM_REGION0_ELEMENTS + (address - SIM_REGION1_BASE) / PAIR_BYTES;
}

/* A bit for each bank that a range touches. */
static inline uint64_t banks_of(uint32_t address, int32_t words) {
    return (UINT64_C(2) << bank_of(address + 4 * (uint32_t)words - 4)) -
           (UINT64_C(1) << bank_of(address));
}

static inline int32_t min_i32(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t max_i32(int32_t a, int32_t b) { return a > b ? a : b; }
