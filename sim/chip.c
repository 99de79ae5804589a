/* A chip advances in rounds. In each, tiles run on their own as far as is safe; between rounds the
 * chip publishes their lanes and looks at the barrier. No tile passes a cycle in which the barrier
 * could release without it, so the result does not depend on the order in which tiles run. */
#include <stdlib.h>

#include "sim/engine.h"
#include "sim/platform.h"
#include "sim/port.h"

enum {
    TILES_WORTH_HUGE_PAGES = 64,
    /* Staggers the tiles' memories, so that equal addresses use different sets of the host's cache.
     */
    SRAM_STAGGER = 7 * 64
};

struct chip_tile {
    _Alignas(64) struct sim_tile tile;
    struct sim_port port;
};

/* The state of all tiles between two rounds. */
struct survey {
    size_t unanswered;       /* tiles that the barrier still waits for */
    uint64_t latest_arrival; /* no earlier than this has the last of them arrived */
    uint64_t oldest_slot;    /* that any tile has yet to store */
    unsigned states;         /* a bit for each that some tile is in */
    unsigned zones;          /* a bit for each zone that tiles wait in */
    bool barrier_is_dead, any_fault, any_live, any_receiving, all_halted, out_of_memory;
};

struct sim_chip {
    struct sim_engine *engine;
    const struct sim_target *target;
    struct sim_chip_options options;
    struct chip_tile *slots; /* by logical tile; mapped on first touch, as is the SRAM */
    uint8_t *sram;
    ARRAY(struct sim_tile *) tiles, round, publishers;
    struct sim_fabric fabric;
    struct survey survey;
    uint64_t last_release, epoch_end, last_send_end, forgotten_until;
    uint64_t external_release; /* 0 until the owner sets it */
    bool receive_reported, traffic_is_due;
    sim_parameter_set rules_used;
};

static size_t sram_stride(const struct sim_target *target) {
    return target->memory_bytes + SRAM_STAGGER;
}

struct sim_chip *sim_chip_create(struct sim_engine *engine,
                                 const struct sim_chip_options *options) {
    struct sim_chip *chip = calloc(1, sizeof *chip);
    if (!chip)
        return NULL;
    chip->engine = engine;
    chip->target = sim_engine_target(engine);
    chip->options = *options;
    chip->epoch_end = SIM_EPOCH_CYCLES;
    size_t tiles = chip->target->tiles;
    chip->slots = platform_map(tiles * sizeof *chip->slots);
    chip->sram = platform_map(tiles * sram_stride(chip->target));
    if (!chip->slots || !chip->sram || !ARRAY_RESERVE(chip->tiles, tiles) ||
        !ARRAY_RESERVE(chip->round, tiles) || !ARRAY_RESERVE(chip->publishers, tiles)) {
        sim_chip_destroy(chip);
        return NULL;
    }
    return chip;
}

void sim_chip_destroy(struct sim_chip *chip) {
    if (!chip)
        return;
    for (size_t index = 0; index < chip->tiles.count; index++) {
        struct sim_tile *tile = chip->tiles.items[index];
        sim_port_free(tile->port);
        free(tile->spans.items);
        free(tile->messages.items);
        for (unsigned kind = 0; kind < SIM_NOTE_KINDS; kind++)
            free(tile->notes[kind].items);
    }
    platform_unmap(chip->slots, chip->target->tiles * sizeof *chip->slots);
    platform_unmap(chip->sram, chip->target->tiles * sram_stride(chip->target));
    free(chip->tiles.items);
    free(chip->round.items);
    free(chip->publishers.items);
    free(chip);
}

struct sim_tile *sim_chip_tile(const struct sim_chip *chip, unsigned logical) {
    if (logical >= chip->target->tiles || !chip->fabric.ports[sim_physical_tile(logical)])
        return NULL;
    return &chip->slots[logical].tile;
}

