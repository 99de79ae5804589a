/* Reads JSON piece by piece, in constant memory, from a file (gzipped or not) or from bytes.
 * The first failure stays and turns later calls into no-ops, so one check at the end is enough. */
#pragma once

#include <zlib.h>

#include "src/support/buffer.h"
#include "src/support/error.h"

enum { JSON_MAX_DEPTH = 32, JSON_MAX_STRING = 1 << 20, JSON_CHUNK = 1 << 17 };

/* Whole numbers are those that every JSON reader holds exactly. */
#define JSON_MAX_NUMBER ((uint64_t)1 << 53)

struct json_stream {
    const char *name;
    gzFile file;
    const unsigned char *start, *at, *end;
    unsigned char *chunk;
    uint64_t line;
    bool is_first; /* a list or object has just been opened */
    struct buffer key, string;
    struct error *error;
};

bool json_stream_open(struct json_stream *json, const char *path, struct error *error);
void json_stream_open_bytes(struct json_stream *json, const char *name, const void *data,
                            size_t size, struct error *error);
void json_stream_close(struct json_stream *json);
void json_stream_rewind(struct json_stream *json);

static inline bool stream_ok(const struct json_stream *json) {
    return json->error->status == IPUSIM_OK;
}

/* Fails with the file's name and the line. */
__attribute__((format(printf, 2, 3))) void stream_refuse(struct json_stream *json,
                                                         const char *format, ...);

/* The next character that is not white space; EOF at the end or after a failure. */
int stream_peek(struct json_stream *json);

/* Opens a list with '[' or an object with '{'. Then call stream_item or stream_member until it
 * gives false, and read or skip one value each time. */
void stream_enter(struct json_stream *json, char opener);
bool stream_item(struct json_stream *json);
bool stream_member(struct json_stream *json);
bool stream_key_is(const struct json_stream *json, const char *key);

uint64_t stream_number(struct json_stream *json);
bool stream_boolean(struct json_stream *json);
const char *stream_string(struct json_stream *json); /* valid until the next string */
void stream_skip(struct json_stream *json);

/* Reads a list of exactly `count` numbers. */
void stream_numbers(struct json_stream *json, uint64_t *values, size_t count);
