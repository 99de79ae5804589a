#include "src/runtime/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TILE_BYTES_PER_CYCLE = 4 };
#define NANOSECONDS 1000000000

struct host {
    const ipusim_executable *executable;
    const struct manifest *manifest;
    struct host_ends ends;
    uint32_t program;
    uint8_t **remote;       /* by stream; made at the first use */
    uint64_t *tile_traffic; /* of one chip, in one transfer */
    struct buffer staging;
};

struct host *host_create(const ipusim_executable *executable, const struct host_ends *ends) {
    struct host *host = calloc(1, sizeof *host);
    if (!host)
        return NULL;
    host->executable = executable;
    host->manifest = manifest_of(executable);
    host->remote = calloc(host->manifest->streams.count + 1, sizeof *host->remote);
    host->tile_traffic = calloc(executable->target.tiles, sizeof *host->tile_traffic);
    if (!host->remote || !host->tile_traffic) {
        host_destroy(host);
        return NULL;
    }
    host->ends = *ends;
    return host;
}

void host_destroy(struct host *host) {
    if (!host)
        return;
    if (host->ends.destroy)
        host->ends.destroy(host->ends.user);
    for (size_t i = 0; host->remote && i < host->manifest->streams.count; i++)
        free(host->remote[i]);
    free(host->remote);
    free(host->tile_traffic);
    buffer_free(&host->staging);
    free(host);
}

void *host_remote(struct host *host, const struct stream *stream, uint64_t repeat,
                  ipusim_status blame, struct error *error) {
    if (repeat >= stream->repeats) {
        error_set(error, blame,
                  "the remote buffer '%s' has %" PRIu64 " repeats, so no repeat %" PRIu64,
                  stream->name, stream->repeats, repeat);
        error->class_name = "index_error";
        return NULL;
    }
    uint8_t **bytes = &host->remote[stream->id];
    if (!*bytes && !(*bytes = calloc(stream->repeats * stream_bytes(stream) + 1, 1))) {
        (void)fail_memory(error);
        return NULL;
    }
    return *bytes + repeat * stream_bytes(stream);
}

static void move_span(struct machine *machine, const struct host_span *span, size_t size,
                      uint8_t *data, bool to_device) {
    struct sim_tile *tile = machine_tile(machine, span->tile);
    uint32_t together = span->stride == (int32_t)size ? span->count : 1;
    size_t bytes = together * size;
    for (uint32_t i = 0; tile && i < span->count; i += together, data += bytes) {
        uint32_t address = span->address + i * (uint32_t)span->stride;
        if (to_device)
            memcpy(sim_tile_bytes(tile, address, bytes), data, bytes);
        else
            memcpy(data, sim_tile_export(tile, address, bytes), bytes);
    }
}

static void move_spans(struct machine *machine, const struct action *action, uint8_t *data) {
    size_t size = type_size(action->type);
    if (action->kind == ACTION_COPY_IN)
        normalise_bools(type_in_numpy(action->type), data, action_elements(action) * size);
    for (size_t i = 0; i < action->spans.count; i++) {
        move_span(machine, &action->spans.items[i], size, data, action->kind == ACTION_COPY_IN);
        data += action->spans.items[i].count * size;
    }
}

static bool print(struct host *host, struct simulation *simulation, const struct action *action,
                  const void *data, struct error *error) {
    struct buffer text = {0};
    format_tensor(action, data, &text);
    bool ok = !text.failed || fail_memory(error);
    if (ok)
        host->ends.print(host->ends.user, simulation, buffer_text(&text));
    buffer_free(&text);
    return ok;
}

static const struct stream *stream_of(const struct host *host, const struct action *action) {
    bool has_stream = action->kind == ACTION_COPY_IN || action->kind == ACTION_COPY_OUT;
    return has_stream ? &host->manifest->streams.items[action->stream] : NULL;
}

static bool move_data(struct host *host, struct simulation *simulation, const struct action *action,
                      struct error *error) {
    struct machine *machine = simulation_machine(simulation);
    const struct stream *stream = stream_of(host, action);
    if (stream && stream->kind == STREAM_REMOTE) {
        uint32_t repeat = 0;
        move_span(machine, &action->index, sizeof repeat, (uint8_t *)&repeat, false);
        uint8_t *data = host_remote(host, stream, repeat, IPUSIM_INVALID_INPUT, error);
        if (data)
            move_spans(machine, action, data);
        return data != NULL;
    }
    host->staging.size = 0;
    uint8_t *data =
        buffer_extend(&host->staging, action_elements(action) * type_size(action->type) + 1);
    if (!data)
        return fail_memory(error);
    if (action->kind == ACTION_COPY_IN &&
        !host->ends.transfer(host->ends.user, simulation, stream, data, error))
        return false;
    move_spans(machine, action, data);
    if (action->kind == ACTION_COPY_OUT)
        return host->ends.transfer(host->ends.user, simulation, stream, data, error);
    return action->kind != ACTION_PRINT || print(host, simulation, action, data, error);
}

static uint64_t scale_up(uint64_t value, uint64_t times, uint64_t over) {
    return (uint64_t)(((unsigned __int128)value * times + over - 1) / over);
}

