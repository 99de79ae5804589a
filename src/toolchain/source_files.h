/* The text of source files, read when it is first asked for. Starts as {0}. */
#pragma once

#include "sim/array.h"
#include "src/support/buffer.h"
#include "src/support/names.h"

struct source_files {
    ARRAY(struct source_file) files;
    struct name_table paths;
    size_t bytes;
    bool failed; /* memory ran out */
};

/* Lines count from 1. False if the file cannot be read or is too short. The path is borrowed. */
bool source_files_line(struct source_files *sources, const char *path, uint32_t line,
                       struct span *text);
void source_files_free(struct source_files *sources);

/* Appends text for one line of a listing, with '?' for each control character but the tab. */
void append_printable(struct buffer *out, struct span text);
