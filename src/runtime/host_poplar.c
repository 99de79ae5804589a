/* The protocol of Poplar's engine: it starts programs, and serves the tiles' reads and writes of
 * windows of the host's memory. Such an executable has one chip, which the first rank holds. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/host/link.h"
#include "src/runtime/host_state.h"

/* A transfer may take many packets, from many tiles, between several barriers. It ends at the first
 * barrier after all its bytes have moved. */
struct window_state {
    uint64_t moved;     /* bytes of the present transfer */
    uint64_t transfers; /* begun so far */
    bool was_used;      /* since the programs last started from the top */
};

struct poplar_host {
    struct host *owner;
    const struct manifest *manifest;
    struct simulation *simulation;
    struct sim_host_link link;
    uint8_t *memory;
    struct window_state *states;
    size_t next_program;
    bool finished;
};

static const struct stream *stream_of(const struct poplar_host *host,
                                      const struct host_window *window) {
    return &host->manifest->streams.items[window->stream];
}

static bool input_is_left(struct poplar_host *host) {
    bool left = false;
    for (size_t i = 0; i < host->manifest->windows.count; i++) {
        const struct host_window *window = &host->manifest->windows.items[i];
        struct window_state *state = &host->states[i];
        if (window->role == WINDOW_INPUT && state->was_used)
            left |=
                state->transfers < host_stored_transfers(host->simulation, stream_of(host, window));
        state->was_used = false;
    }
    return left;
}

/* The image never halts: after each program it asks for the next one's id. */
static void start_program(struct poplar_host *host, uint8_t *id) {
    bool repeats =
        host->owner->program == HOST_DEFAULT_PROGRAMS && host->manifest->repeats_default_programs;
    uint32_t program;
    if (!host_program_at(host->owner, host->next_program, &program) && repeats &&
        input_is_left(host))
        host->next_program = 0;
    host->finished = !host_program_at(host->owner, host->next_program++, &program);
    if (!host->finished)
        memcpy(id, &program, sizeof program);
}

static bool begin_transfer(struct poplar_host *host, size_t index, struct error *error) {
    const struct host_window *window = &host->manifest->windows.items[index];
    uint8_t *place = host->memory + window->address;
    if (window->role == WINDOW_PROGRAM_ID)
        start_program(host, place);
    if (window->role == WINDOW_INPUT &&
        !host_transfer(host->owner, host->simulation, stream_of(host, window), place, error))
        return false;
    host->states[index].transfers++;
    host->states[index].was_used = true;
    return true;
}

static bool end_transfers(struct poplar_host *host, struct error *error) {
    for (size_t i = 0; i < host->manifest->windows.count; i++) {
        const struct host_window *window = &host->manifest->windows.items[i];
        if (host->states[i].moved < window->bytes)
            continue;
        host->states[i].moved = 0;
        if (window->role == WINDOW_OUTPUT &&
            !host_transfer(host->owner, host->simulation, stream_of(host, window),
                           host->memory + window->address, error))
            return false;
    }
    return true;
}

/* Counts a read or a write towards the streams whose buffers it touches. */
static bool touch_streams(struct poplar_host *host, const struct sim_host_packet *packet,
                          struct error *error) {
    bool writes = packet->header.kind == SIM_HOST_WRITE, found = false;
    uint64_t start = packet->header.host_address, end = start + 4 * packet->header.words;
    for (size_t i = 0; i < host->manifest->windows.count && end <= host->manifest->host_bytes;
         i++) {
        const struct host_window *window = &host->manifest->windows.items[i];
        uint64_t first = max_u64(start, window->address);
        uint64_t last = min_u64(end, window->address + window->bytes);
        if (first >= last || writes != (window->role == WINDOW_OUTPUT))
            continue;
        if (!host->states[i].moved && !begin_transfer(host, i, error))
            return false;
        host->states[i].moved += last - first;
        found = true;
    }
    return found || fail(error, IPUSIM_PROGRAM_FAILED,
                         "tile %u %s %u bytes at host address 0x%" PRIx64
                         ", where the executable has no %s stream",
                         packet->tile->logical, writes ? "writes" : "reads",
                         4 * packet->header.words, start, writes ? "output" : "input");
}

