#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "src/support/descriptor.h"

enum { TEMPORARY_ATTEMPTS = 1000, NAME_BYTES = 64, MOST_LINKS = 40 };

static bool fail_errno(struct error *error, const char *verb, const char *path) {
    if (errno == ENOMEM)
        return fail_memory(error);
    if (errno == EINTR)
        return fail(error, IPUSIM_CANCELLED, "interrupted while waiting to %s %s", verb, path);
    char cause[128];
    uv_strerror_r(uv_translate_sys_error(errno ? errno : EIO), cause, sizeof cause);
    return fail(error, IPUSIM_IO_ERROR, "cannot %s %s: %s", verb, path, cause);
}

/* Gives the number of bytes that it appended. */
static size_t read_some(FILE *stream, size_t most, struct buffer *contents) {
    char chunk[32768];
    size_t total = 0;
    for (size_t size = 1; size && total < most && !contents->failed; total += size) {
        size = fread(chunk, 1, sizeof chunk, stream);
        buffer_append(contents, chunk, size);
    }
    return total;
}

static bool read_stream(FILE *stream, const char *path, size_t limit, file_judge *judge,
                        struct buffer *contents, struct error *error) {
    size_t total = read_some(stream, FILE_HEAD_BYTES, contents);
    if (judge && total >= FILE_HEAD_BYTES && !contents->failed &&
        !judge(path, contents, &limit, error))
        return false;
    struct stat status;
    bool too_large = fstat(fileno(stream), &status) == 0 && (uint64_t)status.st_size > limit;
    if (!too_large && total <= limit && !feof(stream) && !ferror(stream))
        total += read_some(stream, limit - total + 1, contents);
    if (too_large || total > limit)
        return fail_input(error, "%s: the file is larger than the limit of %zu bytes", path, limit);
    if (ferror(stream))
        return fail_errno(error, "read", path);
    return buffer_extend(contents, 0) || fail_memory(error);
}

