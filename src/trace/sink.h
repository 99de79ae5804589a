/* An output file that is fed through a text buffer, and compressed if its name ends in .gz. */
#pragma once

#include <zlib.h>

#include "src/support/file.h"

/* Starts as {0}. */
struct sink {
    struct buffer text; /* append here, and call sink_drain now and then */
    uint64_t written;   /* bytes that have left `text`, before compression */
    struct output output;
    bool compresses;
    z_stream deflater;
};

bool sink_open(struct sink *sink, const char *path, struct error *error);

/* Writes the text out once there is enough of it. The last byte stays, for put_separator. */
bool sink_drain(struct sink *sink, struct error *error);
bool sink_commit(struct sink *sink, struct error *error);

/* Discards the file unless it was committed. */
void sink_close(struct sink *sink);
