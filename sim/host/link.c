#include "sim/host/link.h"

#include <stdlib.h>
#include <string.h>

#include "sim/geometry.h"

void sim_host_link_free(struct sim_host_link *link) {
    free(link->packets.items);
    *link = (struct sim_host_link){0};
}

static bool blame(struct sim_host_link *link, const struct sim_tile *tile, const char *problem) {
    link->culprit = tile;
    link->problem = problem;
    return false;
}

static bool has_payload(const struct sim_host_header *header) {
    return header->kind == SIM_HOST_WRITE || header->kind == SIM_HOST_COMMAND;
}

/* Takes one packet from the front of `count` words, and says how many it had. */
static bool parse_packet(struct sim_host_link *link, struct sim_tile *tile,
                         const struct sim_host_word *words, size_t count, size_t *taken) {
    struct sim_host_header header;
    unsigned port = sim_host_port_of(tile->physical);
    if (count < SIM_HOST_HEADER_WORDS)
        return blame(link, tile, "sent the host half a packet header");
    if (!sim_host_decode(words[0].word, words[1].word, &header)) {
        link->is_unmodelled = true;
        return blame(link, tile, "sent the host a packet of a type that ipusim does not model");
    }
    *taken = SIM_HOST_HEADER_WORDS + (has_payload(&header) ? header.words : 0);
    if (count < *taken)
        return blame(link, tile, "sent the host fewer words than its packet header says");
    if (header.kind == SIM_HOST_REQUEST) {
        link->requested[port] |= header.requested;
        return tile->physical == port ||
               blame(link, tile, "sent a request, which only the first tile of a port may do");
    }
    if (header.physical != tile->physical)
        return blame(link, tile, "sent the host a packet that names another tile");
    if (!(link->requested[port] & sim_host_request_bit(tile->physical)))
        return blame(link, tile, "sent the host a packet, but no request has named this tile");
    struct sim_host_packet *packet = ARRAY_PUSH(link->packets);
    if (!packet)
        return blame(link, NULL, "the host is out of memory");
    *packet = (struct sim_host_packet){header, tile, words[*taken - 1].cycle,
                                       words + SIM_HOST_HEADER_WORDS};
    return true;
}

static int compare_packets(const void *left, const void *right) {
    const struct sim_host_packet *a = left, *b = right;
    if (a->cycle != b->cycle)
        return a->cycle < b->cycle ? -1 : 1;
    if (a->tile != b->tile)
        return a->tile->physical < b->tile->physical ? -1 : 1;
    return (a->payload > b->payload) - (a->payload < b->payload);
}

bool sim_host_collect(struct sim_host_link *link, struct sim_chip *chip, unsigned tile_count) {
    link->packets.count = 0;
    /* In physical order, a port's requests come before its other tiles' packets. */
    for (unsigned physical = 0; physical < SIM_MAX_TILES; physical++) {
        unsigned logical = sim_logical_tile(physical);
        struct sim_tile *tile = logical < tile_count ? sim_chip_tile(chip, logical) : NULL;
        size_t count = 0, taken = 0;
        const struct sim_host_word *words = tile ? sim_tile_take_host_words(tile, &count) : NULL;
        for (size_t at = 0; at < count; at += taken)
            if (!parse_packet(link, tile, words + at, count - at, &taken))
                return false;
    }
    if (link->packets.count)
        qsort(link->packets.items, link->packets.count, sizeof *link->packets.items,
              compare_packets);
    return true;
}

static uint64_t latency_cycles(const struct sim_target *target) {
    const uint64_t second = 1000000000;
    return target->host_latency_ns * (target->clock_hz / second) +
           divide_up(target->host_latency_ns * (target->clock_hz % second), second);
}

static uint64_t transfer_cycles(const struct sim_host_packet *packet) {
    const struct sim_target *target = packet->tile->target;
    return divide_up(4 * target->clock_hz * packet->header.words, target->host_bytes_per_s);
}

void sim_host_accept(struct sim_host_link *link, const struct sim_host_packet *packet,
                     uint8_t *bytes) {
    for (size_t i = 0; bytes && i < packet->header.words; i++)
        memcpy(bytes + 4 * i, &packet->payload[i].word, 4);
    link->to_host = max_u64(link->to_host, packet->cycle) + transfer_cycles(packet);
}

void sim_host_answer(struct sim_host_link *link, const struct sim_host_packet *packet,
                     const uint8_t *bytes) {
    /* A read does not overtake the writes before it. */
    uint64_t ready = max_u64(link->to_host, packet->cycle) + latency_cycles(packet->tile->target);
    link->to_tiles = max_u64(link->to_tiles, ready) + transfer_cycles(packet);
    sim_tile_receive_from_host(packet->tile, packet->header.tile_address, bytes,
                               packet->header.words, link->to_tiles);
}

void sim_host_release(struct sim_host_link *link, struct sim_chip *chip) {
    memset(link->requested, 0, sizeof link->requested);
    uint64_t quiet = max_u64(link->to_host, link->to_tiles);
    sim_chip_release_external(chip, max_u64(sim_chip_cycle(chip), quiet));
}
