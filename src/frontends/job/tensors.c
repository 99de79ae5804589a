/* A job's inputs and outputs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/frontends/job/job.h"
#include "src/support/document.h"
#include "src/support/suggest.h"

static bool read_dtype(json_t *value, ipusim_type *dtype, struct error *error) {
    const char *name = json_string_value(value);
    return name ? type_parse(name, dtype, error)
                : document_refuse(value, "a NumPy name such as \"float32\"", error);
}

static bool read_shape(json_t *value, struct npy_type *type, struct error *error) {
    if (!json_is_array(value))
        return document_refuse(value, "a list of sizes", error);
    if (json_array_size(value) > SHAPE_MAX_RANK)
        return fail_input(error, "a tensor has at most %d dimensions", SHAPE_MAX_RANK);
    type->shape.rank = (unsigned)json_array_size(value);
    for (unsigned axis = 0; axis < type->shape.rank; axis++)
        if (!document_number(json_array_get(value, axis), &type->shape.sizes[axis], error))
            return false;
    return npy_bytes(type) != UINT64_MAX ||
           fail_input(error, "a tensor has at most %" PRIu64 " bytes", NPY_MAX_BYTES);
}

/* What the job leaves out stays as it is, unless it is `required`. */
static bool read_type(json_t *object, bool required, struct npy_type *type, struct error *error) {
    json_t *dtype = json_object_get(object, "dtype");
    json_t *shape = json_object_get(object, "shape");
    return ((!dtype && !required) ||
            document_within("dtype", read_dtype(dtype, &type->dtype, error), error)) &&
           ((!shape && !required) ||
            document_within("shape", read_shape(shape, type, error), error));
}

static bool split_evenly(const struct job *job, const struct host_tensor *tensor,
                         struct job_tensor *shares, struct error *error) {
    size_t tiles = shares->is_broadcast ? 1 : job->places.items[shares->place].tiles.count;
    uint64_t bytes = npy_bytes(&tensor->type);
    shares->unit_bytes = bytes / tiles;
    if (bytes % tiles == 0 && shares->unit_bytes <= job->executable->target.memory_bytes)
        return true;
    struct buffer type = {0};
    npy_describe(&tensor->type, &type);
    fail_input(error, "%s has %" PRIu64 " bytes, which %s %zu tile%s%s", buffer_text(&type), bytes,
               bytes % tiles ? "cannot be split evenly over" : "do not fit on", tiles,
               tiles == 1 ? "" : "s", bytes % tiles ? "; \"counts\" gives uneven shares" : "");
    buffer_free(&type);
    return false;
}

static bool read_rows(const struct job *job, json_t *value, struct job_tensor *shares,
                      struct error *error) {
    if (json_is_string(value)) {
        struct shape shape;
        if (!job_read_numbers(job, json_string_value(value), &shape, &shares->rows.items, error))
            return false;
        shares->rows.count = shape.rank == 1 ? shape.sizes[0] : 0;
        return shape.rank == 1 || fail_input(error, "%s: has %u dimensions, not one",
                                             json_string_value(value), shape.rank);
    }
    if (!json_is_array(value))
        return document_refuse(value, "a list of numbers, or the name of a .npy file", error);
    for (size_t index = 0; index < json_array_size(value); index++) {
        uint64_t *rows = ARRAY_PUSH(shares->rows);
        if (!rows)
            return fail_memory(error);
        if (!document_number(json_array_get(value, index), rows, error))
            return false;
    }
    return true;
}

static bool split_by_rows(const struct job *job, const struct host_tensor *tensor,
                          struct job_tensor *shares, struct error *error) {
    const tile_list *tiles = &job->places.items[shares->place].tiles;
    uint64_t rows = tensor->type.shape.rank ? tensor->type.shape.sizes[0] : 1, sum = 0;
    uint64_t memory = job->executable->target.memory_bytes;
    shares->unit_bytes = rows ? npy_bytes(&tensor->type) / rows : 0;
    if (shares->rows.count != tiles->count)
        return fail_input(error, "there are %zu for %zu tiles", shares->rows.count, tiles->count);
    for (size_t at = 0; at < tiles->count; at++) {
        uint64_t own = shares->rows.items[at];
        if (own > memory / max_u64(shares->unit_bytes, 1))
            return fail_input(error, "%" PRIu64 " rows of %" PRIu64 " bytes do not fit on tile %u",
                              own, shares->unit_bytes, tiles->items[at]);
        sum += own;
    }
    return sum == rows ||
           fail_input(error, "they add up to %" PRIu64 ", but the first axis has %" PRIu64, sum,
                      rows);
}

