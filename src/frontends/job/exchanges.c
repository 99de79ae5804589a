/* A job's exchanges: from its lists of copies to a routine on each tile. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/geometry.h"
#include "src/exchange/pod_exchange.h"
#include "src/frontends/job/job.h"
#include "src/support/document.h"

enum { WORD_BYTES = 4, MOST_EXCHANGES = 4096, LONGEST_KEY = 160 };

static bool read_end(struct job *job, json_t *copy, const char *key, const char *end, size_t *place,
                     struct error *error) {
    static const char *const keys[] = {"tiles", "at", NULL};
    char path[LONGEST_KEY + 8];
    snprintf(path, sizeof path, "%s: %s", key, end);
    json_t *object = json_object_get(copy, end);
    *place = job->places.count;
    bool ok = document_check_keys(object, keys, error) &&
              job_read_place(job, object, path, strcmp(end, "from") == 0, error);
    return document_within(end, ok, error);
}

static bool read_bytes(const struct job *job, json_t *value, uint64_t *bytes, struct error *error) {
    if (!document_number(value, bytes, error))
        return false;
    if (*bytes > job->executable->target.memory_bytes)
        return fail_input(error, "%" PRIu64 " bytes are more than a tile has", *bytes);
    return (*bytes && *bytes % WORD_BYTES == 0) ||
           fail_input(error,
                      "the exchange moves one or more words of 4 bytes, not %" PRIu64 " bytes",
                      *bytes);
}

static bool read_copy(struct job *job, json_t *object, const char *key, struct job_copy *copy,
                      struct error *error) {
    static const char *const keys[] = {"from", "to", "bytes", NULL};
    uint64_t bytes = 0;
    if (!document_check_keys(object, keys, error) ||
        !read_end(job, object, key, "from", &copy->from, error) ||
        !read_end(job, object, key, "to", &copy->to, error) ||
        !document_within("bytes", read_bytes(job, json_object_get(object, "bytes"), &bytes, error),
                         error))
        return false;
    struct job_place *from = &job->places.items[copy->from];
    struct job_place *to = &job->places.items[copy->to];
    from->bytes = to->bytes = bytes;
    return from->tiles.count == 1 || from->tiles.count == to->tiles.count ||
           fail_input(
               error,
               "\"from\" lists %zu tiles and \"to\" %zu; list as many in both, or one source",
               from->tiles.count, to->tiles.count);
}

static bool read_exchange(struct job *job, const char *name, json_t *copies, struct error *error) {
    char key[LONGEST_KEY];
    snprintf(key, sizeof key, "exchanges.%.100s", name);
    if (!job_is_identifier(name))
        return fail_input(error, "%s: a routine's name has only letters, digits and '_'", key);
    if (!json_is_array(copies))
        return document_within(key, document_refuse(copies, "a list of copies", error), error);
    struct job_exchange *exchange = ARRAY_PUSH(job->exchanges);
    if (!exchange)
        return fail_memory(error);
    exchange->name = name;
    for (size_t index = 0; index < json_array_size(copies); index++) {
        snprintf(key, sizeof key, "exchanges.%.100s[%zu]", name, index);
        struct job_copy *copy = ARRAY_PUSH(exchange->copies);
        if (!copy)
            return fail_memory(error);
        if (!document_within(key, read_copy(job, json_array_get(copies, index), key, copy, error),
                             error))
            return false;
    }
    return true;
}

bool job_read_exchanges(struct job *job, struct error *error) {
    json_t *exchanges = json_object_get(job->document, "exchanges");
    if (exchanges && !json_is_object(exchanges))
        return document_within("exchanges",
                               document_refuse(exchanges, "an object of exchanges", error), error);
    if (json_object_size(exchanges) > MOST_EXCHANGES)
        return fail_input(error, "exchanges: a job has at most %d", MOST_EXCHANGES);
    const char *name;
    json_t *copies;
    json_object_foreach(exchanges, name, copies) {
        if (!read_exchange(job, name, copies, error))
            return false;
    }
    return true;
}

typedef ARRAY(struct exchange_transfer) transfer_list;

/* An exchange as scheduled for the addresses of the latest link. */
struct plan {
    transfer_list transfers;
    struct pod_exchange schedule;
};

static bool list_transfers(struct job *job, const struct job_exchange *exchange,
                           transfer_list *transfers, struct error *error) {
    for (size_t index = 0; index < exchange->copies.count; index++) {
        struct job_place *from = &job->places.items[exchange->copies.items[index].from];
        struct job_place *to = &job->places.items[exchange->copies.items[index].to];
        for (size_t pair = 0; pair < to->tiles.count; pair++) {
            struct exchange_transfer *transfer = ARRAY_PUSH(*transfers);
            if (!transfer)
                return fail_memory(error);
            transfer->from_tile = from->tiles.items[from->tiles.count == 1 ? 0 : pair];
            transfer->to_tile = to->tiles.items[pair];
            transfer->words = (uint32_t)(to->bytes / WORD_BYTES);
            if (!job_resolve(job, from, transfer->from_tile, &transfer->from_address, error) ||
                !job_resolve(job, to, transfer->to_tile, &transfer->to_address, error))
                return false;
        }
    }
    return true;
}