struct sim_tile *sim_chip_add_tile(struct sim_chip *chip, unsigned logical) {
    if (logical >= chip->target->tiles || sim_chip_tile(chip, logical))
        return sim_chip_tile(chip, logical);
    if (chip->tiles.count == TILES_WORTH_HUGE_PAGES)
        platform_prefer_huge_pages(chip->slots, chip->target->tiles * sizeof *chip->slots);
    struct sim_tile *tile = &chip->slots[logical].tile;
    tile->logical = logical;
    tile->physical = sim_physical_tile(logical);
    tile->target = chip->target;
    tile->sram = chip->sram + logical * sram_stride(chip->target);
    tile->records_spans = chip->options.record_spans;
    tile->records_messages = chip->options.record_messages;
    tile->has_news = true;
    tile->port = chip->fabric.ports[tile->physical] = &chip->slots[logical].port;
    sim_port_init(tile->port, &chip->fabric);
    for (unsigned id = 0; id < SIM_MAX_WORKERS; id++)
        tile->workers[id].fpu.weights = tile->weights;
    chip->tiles.items[chip->tiles.count++] = tile;
    return tile;
}

static void rewind_tile(struct sim_tile *tile, const struct sim_fabric *fabric) {
    tile->now = tile->answered_at = tile->wait_start = tile->exchange_until = tile->slots_free = 0;
    tile->state = SIM_TILE_HALTED;
    tile->sans_credits = tile->workers_running = tile->sync_pc = 0;
    tile->port_busy = tile->is_held = tile->out_of_memory = false;
    tile->has_news = true;
    tile->rules_used = 0;
    tile->counters = (struct sim_counters){0};
    tile->fault = (struct sim_fault){0};
    tile->hold = (struct sim_hold){0};
    tile->spans.count = tile->messages.count = 0;
    for (unsigned kind = 0; kind < SIM_NOTE_KINDS; kind++)
        tile->notes[kind].count = 0;
    for (struct sim_worker *worker = tile->workers; worker < tile->workers + SIM_MAX_WORKERS;
         worker++) {
        worker->running = false;
        worker->slot_free = worker->repeat_count = 0;
    }
    sim_port_free(tile->port);
    sim_port_init(tile->port, fabric);
}

void sim_chip_rewind(struct sim_chip *chip) {
    for (size_t index = 0; index < chip->tiles.count; index++)
        rewind_tile(chip->tiles.items[index], &chip->fabric);
    chip->publishers.count = chip->forgotten_until = 0;
    chip->fabric.cycle = chip->last_release = chip->last_send_end = chip->external_release = 0;
    chip->epoch_end = SIM_EPOCH_CYCLES;
    chip->receive_reported = false;
    chip->rules_used = 0;
}

static bool has_answered(const struct sim_tile *tile) {
    return tile->state == SIM_TILE_AWAITS_BARRIER || tile->sans_credits;
}

static bool has_stopped(const struct sim_tile *tile) {
    return tile->state == SIM_TILE_HALTED || tile->state == SIM_TILE_FAULTED;
}

static void publish(struct sim_chip *chip, struct sim_tile *tile) {
    struct sim_port *port = tile->port;
    bool was_listed = port->lane.oldest || port->lane.selections.count > 1;
    tile->has_news = false;
    chip->fabric.has_wide_items |= port->sends_wide_items;
    chip->survey.out_of_memory |= !sim_lane_publish(&port->lane) || tile->out_of_memory;
    chip->last_send_end = max_u64(chip->last_send_end, port->send_end);
    if (!was_listed && (port->lane.oldest || port->lane.selections.count > 1))
        chip->publishers.items[chip->publishers.count++] = tile;
}

/* Tells listeners until when the tile's lane holds no surprise. */
static void publish_silence(struct sim_tile *tile, struct sim_fabric *fabric) {
    bool waits_for_host = tile->state == SIM_TILE_AWAITS_RECEIVE && !tile->port_busy;
    bool waits_for_release =
        tile->state == SIM_TILE_AWAITS_BARRIER || tile->state == SIM_TILE_AWAITS_SANS;
    fabric->known_until[tile->physical] = has_stopped(tile) || waits_for_host ? SIM_NEVER
                                          : waits_for_release                 ? SIM_UNTIL_RELEASE
                                                                              : tile->now;
}

