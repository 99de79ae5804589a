/* Reads a job's exchanges, and turns each of their copies into moves between two tiles. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/frontends/job/job.h"
#include "src/support/document.h"

enum { WORD_BYTES = 4, MOST_EXCHANGES = 4096, LONGEST_KEY = 160 };
enum column { FROM_TILE, FROM_OFFSET, TO_TILE, TO_OFFSET, LENGTH, COLUMNS };

/* A copy that is being read. */
struct reading {
    struct job *job;
    struct job_exchange *exchange;
    struct job_copy *copy;
    const char *key;
    struct error *error;
};

/* Leaves *number as it is if the object lacks the key. */
static bool read_optional(json_t *object, const char *key, uint64_t *number, struct error *error) {
    json_t *value = json_object_get(object, key);
    bool ok = !value || (document_number(value, number, error) &&
                         (*number <= UINT32_MAX || fail_input(error, "this is too large")));
    return document_within(key, ok, error);
}

static bool check_bytes(const struct job *job, uint64_t bytes, struct error *error) {
    if (bytes > job->executable->target.memory_bytes)
        return fail_input(error, "%" PRIu64 " bytes are more than a tile has", bytes);
    return (bytes && bytes % WORD_BYTES == 0) ||
           fail_input(error,
                      "the exchange moves one or more words of 4 bytes, not %" PRIu64 " bytes",
                      bytes);
}

/* The offsets and the length are in bytes. */
static bool add_move(struct reading *reading, const uint64_t *values, size_t row) {
    uint64_t offset = max_u64(values[FROM_OFFSET], values[TO_OFFSET]);
    if (offset > UINT32_MAX)
        return fail_input(reading->error, "the offset %" PRIu64 " is far beyond a tile", offset);
    if (++reading->job->move_count > JOB_MAX_MOVES)
        return fail_input(reading->error, "the job's exchanges make more than %d copies in all",
                          JOB_MAX_MOVES);
    struct job_move *move = ARRAY_PUSH(reading->exchange->moves);
    if (!move)
        return fail_memory(reading->error);
    uint32_t bytes = (uint32_t)values[LENGTH];
    move->from =
        (struct job_part){(uint32_t)values[FROM_TILE], (uint32_t)values[FROM_OFFSET], bytes};
    move->to = (struct job_part){(uint32_t)values[TO_TILE], (uint32_t)values[TO_OFFSET], bytes};
    move->row = (uint32_t)row;
    return true;
}

/* One end of a copy that the job spells out. */
struct end {
    tile_list tiles; /* its place's */
    uint64_t stride; /* from one piece to the next */
    uint64_t step;   /* from one pair of tiles to the next */
    bool has_step;
};

static bool read_end(struct reading *reading, json_t *copy, const char *name, size_t *place,
                     struct end *end) {
    static const char *const keys[] = {"tiles", "at", "stride", "step", NULL};
    struct error *error = reading->error;
    char path[LONGEST_KEY + 8];
    snprintf(path, sizeof path, "%s: %s", reading->key, name);
    json_t *object = json_object_get(copy, name);
    *place = reading->job->places.count;
    end->has_step = json_object_get(object, "step") != NULL;
    bool may_repeat = end->has_step || strcmp(name, "from") == 0;
    bool ok = document_check_keys(object, keys, error) &&
              job_read_place(reading->job, object, path, may_repeat, error) &&
              read_optional(object, "stride", &end->stride, error) &&
              read_optional(object, "step", &end->step, error);
    if (ok)
        end->tiles = reading->job->places.items[*place].tiles;
    return document_within(name, ok, error);
}

static bool add_pieces(struct reading *reading, const struct end *from, const struct end *to,
                       uint64_t pieces, uint64_t bytes) {
    size_t pairs = max_u64(from->tiles.count, to->tiles.count);
    for (size_t pair = 0; pair < pairs; pair++) {
        for (uint64_t piece = 0; piece < pieces; piece++) {
            uint64_t values[COLUMNS] = {[FROM_TILE] = from->tiles.items[pair % from->tiles.count],
                                        [FROM_OFFSET] = pair * from->step + piece * from->stride,
                                        [TO_TILE] = to->tiles.items[pair % to->tiles.count],
                                        [TO_OFFSET] = pair * to->step + piece * to->stride,
                                        [LENGTH] = bytes};
            if (!add_move(reading, values, 0))
                return false;
        }
    }
    return true;
}

