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

/* A program names the messages of a barrier with `setzi $m15, NUMBER` just before its sync in this
 * zone. The instruction changes nothing, and numbers start at 1. */
enum { SIM_MAX_LINK_EXCHANGES = (1 << 20) - 1 };