static inline void survey_tile(struct sim_chip *chip, struct survey *survey,
                               struct sim_tile *tile) {
    if (tile->has_news)
        publish(chip, tile);
    publish_silence(tile, &chip->fabric);
    if (has_answered(tile)) {
        survey->latest_arrival = max_u64(survey->latest_arrival, tile->answered_at);
    } else {
        survey->unanswered++;
        survey->latest_arrival = max_u64(survey->latest_arrival, tile->now);
        survey->barrier_is_dead |= has_stopped(tile);
    }
    if (tile->state == SIM_TILE_AWAITS_BARRIER)
        survey->zones |= 1U << (tile->zone & ~(unsigned)SIM_ZONE_MASTER_BIT);
    survey->states |= 1U << tile->state;
    if (sim_tile_is_live(tile) || tile->port_busy) {
        survey->any_live |= sim_tile_is_live(tile);
        survey->oldest_slot =
            min_u64(survey->oldest_slot, tile->port_busy ? sim_port_oldest_slot(tile) : tile->now);
        chip->round.items[chip->round.count++] = tile;
    }
}

static uint64_t longest_flight(const struct sim_chip *chip) {
    return sim_mux_to_store(chip->target, SIM_MAX_TILES - 1) + SIM_LONGEST_ROUTE;
}

static void forget_old_words(struct sim_chip *chip, uint64_t oldest_slot) {
    uint64_t oldest_send = oldest_slot - min_u64(oldest_slot, longest_flight(chip));
    /* Visiting the lanes misses the cache, and a row takes several rounds. */
    if (oldest_send < chip->forgotten_until + longest_flight(chip))
        return;
    chip->forgotten_until = oldest_send;
    size_t kept = 0;
    for (size_t index = 0; index < chip->publishers.count; index++) {
        struct sim_lane *lane = &chip->publishers.items[index]->port->lane;
        sim_lane_forget(lane, oldest_send);
        if (lane->oldest || lane->selections.count > 1)
            chip->publishers.items[kept++] = chip->publishers.items[index];
    }
    chip->publishers.count = kept;
}

static bool is_external(const struct survey *survey) {
    return survey->zones > 1U << SIM_ZONE_INTERNAL;
}

/* The release itself once every tile has answered; until then, the earliest that it can be. */
static uint64_t next_release(const struct sim_chip *chip) {
    const struct survey *survey = &chip->survey;
    const struct sim_target *target = chip->target;
    bool zones_differ = survey->zones & (survey->zones - 1);
    if (survey->barrier_is_dead || survey->any_fault || survey->all_halted || zones_differ)
        return SIM_NEVER;
    uint64_t cost = is_external(survey) ? target->sync_external : target->sync_internal;
    if (survey->unanswered && !survey->zones)
        cost = min_u64(cost, target->sync_external);
    return max_u64(survey->latest_arrival + cost, chip->external_release);
}

/* A chip's tiles do not fit the host's cache, and are too far apart for its own prefetching. */
static inline struct sim_tile *visit(const struct sim_chip *chip, size_t index) {
    enum { AHEAD = 12 };
    if (index + AHEAD < chip->tiles.count)
        platform_prefetch(chip->tiles.items[index + AHEAD], offsetof(struct sim_tile, counters));
    return chip->tiles.items[index];
}

/* Surveys the tiles, and leaves in chip->round those that can advance. */
static void plan_round(struct sim_chip *chip, uint64_t horizon) {
    struct survey survey = {.latest_arrival = chip->last_release, .oldest_slot = SIM_NEVER};
    chip->round.count = 0;
    chip->survey.out_of_memory = false;
    for (size_t index = 0; index < chip->tiles.count; index++)
        survey_tile(chip, &survey, visit(chip, index));
    survey.any_fault = survey.states & 1U << SIM_TILE_FAULTED;
    survey.any_receiving = survey.states & 1U << SIM_TILE_AWAITS_RECEIVE;
    survey.all_halted = !(survey.states & ~(1U << SIM_TILE_HALTED));
    survey.out_of_memory = chip->survey.out_of_memory;
    chip->survey = survey;
    uint64_t release = chip->fabric.next_release = next_release(chip);
    /* A tile that wakes later listens no earlier than the last arrival so far. */
    forget_old_words(chip,
                     min_u64(survey.oldest_slot,
                             survey.any_receiving ? chip->last_release : survey.latest_arrival));
    size_t kept = 0;
    for (size_t index = 0; index < chip->round.count; index++) {
        struct sim_tile *tile = chip->round.items[index];
        tile->limit = has_answered(tile) ? min_u64(horizon, release) : horizon;
        if (tile->now < tile->limit || (tile->port_busy && tile->port->deferred.windows.count))
            chip->round.items[kept++] = tile;
    }
    chip->round.count = kept;
}

