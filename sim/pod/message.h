/* Data that crosses between chips at an external barrier. */
#pragma once

#include "sim/array.h"

/* Tile numbers run on across chips. Addresses and sizes are in bytes. */
struct sim_link_message {
    uint32_t from_tile, from_address;
    uint32_t to_tile, to_address;
    uint32_t bytes;
};

/* One barrier's messages. All are read before any is written. */
typedef ARRAY(struct sim_link_message) sim_link_messages;

/* Consecutive chips. */
struct sim_chip_range {
    unsigned first, count;
};

/* From the lowest chip that sends or receives one of the messages to the highest. */
static inline struct sim_chip_range sim_chips_of(const sim_link_messages *messages,
                                                 uint64_t chip_tiles) {
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (size_t at = 0; at < messages->count; at++) {
        const struct sim_link_message *message = &messages->items[at];
        lowest = min_u64(lowest, min_u64(message->from_tile, message->to_tile));
        highest = max_u64(highest, max_u64(message->from_tile, message->to_tile));
    }
    unsigned first = (unsigned)(min_u64(lowest, highest) / chip_tiles);
    return (struct sim_chip_range){first, (unsigned)(highest / chip_tiles) + 1 - first};
}

/* A program names the messages of a barrier with `setzi $m15, NUMBER` just before its sync in a
 * zone for links. The instruction changes nothing, and numbers start at 1. */
enum { SIM_MAX_LINK_EXCHANGES = (1 << 20) - 1 };