static bool read_count_place(struct job *job, json_t *value, struct job_tensor *shares,
                             struct error *error) {
    char key[160];
    snprintf(key, sizeof key, "%.128s: count_at", job->places.items[shares->place].key);
    shares->count_place = job->places.count;
    return job_read_at(job, value, key, error);
}

static bool share_out(struct job *job, json_t *object, const struct host_tensor *tensor,
                      struct job_tensor *shares, struct error *error) {
    json_t *counts = json_object_get(object, "counts");
    json_t *count_at = json_object_get(object, "count_at");
    json_t *broadcast = json_object_get(object, "broadcast");
    if (broadcast && !json_is_boolean(broadcast))
        return document_within("broadcast", document_refuse(broadcast, "true or false", error),
                               error);
    shares->is_broadcast = json_is_true(broadcast);
    if (!counts)
        return count_at ? fail_input(error, "\"count_at\" needs \"counts\"")
                        : split_evenly(job, tensor, shares, error);
    if (shares->is_broadcast)
        return fail_input(error, "it cannot have both \"counts\" and \"broadcast\"");
    return document_within("counts",
                           read_rows(job, counts, shares, error) &&
                               split_by_rows(job, tensor, shares, error),
                           error) &&
           (!count_at ||
            document_within("count_at", read_count_place(job, count_at, shares, error), error));
}

static bool check_fill(json_t *value, struct error *error) {
    const char *kind = json_string_value(value);
    return !value || (kind && (strcmp(kind, "zeros") == 0 || strcmp(kind, "random") == 0)) ||
           document_refuse(value, "\"zeros\" or \"random\"", error);
}

static bool read_file(json_t *object, const char *path, struct host_tensor *tensor,
                      struct error *error) {
    struct npy_array array = {0};
    if (!tensor_source_open(&tensor->source, path, &array.type) && !npy_read(path, &array, error))
        return false;
    tensor->type = array.type;
    bool ok = read_type(object, false, &tensor->type, error) &&
              document_within(path, tensor_bind(tensor, &array, error), error);
    npy_free(&array);
    return ok;
}

static bool read_path(const struct job *job, json_t *object, char **path, struct error *error) {
    json_t *value = json_object_get(object, "file");
    const char *name;
    return !value || (document_within("file", document_string(value, &name, error), error) &&
                      ((*path = path_beside(job->request->path, name)) || fail_memory(error)));
}

static bool read_input(const struct job *job, json_t *object, struct host_tensor *tensor,
                       struct error *error) {
    json_t *filling = json_object_get(object, "fill");
    struct input_file *given = load_request_input(job->request, tensor->name);
    char *own = NULL;
    if (!document_within("fill", check_fill(filling, error), error) ||
        !read_path(job, object, &own, error))
        return false;
    if (given)
        given->taken = true;
    if (given || own) {
        const char *path = given ? given->path : own;
        bool ok = ledger_note(path, given ? FILE_ARRAY : FILE_SOURCE, error) &&
                  read_file(object, path, tensor, error);
        free(own);
        return ok;
    }
    if (!filling && (!json_object_get(object, "dtype") || !json_object_get(object, "shape")))
        return fail_input(error, "it has no \"file\"; add one, or give --in %s=FILE", tensor->name);
    if (filling)
        tensor->source.kind =
            strcmp(json_string_value(filling), "random") == 0 ? SOURCE_RANDOM : SOURCE_ZEROS;
    return read_type(object, true, &tensor->type, error);
}

static bool read_output(const struct job *job, json_t *object, struct host_tensor *tensor,
                        struct error *error) {
    return read_type(object, true, &tensor->type, error) &&
           read_path(job, object, &tensor->path, error) &&
           (!tensor->path || path_has_suffix(tensor->path, ".npy") ||
            fail_input(error, "file: the name of an output's file ends in .npy"));
}