/* After the latency, the chip's link serves its tiles one after another. */
static void charge(struct host *host, struct simulation *simulation, unsigned ipu,
                   const struct action *action, uint64_t release) {
    const struct sim_target *target = &host->executable->target;
    const struct stream *stream = stream_of(host, action);
    bool is_remote = stream && stream->kind == STREAM_REMOTE,
         is_in = action->kind == ACTION_COPY_IN;
    uint64_t rate = is_remote ? target->remote_bytes_per_s : target->host_bytes_per_s, total = 0;
    uint64_t start =
        release + scale_up(is_remote ? target->remote_latency_ns : target->host_latency_ns,
                           target->clock_hz, NANOSECONDS);
    for (size_t i = 0; i < action->spans.count; i++) {
        const struct host_span *span = &action->spans.items[i];
        if (span->tile / target->tiles == ipu)
            host->tile_traffic[span->tile % target->tiles] +=
                (uint64_t)span->count * type_size(action->type);
    }
    struct sim_chip *chip = machine_chip(simulation_machine(simulation), ipu);
    for (unsigned tile = 0; tile < target->tiles; tile++) {
        uint64_t bytes = host->tile_traffic[tile];
        if (!bytes)
            continue;
        host->tile_traffic[tile] = 0;
        total += bytes;
        uint64_t cycles = max_u64(scale_up(total, target->clock_hz, rate),
                                  divide_up(bytes, TILE_BYTES_PER_CYCLE));
        sim_tile_hold(sim_chip_tile(chip, tile), start + cycles, is_in ? 0 : bytes,
                      is_in ? bytes : 0);
    }
    simulation_count_host_bytes(simulation, ipu, is_in ? total : 0, is_in ? 0 : total);
}

static const struct sim_tile *first_tile_of(const struct sim_chip *chip, unsigned tiles) {
    const struct sim_tile *tile = NULL;
    for (unsigned logical = 0; !tile && logical < tiles; logical++)
        tile = sim_chip_tile(chip, logical);
    return tile;
}

/* The release of the present barrier takes one of the credits. */
static void excuse_tiles(struct sim_chip *chip, unsigned tiles) {
    for (unsigned logical = 0; logical < tiles; logical++) {
        struct sim_tile *tile = sim_chip_tile(chip, logical);
        if (tile && tile->supervisor.m[0] & GRAPH_SITS_OUT)
            tile->sans_credits = tile->supervisor.m[1] + 1;
    }
}

/* All chips have arrived when the first is served, so the data moves then. */
static bool serve(void *user, struct simulation *simulation, unsigned ipu, struct error *error) {
    struct host *host = user;
    const ipusim_executable *executable = host->executable;
    struct machine *machine = simulation_machine(simulation);
    struct sim_chip *chip = machine_chip(machine, ipu);
    uint32_t request =
        first_tile_of(chip, (unsigned)executable->target.tiles)->supervisor.m[0] % GRAPH_SITS_OUT;
    uint32_t first = request % (1U << GRAPH_ACTION_BITS),
             last = first + (request >> GRAPH_ACTION_BITS);
    if (last >= host->manifest->actions.count)
        return fail(error, IPUSIM_PROGRAM_FAILED, "the host has no transfer number %u", last);
    uint64_t release = machine_barrier_release(machine, ipu);
    for (uint32_t index = first; index <= last; index++) {
        const struct action *action = &host->manifest->actions.items[index];
        if (ipu == executable->tiles.items[0].tile / executable->target.tiles &&
            !move_data(host, simulation, action, error))
            return false;
        charge(host, simulation, ipu, action, release);
    }
    excuse_tiles(chip, (unsigned)executable->target.tiles);
    sim_chip_release_external(chip, release);
    return true;
}

static void enter_program(void *user, struct simulation *simulation) {
    const struct host *host = user;
    for (size_t i = 0; i < host->executable->tiles.count; i++) {
        struct sim_tile *tile =
            machine_tile(simulation_machine(simulation), host->executable->tiles.items[i].tile);
        if (tile)
            tile->supervisor.m[0] = host->program;
    }
}

void host_select_program(struct host *host, struct simulation *simulation, uint32_t program) {
    host->program = program;
    enter_program(host, simulation);
}

static void destroy(void *user) { host_destroy(user); }

static sim_parameter_set rules_of(const struct host *host) {
    sim_parameter_set rules = 0;
    for (size_t i = 0; i < host->manifest->actions.count; i++) {
        const struct action *action = &host->manifest->actions.items[i];
        const struct stream *stream = stream_of(host, action);
        if (stream && stream->kind == STREAM_REMOTE)
            rules |= SIM_PARAMETER_BIT(remote_latency_ns) | SIM_PARAMETER_BIT(remote_bytes_per_s);
        else if (action->kind != ACTION_SYNC)
            rules |= SIM_PARAMETER_BIT(host_latency_ns) | SIM_PARAMETER_BIT(host_bytes_per_s);
    }
    return rules;
}

void host_attach(struct host *host, struct simulation *simulation, bool give_away) {
    simulation_set_host(simulation, &(struct simulation_host){.user = host,
                                                              .external = serve,
                                                              .restarted = enter_program,
                                                              .destroy = give_away ? destroy : NULL,
                                                              .rules = rules_of(host)});
}