/* Puts the key of the copy that the scheduler refused in front of its message. */
static void blame_copy(const struct job *job, const struct job_exchange *exchange,
                       struct error *error) {
    int64_t transfer = -1;
    for (unsigned field = 0; field < error->field_count; field++)
        if (strcmp(error->fields[field].name, "transfer") == 0)
            transfer = error->fields[field].value;
    for (size_t index = 0; transfer >= 0 && index < exchange->copies.count; index++) {
        transfer -= (int64_t)job->places.items[exchange->copies.items[index].to].tiles.count;
        if (transfer < 0) {
            error_prefix(error, "exchanges.%s[%zu]: ", exchange->name, index);
            return;
        }
    }
    error_prefix(error, "exchanges.%s: ", exchange->name);
}

static bool update_plan(struct job *job, const struct job_exchange *exchange, struct plan *plan,
                        struct error *error) {
    transfer_list old = plan->transfers;
    plan->transfers = (transfer_list){0};
    bool ok = list_transfers(job, exchange, &plan->transfers, error);
    bool unchanged = ok && plan->schedule.chips &&
                     (old.count == 0 ||
                      memcmp(old.items, plan->transfers.items, old.count * sizeof *old.items) == 0);
    free(old.items);
    if (!ok || unchanged)
        return ok;
    pod_exchange_free(&plan->schedule);
    plan->schedule = (struct pod_exchange){0};
    if (pod_exchange_schedule(&job->executable->target, plan->transfers.items,
                              plan->transfers.count, &plan->schedule, error))
        return true;
    blame_copy(job, exchange, error);
    return false;
}

static bool measure_routine(const struct plan *plan, uint32_t tile, uint32_t *bytes,
                            struct error *error) {
    struct code code = {.context = ISA_SUPERVISOR};
    pod_exchange_routine(&code, &plan->schedule, tile, EXCHANGE_ROUTINE_JOB);
    *bytes = WORD_BYTES * code_position(&code);
    bool ok = code_check(&code, error);
    code_free(&code);
    return ok;
}

/* Sets `grew` unless the room was already enough. */
static bool make_room(struct job *job, size_t exchange, const struct plan *plan, bool *grew,
                      struct error *error) {
    for (size_t index = 0; index < job->programs.count; index++) {
        struct job_program *program = &job->programs.items[index];
        for (size_t at = 0; at < program->tiles.count; at++) {
            uint32_t needed;
            if (!measure_routine(plan, program->tiles.items[at], &needed, error))
                return false;
            if (needed > program->routine_bytes[exchange]) {
                program->routine_bytes[exchange] = needed;
                *grew = true;
            }
        }
    }
    return true;
}

/* More room for the routines can move the data, and with it change the routines. */
static bool link_until_settled(struct job *job, struct plan *plans, struct error *error) {
    for (bool grew = true; grew;) {
        grew = false;
        if (!job_link(job, error))
            return false;
        for (size_t index = 0; index < job->exchanges.count; index++) {
            if (!update_plan(job, &job->exchanges.items[index], &plans[index], error) ||
                !make_room(job, index, &plans[index], &grew, error))
                return false;
        }
    }
    return true;
}

static bool is_barrier(uint32_t word) {
    const struct isa_form *sync = isa_first_form(ISA_OP_SYNC);
    return (word & sync->mask) == sync->match && (word & ~sync->mask) >= SIM_ZONE_INTERNAL;
}

static bool add_step(struct tile_program *program, uint32_t pc, const char *name) {
    struct tile_step *step = ARRAY_PUSH(program->steps);
    if (step)
        *step = (struct tile_step){name, pc};
    return step != NULL;
}

static bool add_routine(struct tile_program *program, const struct plan *plan, uint32_t address,
                        const char *name) {
    struct code code = {.context = ISA_SUPERVISOR};
    pod_exchange_routine(&code, &plan->schedule, program->tile, EXCHANGE_ROUTINE_JOB);
    const uint32_t *words = code.words.items;
    uint32_t bytes = WORD_BYTES * code_position(&code);
    bool ok = !code.error.status && tile_program_add_segment(program, address, words, bytes);
    for (uint32_t at = 0; ok && at < bytes; at += WORD_BYTES)
        ok = !is_barrier(words[at / WORD_BYTES]) || add_step(program, address + at, name);
    code_free(&code);
    return ok;
}

static bool add_routines(struct job *job, const struct job_exchange *exchange, struct plan *plan) {
    const char *name = executable_intern(job->executable, exchange->name);
    struct pod_exchange *schedule = &plan->schedule;
    if (schedule->crosses_chips)
        schedule->number = executable_add_link_exchange(job->executable, &schedule->messages);
    if (!name || (schedule->crosses_chips && !schedule->number))
        return false;
    const struct image *image = NULL;
    const struct image_symbol *room = NULL;
    for (size_t index = 0; index < job->executable->tiles.count; index++) {
        struct tile_program *program = &job->executable->tiles.items[index];
        if (program->image != image)
            room = job_find_symbol(&job->programs.items[job->program_of_tile[program->tile]],
                                   program->image, exchange->name);
        image = program->image;
        /* The linker has dropped the room if the program never calls the routine. */
        if (room && room->is_global && !add_routine(program, plan, room->address, name))
            return false;
    }
    return true;
}

bool job_build(struct job *job, struct error *error) {
    struct plan *plans = calloc(job->exchanges.count + 1, sizeof *plans);
    if (!plans)
        return fail_memory(error);
    bool ok = link_until_settled(job, plans, error) && job_place_tensors(job, error) &&
              job_add_tiles(job, error);
    for (size_t index = 0; index < job->exchanges.count; index++) {
        ok = ok &&
             (add_routines(job, &job->exchanges.items[index], &plans[index]) || fail_memory(error));
        free(plans[index].transfers.items);
        pod_exchange_free(&plans[index].schedule);
    }
    free(plans);
    return ok;
}