static bool serve_packet(struct poplar_host *host, const struct sim_host_packet *packet,
                         struct error *error) {
    static const uint8_t zeros[4];
    enum sim_host_packet_kind kind = packet->header.kind;
    uint32_t bytes = 4 * packet->header.words;
    if (kind == SIM_HOST_COMMAND) {
        sim_host_accept(&host->link, packet, NULL);
    } else if (kind == SIM_HOST_FLUSH) {
        sim_host_answer(&host->link, packet, zeros);
    } else if (!touch_streams(host, packet, error)) {
        return false;
    } else if (kind == SIM_HOST_WRITE) {
        sim_host_accept(&host->link, packet, host->memory + packet->header.host_address);
        simulation_count_host_bytes(host->simulation, 0, 0, bytes);
    } else if (!host->finished) {
        sim_host_answer(&host->link, packet, host->memory + packet->header.host_address);
        simulation_count_host_bytes(host->simulation, 0, bytes, 0);
    }
    return true;
}

/* Halts the chip if it has asked for a program and there is none left. */
static bool serve_packets(struct poplar_host *host, struct sim_chip *chip, struct error *error) {
    struct sim_host_link *link = &host->link;
    if (!sim_host_collect(link, chip, simulation_executable(host->simulation)->target.tiles)) {
        if (!link->culprit)
            return fail_memory(error);
        return fail(error, link->is_unmodelled ? IPUSIM_UNIMPLEMENTED : IPUSIM_PROGRAM_FAILED,
                    "tile %u %s", link->culprit->logical, link->problem);
    }
    for (size_t i = 0; i < link->packets.count && !host->finished; i++)
        if (!serve_packet(host, &link->packets.items[i], error))
            return false;
    if (host->finished)
        sim_chip_halt(chip);
    return true;
}

static bool on_external(void *user, struct simulation *simulation, unsigned ipu,
                        struct error *error) {
    struct poplar_host *host = ((struct host *)user)->state;
    struct sim_chip *chip = machine_chip(simulation_machine(simulation), ipu);
    if (!serve_packets(host, chip, error) || !end_transfers(host, error))
        return false;
    if (!host->finished)
        sim_host_release(&host->link, chip);
    return true;
}

static bool on_receive(void *user, struct simulation *simulation, unsigned ipu,
                       struct error *error) {
    struct poplar_host *host = ((struct host *)user)->state;
    return serve_packets(host, machine_chip(simulation_machine(simulation), ipu), error) &&
           (host->link.packets.count ||
            fail(error, IPUSIM_PROGRAM_FAILED,
                 "a tile waits in sync 0 for more words than it has asked the host for"));
}

static void start(struct host *owner, struct simulation *simulation) {
    struct poplar_host *host = owner->state;
    sim_host_link_free(&host->link);
    memset(host->states, 0, owner->manifest->windows.count * sizeof *host->states);
    *host = (struct poplar_host){.owner = owner,
                                 .manifest = owner->manifest,
                                 .simulation = simulation,
                                 .memory = host->memory,
                                 .states = host->states};
}

static bool create(struct host *owner) {
    struct poplar_host *host = owner->state = calloc(1, sizeof *host);
    if (!host)
        return false;
    owner->stops = (struct simulation_host){
        .external = on_external, .receive = on_receive, .rules = SIM_HOST_RULES};
    host->memory = calloc(owner->manifest->host_bytes + 1, 1);
    host->states = calloc(owner->manifest->windows.count + 1, sizeof *host->states);
    return host->memory && host->states;
}

static void destroy(void *state) {
    struct poplar_host *host = state;
    sim_host_link_free(&host->link);
    free(host->memory);
    free(host->states);
    free(host);
}

const struct protocol poplar_protocol = {.create = create, .start = start, .destroy = destroy};