static void wake(struct sim_tile *tile, uint64_t release) {
    tile->counters.sync_cycles += release - tile->wait_start;
    tile->supervisor.ready =
        tile->state == SIM_TILE_AWAITS_SANS ? max_u64(tile->supervisor.ready, release) : release;
    tile->state = SIM_TILE_RUNNING;
    tile->now = release;
    if (tile->is_held && tile->hold.until > release) {
        tile->counters.exchange_cycles += tile->hold.until - release;
        tile->supervisor.ready = tile->exchange_until = tile->hold.until;
    }
}

static void release_barrier(struct sim_chip *chip, uint64_t release) {
    for (size_t index = 0; index < chip->tiles.count; index++) {
        struct sim_tile *tile = chip->tiles.items[index];
        if (tile->sans_credits)
            tile->sans_credits--;
        if (tile->state == SIM_TILE_AWAITS_BARRIER ||
            (tile->state == SIM_TILE_AWAITS_SANS && !tile->sans_credits))
            wake(tile, release);
    }
    chip->rules_used |= is_external(&chip->survey) ? SIM_PARAMETER_BIT(sync_external)
                                                   : SIM_PARAMETER_BIT(sync_internal);
    chip->fabric.cycle = chip->last_release = release;
    chip->traffic_is_due = chip->external_release != 0;
    chip->external_release = 0;
}

/* Host and link traffic belongs to the superstep that its barrier begins. */
static void count_held_traffic(struct sim_chip *chip) {
    for (size_t index = 0; index < chip->tiles.count; index++) {
        struct sim_tile *tile = chip->tiles.items[index];
        if (tile->is_held) {
            tile->counters.bytes_sent += tile->hold.bytes_sent;
            tile->counters.bytes_received += tile->hold.bytes_received;
            tile->hold = (struct sim_hold){0};
            tile->is_held = false;
        }
    }
    chip->traffic_is_due = false;
}

/* Ends the run at the last cycle in which anything issued. */
static enum sim_stop finish(struct sim_chip *chip, enum sim_stop stop) {
    uint64_t end = chip->last_release;
    for (size_t index = 0; index < chip->tiles.count; index++) {
        const struct sim_tile *tile = chip->tiles.items[index];
        if (sim_tile_is_live(tile))
            end = max_u64(end, tile->now);
        else if (has_stopped(tile))
            end = max_u64(end, tile->wait_start);
        else
            end = max_u64(end, max_u64(tile->wait_start + 1,
                                       tile->slots_free -
                                           min_u64(tile->slots_free, tile->target->workers - 1)));
    }
    chip->fabric.cycle = end;
    return stop;
}

void sim_chip_halt(struct sim_chip *chip) {
    uint64_t reached = chip->fabric.cycle;
    finish(chip, SIM_STOP_HALTED);
    uint64_t end = max_u64(reached, chip->fabric.cycle);
    for (size_t index = 0; index < chip->tiles.count; index++) {
        struct sim_tile *tile = chip->tiles.items[index];
        tile->counters = sim_tile_counters(tile, end);
        tile->state = SIM_TILE_HALTED;
        tile->now = tile->wait_start = tile->exchange_until = end;
        tile->port_busy = false;
    }
}

/* Tiles that sit a barrier out were held back in case the host woke a receiver, and it has not. */
static void give_up_on_host(struct sim_chip *chip, uint64_t horizon) {
    for (size_t index = 0; index < chip->tiles.count; index++) {
        struct sim_tile *tile = chip->tiles.items[index];
        if (tile->state == SIM_TILE_AWAITS_RECEIVE && !tile->port_busy && !tile->workers_running)
            tile->now = max_u64(tile->now, horizon);
    }
}

