/* A chip's link to the host: the packets that tiles send over it, and when answers arrive. What the
 * host's memory holds is the owner's business. */
#pragma once

#include "sim/array.h"
#include "sim/chip.h"
#include "sim/host/packet.h"
#include "sim/port.h"

#define SIM_HOST_RULES (SIM_PARAMETER_BIT(host_latency_ns) | SIM_PARAMETER_BIT(host_bytes_per_s))

/* Any kind but a request. */
struct sim_host_packet {
    struct sim_host_header header;
    struct sim_tile *tile;
    uint64_t cycle;                      /* in which its last word was sent */
    const struct sim_host_word *payload; /* valid until the chip runs again */
};

/* Starts as {0}. */
struct sim_host_link {
    uint64_t requested[64];     /* by port, since the last barrier */
    uint64_t to_host, to_tiles; /* when each direction is free */
    ARRAY(struct sim_host_packet) packets;
    /* After a failure: a static phrase, and the tile at fault, or null if memory ran out. */
    const char *problem;
    const struct sim_tile *culprit;
    bool is_unmodelled; /* the packet may be right, but its meaning is not public */
};

void sim_host_link_free(struct sim_host_link *link);

/* After SIM_STOP_EXTERNAL or SIM_STOP_RECEIVE: replaces `packets` by those sent since the last
 * call, in order of time. */
bool sim_host_collect(struct sim_host_link *link, struct sim_chip *chip, unsigned tile_count);

/* Serves a write or a command, copying its words to `bytes` unless that is null. */
void sim_host_accept(struct sim_host_link *link, const struct sim_host_packet *packet,
                     uint8_t *bytes);
/* Serves a read or a flush with these bytes. */
void sim_host_answer(struct sim_host_link *link, const struct sim_host_packet *packet,
                     const uint8_t *bytes);

/* The host's half of an external barrier, which it gives once the link is quiet. */
void sim_host_release(struct sim_host_link *link, struct sim_chip *chip);
