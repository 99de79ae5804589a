/* Weights in files of their own. A model may come from anyone, so it can name only files in its own
 * folder or below, also once links have been followed, or in the cache that it is itself a link
 * into. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/frontends/onnx/proto.h"

static const char *find_entry(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(text_or_empty(tensor->external_data[i]->key), key) == 0)
            return text_or_empty(tensor->external_data[i]->value);
    return NULL;
}

/* Leaves the number as it is if there is no such entry. */
static bool read_number(const Onnx__TensorProto *tensor, const char *key, uint64_t *number,
                        struct error *error) {
    const char *text = find_entry(tensor, key);
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 18 || text[digits])
        return fail_input(error, "its external %s, '%.40s', is not a number of bytes", key, text);
    *number = strtoull(text, NULL, 10);
    return true;
}

static bool climbs(const char *location) {
    for (const char *part = location; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && part[0] == '.' && part[1] == '.')
            return true;
        part += length;
    }
    return false;
}

static bool lies_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

static char *real_path_beside(const char *origin, const char *path) {
    char *joined = path_beside(origin, path);
    char *real = joined ? realpath(joined, NULL) : NULL;
    int cause = errno;
    free(joined);
    errno = cause;
    return real;
}

/* The download cache that a model is a link into: the folder of its real file, and those few above
 * it that do not hold the link too. For a model that is no link, it is its own folder. */
static char *cache_of(const char *origin, const char *folder) {
    enum { MOST_LEVELS = 4 }; /* caches may sort their files into folders by their hashes */
    char *cache = realpath(origin, NULL);
    for (int level = 0; cache && level < MOST_LEVELS; level++) {
        char *slash = strrchr(cache, '/');
        if (slash == cache)
            break;
        *slash = '\0';
        if (level && (lies_within(folder, cache) || strcmp(folder, cache) == 0)) {
            *slash = '/';
            break;
        }
    }
    return cache;
}

/* If only the model is a link, its weights lie beside the real file. */
static char *find_file(const char *origin, const char *location) {
    char *path = real_path_beside(origin, location);
    char *real_origin = path ? NULL : realpath(origin, NULL);
    if (real_origin)
        path = real_path_beside(real_origin, location);
    int cause = errno;
    free(real_origin);
    errno = cause;
    return path;
}

static bool resolve(const char *origin, const char *location, char **path, struct error *error) {
    bool is_inside = location[0] != '/' && !climbs(location);
    if (is_inside) {
        if (!(*path = find_file(origin, location)))
            return fail_input(error, "its external file '%s' cannot be read: %s", location,
                              strerror(errno));
        char *folder = real_path_beside(origin, ".");
        char *cache = folder ? cache_of(origin, folder) : NULL;
        is_inside = (folder && lies_within(*path, folder)) || (cache && lies_within(*path, cache));
        free(folder);
        free(cache);
    }
    return is_inside ||
           fail_input(error, "its external file '%s' is outside the model's folder", location);
}

static uint8_t *read_range(const char *path, const char *location, uint64_t offset, uint64_t bytes,
                           struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        fail_input(error, "its external file '%s' is not a regular file", location);
        return NULL;
    }
    if (offset + bytes > (uint64_t)status.st_size) {
        fail_input(error,
                   "it needs %" PRIu64 " bytes from offset %" PRIu64
                   " of '%s', which has only %" PRIu64,
                   bytes, offset, location, (uint64_t)status.st_size);
        return NULL;
    }
    uint8_t *data = malloc(bytes + 1);
    FILE *file = data ? fopen(path, "rbe") : NULL;
    if (!file || fseeko(file, (off_t)offset, SEEK_SET) != 0 ||
        fread(data, 1, bytes, file) != bytes) {
        error_set(error, data ? IPUSIM_IO_ERROR : IPUSIM_NO_MEMORY,
                  "its external file '%s' cannot be read: %s", location, strerror(errno));
        free(data);
        data = NULL;
    }
    if (file)
        (void)fclose(file);
    return data;
}

uint8_t *external_read(const Onnx__TensorProto *tensor, const char *origin, uint64_t bytes,
                       struct error *error) {
    const char *location = find_entry(tensor, "location");
    uint64_t offset = 0, length = bytes;
    char *path = NULL;
    bool ok = (origin || fail_input(error, "only a model that is read from a file can have "
                                           "external data")) &&
              ((location && *location) || fail_input(error, "its external data has no location")) &&
              read_number(tensor, "offset", &offset, error) &&
              read_number(tensor, "length", &length, error) &&
              (length == bytes ||
               fail_input(error, "its shape needs %" PRIu64 " bytes, but its length is %" PRIu64,
                          bytes, length)) &&
              resolve(origin, location, &path, error) && ledger_note(path, FILE_SOURCE, error);
    uint8_t *data = ok ? read_range(path, location, offset, bytes, error) : NULL;
    free(path);
    return data;
}