static bool read_tensor(struct job *job, const char *key, const char *name, bool is_output,
                        json_t *object, struct error *error) {
    static const char *const input_keys[] = {"tiles",  "at",       "dtype", "shape",     "file",
                                             "counts", "count_at", "fill",  "broadcast", NULL};
    static const char *const output_keys[] = {"tiles", "at",     "dtype",    "shape",
                                              "file",  "counts", "count_at", NULL};
    struct job_tensor *shares = ARRAY_PUSH(job->tensors);
    if (!shares)
        return fail_memory(error);
    *shares = (struct job_tensor){.place = job->places.count, .count_place = JOB_NO_PLACE};
    if (!document_check_keys(object, is_output ? output_keys : input_keys, error) ||
        !job_read_place(job, object, key, false, error))
        return false;
    struct host_tensor *tensor =
        executable_add_tensor(job->executable, name, is_output, &(struct npy_type){0});
    if (!tensor)
        return fail_memory(error);
    return (is_output ? read_output : read_input)(job, object, tensor, error) &&
           share_out(job, object, tensor, shares, error);
}

/* A mistyped --in would otherwise be reported as the lack of the one that was meant. */
static bool check_input_names(const struct job *job, json_t *inputs, struct error *error) {
    for (size_t index = 0; index < job->request->inputs.count; index++) {
        const char *given = job->request->inputs.items[index].name;
        if (json_object_get(inputs, given))
            continue;
        struct suggestion suggestion = {.word = given};
        for (void *at = json_object_iter(inputs); at; at = json_object_iter_next(inputs, at))
            suggestion_offer(&suggestion, json_object_iter_key(at));
        const char *hint = suggestion_hint(&suggestion);
        if (!hint[0] && json_object_size(inputs) == 1)
            return fail_input(error, "there is no input named '%s'; the only one is '%s'", given,
                              json_object_iter_key(json_object_iter(inputs)));
        return fail_input(error, "there is no input named '%s'%s", given, hint);
    }
    return true;
}

bool job_read_tensors(struct job *job, const char *key, bool are_outputs, struct error *error) {
    json_t *tensors = json_object_get(job->document, key);
    if (tensors && !json_is_object(tensors))
        return document_within(key, document_refuse(tensors, "an object of tensors", error), error);
    if (!are_outputs && !check_input_names(job, tensors, error))
        return false;
    const char *name;
    json_t *object;
    json_object_foreach(tensors, name, object) {
        char path[128];
        snprintf(path, sizeof path, "%s.%s", key, name);
        if (!document_within(path, read_tensor(job, path, name, are_outputs, object, error), error))
            return false;
    }
    return true;
}

static bool place_tensor(const struct job *job, const struct job_tensor *shares,
                         struct host_tensor *tensor, struct error *error) {
    const struct job_place *place = &job->places.items[shares->place];
    uint64_t offset = 0;
    for (size_t at = 0; at < place->tiles.count; at++) {
        struct job_part share = job_share(shares, place, at);
        if (!share.bytes && shares->rows.count)
            continue;
        struct tensor_piece *piece = ARRAY_PUSH(tensor->pieces);
        if (!piece)
            return fail_memory(error);
        *piece = (struct tensor_piece){.offset = offset, .tile = share.tile, .bytes = share.bytes};
        offset += shares->is_broadcast ? 0 : share.bytes;
        if (!job_resolve(job, shares->place, share, &piece->address, error))
            return false;
    }
    return true;
}

bool job_place_tensors(struct job *job, struct error *error) {
    for (size_t index = 0; index < job->tensors.count; index++)
        if (!place_tensor(job, &job->tensors.items[index], &job->executable->tensors.items[index],
                          error))
            return false;
    return true;
}

static bool tell_counts(const struct job *job, const struct job_tensor *shares,
                        struct error *error) {
    const tile_list *tiles = &job->places.items[shares->place].tiles;
    for (size_t at = 0; at < tiles->count; at++) {
        uint32_t count = (uint32_t)shares->rows.items[at], address;
        struct job_part part = {tiles->items[at], 0, sizeof count};
        if (!job_resolve(job, shares->count_place, part, &address, error))
            return false;
        if (!tile_program_add_segment(executable_tile(job->executable, part.tile), address, &count,
                                      sizeof count))
            return fail_memory(error);
    }
    return true;
}

bool job_tell_counts(struct job *job, struct error *error) {
    for (size_t index = 0; index < job->tensors.count; index++)
        if (job->tensors.items[index].count_place != JOB_NO_PLACE &&
            !tell_counts(job, &job->tensors.items[index], error))
            return false;
    return true;
}
