/* Reading whole files, and writing them so that a failure never damages an existing one.
 * Every file that is opened here is entered in the error's ledger. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "src/support/buffer.h"
#include "src/support/error.h"
#include "src/support/ledger.h"

/* Appends the file to `contents`. Refuses one of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error);

/* The same into an empty buffer, but once it has the head of a larger file it asks a judge, who may
 * refuse the file or lower the limit. The judge may be null. */
enum { FILE_HEAD_BYTES = 1 << 17 };
typedef bool file_judge(const char *path, const struct buffer *head, size_t *limit,
                        struct error *error);
bool file_read_judged(const char *path, enum file_use use, size_t limit, file_judge *judge,
                      struct buffer *contents, struct error *error);

/* As file_read, for text: drops a UTF-8 BOM, turns CRLF into LF, and refuses UTF-16. */
bool file_read_text(const char *path, size_t limit, struct buffer *contents, struct error *error);

bool file_is_regular(const char *path);

/* `path` as seen from the folder of the file `origin`. The caller frees it; null without memory. */
char *path_beside(const char *origin, const char *path);
/* Where symbolic links at the end of `path` lead, even if no file is there yet. The caller frees
 * it; null without memory. */
char *path_destination(const char *path);
const char *path_basename(const char *path);
bool path_has_suffix(const char *path, const char *suffix);
/* What keeps a compiler from taking a path for an option, a file of options or a system folder. */
const char *path_guard(const char *path);

/* Written without a name, or under a temporary one, until output_commit puts it in place. Starts
 * as {0}. */
struct output {
    FILE *stream;
    char *path, *temporary;
    bool is_direct; /* a device or a pipe, which is written as it is */
    pid_t opener;
    struct ledger_claim claim;
};

bool output_open(struct output *output, const char *path, struct error *error);
/* The same for FILE_OUTPUT or FILE_UPDATE. */
bool output_open_for(struct output *output, const char *path, enum file_use use,
                     struct error *error);
/* Gives back the descriptor of a file that is still empty, since a process has only so many. */
void output_suspend(struct output *output);
bool output_resume(struct output *output, struct error *error);
bool output_write(struct output *output, const void *data, size_t size, struct error *error);
bool output_commit(struct output *output, struct error *error);
/* Removes what was written. Harmless after a commit or a failed open. */
void output_discard(struct output *output);

bool file_write(const char *path, const void *data, size_t size, struct error *error);
