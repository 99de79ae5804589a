#include "src/support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

enum { TEMPORARY_ATTEMPTS = 1000 };

static bool fail_errno(struct error *error, const char *verb, const char *path) {
    char cause[128];
    uv_strerror_r(uv_translate_sys_error(errno ? errno : EIO), cause, sizeof cause);
    return fail(error, IPUSIM_IO_ERROR, "cannot %s %s: %s", verb, path, cause);
}

static bool read_stream(FILE *stream, const char *path, size_t limit, struct buffer *contents,
                        struct error *error) {
    struct stat status;
    bool too_large = fstat(fileno(stream), &status) == 0 && (uint64_t)status.st_size > limit;
    char chunk[32768];
    size_t total = 0;
    for (size_t size; !too_large && (size = fread(chunk, 1, sizeof chunk, stream)) > 0;) {
        total += size;
        too_large = total > limit;
        buffer_append(contents, chunk, size);
    }
    if (too_large)
        return fail_input(error, "%s: the file is larger than the limit of %zu bytes", path, limit);
    if (ferror(stream))
        return fail_errno(error, "read", path);
    return buffer_extend(contents, 0) || fail_memory(error);
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return fail_errno(error, "read", path);
    bool ok = read_stream(stream, path, limit, contents, error);
    fclose(stream);
    return ok;
}

bool file_read_text(const char *path, size_t limit, struct buffer *contents, struct error *error) {
    size_t start = contents->size;
    if (!file_read(path, limit, contents, error))
        return false;
    char *to = contents->data + start;
    const char *from = to;
    const char *end = contents->data + contents->size;
    if (strncmp(from, "\xff\xfe", 2) == 0 || strncmp(from, "\xfe\xff", 2) == 0)
        return fail_input(error, "%s: the file is in UTF-16; save it as UTF-8", path);
    if (strncmp(from, "\xef\xbb\xbf", 3) == 0)
        from += 3;
    for (; from < end; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    contents->size = (size_t)(to - contents->data);
    return true;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_is_same(const char *path, const char *other) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

const char *path_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_beside(const char *origin, const char *path) {
    struct buffer joined = {0};
    if (path[0] != '/')
        buffer_append(&joined, origin, (size_t)(path_basename(origin) - origin));
    buffer_puts(&joined, path);
    return buffer_take(&joined);
}

bool path_has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
}

static void open_temporary(struct output *output) {
    for (unsigned attempt = 0; attempt < TEMPORARY_ATTEMPTS; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".ipusim-%ld-%u.tmp", (long)uv_os_getpid(), attempt);
        output->temporary = path_beside(output->path, name);
        output->stream = output->temporary ? fopen(output->temporary, "wbxe") : NULL;
        if (output->stream)
            return;
        int cause = errno;
        free(output->temporary);
        output->temporary = NULL;
        errno = cause;
        if (cause != EEXIST)
            return;
    }
}

bool output_open(struct output *output, const char *path, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool replaces = exists && S_ISREG(status.st_mode);
    /* Renaming over a symbolic link would replace the link rather than its file. */
    *output = (struct output){.path = replaces ? realpath(path, NULL) : strdup(path)};
    if (!path[0])
        errno = ENOENT;
    else if (output->path && exists && !replaces)
        output->stream = fopen(path, "wbe");
    else if (output->path && (!replaces || access(path, W_OK) == 0))
        open_temporary(output);
    if (!output->stream) {
        fail_errno(error, "write", path);
        output_discard(output);
        return false;
    }
    if (replaces)
        fchmod(fileno(output->stream), status.st_mode & 0777);
    return true;
}

bool output_write(struct output *output, const void *data, size_t size, struct error *error) {
    return size == 0 || fwrite(data, 1, size, output->stream) == size ||
           fail_errno(error, "write", output->path);
}

bool output_commit(struct output *output, struct error *error) {
    bool ok = !ferror(output->stream);
    ok = fclose(output->stream) == 0 && ok;
    output->stream = NULL;
    if (ok && (!output->temporary || rename(output->temporary, output->path) == 0)) {
        free(output->temporary);
        output->temporary = NULL;
    } else {
        ok = fail_errno(error, "write", output->path);
    }
    output_discard(output);
    return ok;
}

void output_discard(struct output *output) {
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->path);
    free(output->temporary);
    *output = (struct output){0};
}

bool file_write(const char *path, const void *data, size_t size, struct error *error) {
    struct output output;
    bool ok = output_open(&output, path, error) && output_write(&output, data, size, error) &&
              output_commit(&output, error);
    output_discard(&output);
    return ok;
}
