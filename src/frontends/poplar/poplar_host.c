#include "src/frontends/poplar/poplar_host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/host/link.h"

/* A transfer may take many packets, from many tiles, between several barriers. It ends at the first
 * barrier after all its bytes have moved. */
struct stream_state {
    uint64_t moved;     /* bytes of the present transfer */
    uint64_t transfers; /* begun so far */
    bool was_used;      /* since the programs last started from the top */
};

struct poplar_host {
    const struct poplar_host_plan *plan;
    struct simulation *simulation;
    struct sim_host_link link;
    uint8_t *memory;
    struct stream_state *states;
    size_t next_program;
    uint64_t output_bytes;
    bool finished;
};

static struct buffer *contents_of(const struct poplar_host *host, size_t index) {
    const ipusim_executable *executable = simulation_executable(host->simulation);
    size_t tensor = host->plan->streams.items[index].tensor;
    return simulation_stream(host->simulation, &executable->tensors.items[tensor]);
}

static bool input_is_left(struct poplar_host *host) {
    bool left = false;
    for (size_t i = 0; i < host->plan->streams.count; i++) {
        const struct poplar_stream *stream = &host->plan->streams.items[i].stream;
        struct stream_state *state = &host->states[i];
        if (stream->role == POPLAR_INPUT && state->was_used)
            left |= state->transfers < contents_of(host, i)->size / stream->bytes;
        state->was_used = false;
    }
    return left;
}

/* The image never halts: after each program it asks for the next one's id. */
static void start_program(struct poplar_host *host, uint8_t *id) {
    const struct poplar_host_plan *plan = host->plan;
    if (host->next_program == plan->programs.count && plan->repeats && input_is_left(host))
        host->next_program = 0;
    host->finished = host->next_program == plan->programs.count;
    if (!host->finished)
        memcpy(id, &plan->programs.items[host->next_program++], sizeof *plan->programs.items);
}

static bool begin_transfer(struct poplar_host *host, size_t index, struct error *error) {
    const struct poplar_stream *stream = &host->plan->streams.items[index].stream;
    struct stream_state *state = &host->states[index];
    uint8_t *place = host->memory + stream->host_address;
    if (stream->role == POPLAR_PROGRAM_ID)
        start_program(host, place);
    if (stream->role == POPLAR_INPUT) {
        const struct buffer *contents = contents_of(host, index);
        uint64_t available = contents->size / stream->bytes;
        if (!available)
            return fail_input(error,
                              "the program reads the stream '%s', which has no data: give it "
                              "transfers of %s[%" PRIu64 "], as with --in %s=FILE.npy",
                              stream->name, type_name(stream->dtype), stream->elements,
                              stream->name);
        /* Poplar's stream buffers are rings too. */
        memcpy(place, contents->data + state->transfers % available * stream->bytes, stream->bytes);
    }
    state->transfers++;
    state->was_used = true;
    return true;
}

static bool end_transfers(struct poplar_host *host, struct error *error) {
    for (size_t i = 0; i < host->plan->streams.count; i++) {
        const struct poplar_stream *stream = &host->plan->streams.items[i].stream;
        if (host->states[i].moved < stream->bytes)
            continue;
        host->states[i].moved = 0;
        if (stream->role != POPLAR_OUTPUT)
            continue;
        host->output_bytes += stream->bytes;
        if (host->output_bytes > POPLAR_MAX_OUTPUT_BYTES)
            return fail_input(error, "the program's output exceeds the limit of %d MiB",
                              POPLAR_MAX_OUTPUT_BYTES >> 20);
        struct buffer *contents = contents_of(host, i);
        buffer_append(contents, host->memory + stream->host_address, stream->bytes);
        if (contents->failed)
            return fail_memory(error);
    }
    return true;
}

/* Counts a read or a write towards the streams whose buffers it touches. */
static bool touch_streams(struct poplar_host *host, const struct sim_host_packet *packet,
                          struct error *error) {
    bool writes = packet->header.kind == SIM_HOST_WRITE, found = false;
    uint64_t start = packet->header.host_address, end = start + 4 * packet->header.words;
    for (size_t i = 0; i < host->plan->streams.count && end <= host->plan->host_bytes; i++) {
        const struct poplar_stream *stream = &host->plan->streams.items[i].stream;
        uint64_t first = max_u64(start, stream->host_address);
        uint64_t last = min_u64(end, stream->host_address + stream->bytes);
        if (first >= last || writes != (stream->role == POPLAR_OUTPUT))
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
    struct poplar_host *host = user;
    struct sim_chip *chip = machine_chip(simulation_machine(simulation), ipu);
    if (!serve_packets(host, chip, error) || !end_transfers(host, error))
        return false;
    if (!host->finished)
        sim_host_release(&host->link, chip);
    return true;
}

static bool on_receive(void *user, struct simulation *simulation, unsigned ipu,
                       struct error *error) {
    struct poplar_host *host = user;
    return serve_packets(host, machine_chip(simulation_machine(simulation), ipu), error) &&
           (host->link.packets.count ||
            fail(error, IPUSIM_PROGRAM_FAILED,
                 "a tile waits in sync 0 for more words than it has asked the host for"));
}

static void on_restart(void *user, struct simulation *simulation) {
    struct poplar_host *host = user;
    sim_host_link_free(&host->link);
    memset(host->states, 0, host->plan->streams.count * sizeof *host->states);
    *host = (struct poplar_host){.plan = host->plan,
                                 .simulation = simulation,
                                 .memory = host->memory,
                                 .states = host->states};
}

static void destroy_host(void *user) {
    struct poplar_host *host = user;
    sim_host_link_free(&host->link);
    free(host->memory);
    free(host->states);
    free(host);
}

bool poplar_host_attach(const void *plan, struct simulation *simulation, struct error *error) {
    struct poplar_host *host = calloc(1, sizeof *host);
    if (!host)
        return fail_memory(error);
    host->plan = plan;
    host->simulation = simulation;
    host->memory = calloc(host->plan->host_bytes + 1, 1);
    host->states = calloc(host->plan->streams.count + 1, sizeof *host->states);
    if (!host->memory || !host->states) {
        destroy_host(host);
        return fail_memory(error);
    }
    simulation_set_host(simulation, &(struct simulation_host){.user = host,
                                                              .external = on_external,
                                                              .receive = on_receive,
                                                              .restarted = on_restart,
                                                              .destroy = destroy_host,
                                                              .rules = SIM_HOST_RULES});
    return true;
}

void poplar_host_plan_destroy(void *data) {
    struct poplar_host_plan *plan = data;
    free(plan->streams.items);
    free(plan->programs.items);
    free(plan);
}