bool file_read_judged(const char *path, enum file_use use, size_t limit, file_judge *judge,
                      struct buffer *contents, struct error *error) {
    if (!ledger_note(path, use, error))
        return false;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return fail_errno(error, "read", path);
    bool ok = read_stream(stream, path, limit, judge, contents, error);
    fclose(stream);
    return ok;
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error) {
    return file_read_judged(path, FILE_SOURCE, limit, NULL, contents, error);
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

char *path_destination(const char *path) {
    char *destination = strdup(path);
    for (unsigned links = 0; destination && links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        bool exists = access(destination, F_OK) == 0;
        ssize_t length = exists ? -1 : readlink(destination, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = path_beside(destination, target);
        free(destination);
        destination = next;
    }
    return destination;
}

const char *path_guard(const char *path) { return strchr("-@=$", *path) ? "./" : ""; }

bool path_has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
}

/* Linux alone has files without a name, and gives them one through /proc. */
static void name_descriptor(int descriptor, char name[static NAME_BYTES]) {
    snprintf(name, NAME_BYTES, "/proc/self/fd/%d", descriptor);
}

static bool create_named(struct output *output) {
    output->stream = stream_raise(fopen(output->temporary, "wbxe"), "wb");
    return output->stream != NULL;
}

static bool link_unnamed(struct output *output) {
    char name[NAME_BYTES];
    name_descriptor(fileno(output->stream), name);
    return linkat(AT_FDCWD, name, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0;
}

static bool take_temporary_name(struct output *output, bool (*take)(struct output *output)) {
    for (unsigned attempt = 0; attempt < TEMPORARY_ATTEMPTS; attempt++) {
        char name[NAME_BYTES];
        snprintf(name, sizeof name, ".ipusim-%ld-%u.tmp", (long)uv_os_getpid(), attempt);
        output->temporary = path_beside(output->path, name);
        if (output->temporary && take(output))
            return true;
        int cause = errno;
        free(output->temporary);
        output->temporary = NULL;
        errno = cause;
        if (cause != EEXIST)
            break;
    }
    return false;
}

/* Not even SIGKILL leaves such a file behind, but not every file system has them. */
static bool open_unnamed(struct output *output) {
    char *folder = path_beside(output->path, ".");
    int descriptor = folder ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    descriptor = descriptor_raise(descriptor);
    free(folder);
    if (descriptor < 0)
        return false;
    char name[NAME_BYTES];
    name_descriptor(descriptor, name);
    output->stream = access(name, F_OK) == 0 ? fdopen(descriptor, "wb") : NULL;
    if (!output->stream)
        close(descriptor);
    return output->stream != NULL;
}

/* /dev/stdout and its like may lead to a regular file, which the shell has opened already. */
static bool names_a_descriptor(const char *path) {
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/self/fd/", 14) == 0;
}

static bool open_stream(struct output *output, const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* A name that is too long, for one, would otherwise fail only when the work is done. */
    if (!exists && (errno != ENOENT || !path[0]))
        return false;
    output->opener = getpid();
    output->is_direct = exists && (!S_ISREG(status.st_mode) || names_a_descriptor(path));
    bool replaces = exists && !output->is_direct;
    /* Renaming over a symbolic link would replace the link rather than its file. */
    output->path = replaces ? realpath(path, NULL) : path_destination(path);
    if (!output->path || (replaces && access(path, W_OK) != 0))
        return false;
    if (output->is_direct)
        output->stream = stream_raise(fopen(path, "abe"), "ab");
    else if (!open_unnamed(output))
        take_temporary_name(output, create_named);
    if (output->stream && replaces)
        fchmod(fileno(output->stream), status.st_mode & 0777);
    return output->stream != NULL;
}

bool output_open_for(struct output *output, const char *path, enum file_use use,
                     struct error *error) {
    *output = (struct output){0};
    char *destination = path_destination(path);
    bool ok = (destination || fail_memory(error)) &&
              ledger_claim(destination, use, &output->claim, error) &&
              (open_stream(output, path) || fail_errno(error, "write", path));
    free(destination);
    if (!ok)
        output_discard(output);
    return ok;
}

bool output_open(struct output *output, const char *path, struct error *error) {
    return output_open_for(output, path, FILE_OUTPUT, error);
}

static void close_stream(struct output *output) {
    /* A forked child shares the file with its parent, which may still want it. */
    bool is_inherited = output->opener != getpid();
    if (output->stream && is_inherited)
        __fpurge(output->stream);
    if (output->stream)
        fclose(output->stream);
    if (output->temporary && !is_inherited)
        unlink(output->temporary);
    free(output->temporary);
    output->stream = NULL;
    output->temporary = NULL;
}

void output_suspend(struct output *output) {
    /* The reader of a pipe would take the close for the end. */
    if (!output->is_direct)
        close_stream(output);
}

bool output_resume(struct output *output, struct error *error) {
    if (output->stream)
        return true;
    char *path = output->path;
    output->path = NULL;
    bool ok = open_stream(output, path) || fail_errno(error, "write", path);
    free(path);
    return ok;
}

bool output_write(struct output *output, const void *data, size_t size, struct error *error) {
    return size == 0 || fwrite(data, 1, size, output->stream) == size ||
           fail_errno(error, "write", output->path);
}

bool output_commit(struct output *output, struct error *error) {
    bool ok = !ferror(output->stream) && fflush(output->stream) == 0 &&
              (output->is_direct || output->temporary || take_temporary_name(output, link_unnamed));
    ok = fclose(output->stream) == 0 && ok;
    output->stream = NULL;
    if (ok && (output->is_direct || rename(output->temporary, output->path) == 0)) {
        free(output->temporary);
        output->temporary = NULL;
    } else {
        ok = fail_errno(error, "write", output->path);
    }
    output_discard(output);
    return ok;
}

void output_discard(struct output *output) {
    close_stream(output);
    ledger_release(&output->claim);
    free(output->path);
    *output = (struct output){0};
}

bool file_write(const char *path, const void *data, size_t size, struct error *error) {
    struct output output;
    bool ok = output_open(&output, path, error) && output_write(&output, data, size, error) &&
              output_commit(&output, error);
    output_discard(&output);
    return ok;
}