/* No tile can advance. Gives false if some can after all. */
static bool find_stop(struct sim_chip *chip, uint64_t limit, enum sim_stop *stop) {
    const struct survey *survey = &chip->survey;
    uint64_t release = chip->fabric.next_release;
    bool is_complete = !survey->unanswered && release != SIM_NEVER;
    bool words_in_flight = survey->oldest_slot != SIM_NEVER &&
                           survey->oldest_slot < chip->last_send_end + longest_flight(chip);
    if (survey->any_receiving && !survey->any_fault && !chip->receive_reported) {
        chip->receive_reported = true;
        *stop = SIM_STOP_RECEIVE;
    } else if (survey->any_fault) {
        *stop = finish(chip, SIM_STOP_FAULT);
    } else if (is_complete && release < limit &&
               (release <= chip->epoch_end || survey->oldest_slot == SIM_NEVER)) {
        bool asks_owner = is_external(survey) && !chip->external_release;
        chip->fabric.cycle = release;
        if (!asks_owner)
            release_barrier(chip, release);
        chip->epoch_end =
            max_u64(chip->epoch_end, asks_owner ? 0 : round_up(release + 1, SIM_EPOCH_CYCLES));
        *stop = asks_owner ? SIM_STOP_EXTERNAL : SIM_STOP_SUPERSTEP;
    } else if (survey->all_halted && (!words_in_flight || limit <= chip->epoch_end)) {
        *stop = finish(chip, SIM_STOP_HALTED);
    } else if (!is_complete && !words_in_flight && !survey->any_live) {
        *stop = finish(chip, SIM_STOP_DEADLOCK);
    } else if (survey->any_receiving && !is_complete &&
               survey->oldest_slot < min_u64(limit, chip->epoch_end)) {
        give_up_on_host(chip, min_u64(limit, chip->epoch_end));
        return false;
    } else if (limit <= chip->epoch_end || (is_complete && survey->oldest_slot == SIM_NEVER)) {
        chip->fabric.cycle = max_u64(chip->fabric.cycle, limit);
        *stop = SIM_STOP_LIMIT;
    } else {
        chip->epoch_end += SIM_EPOCH_CYCLES;
        return false;
    }
    return true;
}

enum sim_stop sim_chip_run(struct sim_chip *chip, uint64_t limit) {
    if (chip->traffic_is_due)
        count_held_traffic(chip);
    for (;;) {
        plan_round(chip, min_u64(limit, chip->epoch_end));
        if (chip->survey.out_of_memory)
            return SIM_STOP_NO_MEMORY;
        if (chip->options.cancel && atomic_load(chip->options.cancel) && !chip->survey.all_halted)
            return finish(chip, SIM_STOP_CANCELLED);
        enum sim_stop stop;
        if (chip->round.count) {
            chip->receive_reported = false;
            sim_engine_advance(chip->engine, chip->round.items, chip->round.count,
                               chip->survey.all_halted ? NULL : chip->options.cancel);
        } else if (find_stop(chip, limit, &stop)) {
            return stop;
        }
    }
}

uint64_t sim_chip_cycle(const struct sim_chip *chip) { return chip->fabric.cycle; }

sim_parameter_set sim_chip_rules_used(const struct sim_chip *chip) {
    sim_parameter_set rules = chip->rules_used;
    for (size_t index = 0; index < chip->tiles.count; index++)
        rules |= chip->tiles.items[index]->rules_used;
    return rules;
}

unsigned sim_chip_external_zone(const struct sim_chip *chip) {
    return chip->survey.zones ? (unsigned)__builtin_ctz(chip->survey.zones) : 0;
}

void sim_chip_release_external(struct sim_chip *chip, uint64_t cycle) {
    chip->external_release = max_u64(cycle, chip->fabric.cycle);
}

struct sim_counters sim_chip_counters(const struct sim_chip *chip, const struct sim_tile *tile) {
    return sim_tile_counters(tile, chip->fabric.cycle);
}
