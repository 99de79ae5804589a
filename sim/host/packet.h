/* The two-word headers that tiles send to the host's ports (docs/sdk-formats.md). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SIM_HOST_HEADER_WORDS = 2, SIM_HOST_MAX_WORDS = 256 };

enum sim_host_packet_kind {
    SIM_HOST_REQUEST, /* names the tiles of the sender's port that want service */
    SIM_HOST_WRITE,   /* `words` follow */
    SIM_HOST_COMMAND, /* a write to the top of the address space, which is for the driver */
    SIM_HOST_READ,
    SIM_HOST_FLUSH /* a read of no length: one word comes back once earlier writes are through */
};

struct sim_host_header {
    enum sim_host_packet_kind kind;
    unsigned physical; /* the tile that it names */
    uint32_t words;
    uint32_t tile_address; /* where an answer is stored */
    uint64_t host_address;
    uint64_t requested; /* bits by sim_host_request_bit */
};

/* False if the type is none that we know. */
bool sim_host_decode(uint32_t first, uint32_t second, struct sim_host_header *header);

/* The tiles of one face of a column share a port. The tile of this number sends their requests. */
static inline unsigned sim_host_port_of(unsigned physical) { return physical & 0x3d; }

static inline uint64_t sim_host_request_bit(unsigned physical) {
    return (uint64_t)1 << (2 * (physical >> 6) + (physical >> 1 & 1));
}