static bool read_plain_copy(struct reading *reading, json_t *object) {
    static const char *const keys[] = {"from", "to", "bytes", "count", "file", NULL};
    struct error *error = reading->error;
    uint64_t bytes = 0, pieces = 1;
    struct end from = {.stride = UINT64_MAX}, to = from;
    if (!document_check_keys(object, keys, error) ||
        !read_end(reading, object, "from", &reading->copy->from, &from) ||
        !read_end(reading, object, "to", &reading->copy->to, &to) ||
        !document_within("bytes",
                         document_number(json_object_get(object, "bytes"), &bytes, error) &&
                             check_bytes(reading->job, bytes, error),
                         error) ||
        !read_optional(object, "count", &pieces, error))
        return false;
    from.stride = from.stride == UINT64_MAX ? bytes : from.stride;
    to.stride = to.stride == UINT64_MAX ? bytes : to.stride;
    if (from.tiles.count != 1 && to.tiles.count != 1 && from.tiles.count != to.tiles.count)
        return fail_input(error,
                          "\"from\" lists %zu tiles and \"to\" %zu; list as many in both, or one "
                          "source, or one destination",
                          from.tiles.count, to.tiles.count);
    if (to.tiles.count == 1 && !to.has_step)
        to.step = min_u64(pieces * to.stride, UINT32_MAX);
    return add_pieces(reading, &from, &to, pieces, bytes);
}

static bool check_tile(const struct job *job, uint64_t tile, struct error *error) {
    return (tile < sim_pod_tiles(&job->executable->target) &&
            job->program_of_tile[tile] != JOB_NO_PROGRAM) ||
           fail_input(error, "tile %" PRIu64 " has no program", tile);
}

static bool add_row(struct reading *reading, uint64_t *values, uint64_t unit, size_t row) {
    static const enum column in_units[] = {FROM_OFFSET, TO_OFFSET, LENGTH};
    if (!values[LENGTH])
        return true;
    for (size_t at = 0; at < COUNT_OF(in_units); at++)
        if (__builtin_mul_overflow(values[in_units[at]], unit, &values[in_units[at]]))
            return fail_input(reading->error, "column %d is too large", in_units[at]);
    return check_tile(reading->job, values[FROM_TILE], reading->error) &&
           check_tile(reading->job, values[TO_TILE], reading->error) &&
           check_bytes(reading->job, values[LENGTH], reading->error) &&
           add_move(reading, values, row);
}

static bool add_rows(struct reading *reading, uint64_t unit) {
    const char *file = reading->copy->file;
    struct shape shape;
    uint64_t *numbers = NULL;
    bool ok = job_read_numbers(reading->job, file, &shape, &numbers, reading->error);
    if (ok && (shape.rank != 2 || shape.sizes[1] != COLUMNS))
        ok = fail_input(reading->error,
                        "%s: a list of copies has the shape (N, 5): the source's tile and offset, "
                        "the destination's tile and offset, and the length",
                        file);
    for (size_t row = 0; ok && row < shape.sizes[0]; row++) {
        ok = add_row(reading, numbers + row * COLUMNS, unit, row);
        if (!ok)
            error_prefix(reading->error, "row %zu of %s: ", row, file);
    }
    free(numbers);
    return ok;
}

static bool read_base(struct reading *reading, json_t *object, const char *name, size_t *place) {
    char path[LONGEST_KEY + 8];
    snprintf(path, sizeof path, "%s: %s", reading->key, name);
    *place = reading->job->places.count;
    bool ok = job_read_at(reading->job, json_object_get(object, name), path, reading->error);
    return document_within(name, ok, reading->error);
}

static bool read_listed_copy(struct reading *reading, json_t *object) {
    static const char *const keys[] = {"file", "from", "to", "unit", NULL};
    struct job_copy *copy = reading->copy;
    struct error *error = reading->error;
    uint64_t unit = 1;
    json_t *file = json_object_get(object, "file");
    return document_check_keys(object, keys, error) &&
           document_within("file", document_string(file, &copy->file, error), error) &&
           read_base(reading, object, "from", &copy->from) &&
           read_base(reading, object, "to", &copy->to) &&
           read_optional(object, "unit", &unit, error) && add_rows(reading, unit);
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
        struct reading reading = {job, exchange, ARRAY_PUSH(exchange->copies), key, error};
        if (!reading.copy)
            return fail_memory(error);
        json_t *object = json_array_get(copies, index);
        reading.copy->first = exchange->moves.count;
        bool ok = json_object_get(object, "file") ? read_listed_copy(&reading, object)
                                                  : read_plain_copy(&reading, object);
        reading.copy->end = exchange->moves.count;
        if (!document_within(key, ok, error))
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
