/* The functions that a context is in, inlined ones included. */
#pragma once

#include <jansson.h>

#include "src/executable/unwind.h"
#include "src/toolchain/elf/dwarf_scopes.h"

enum { BACKTRACE_MAX_FRAMES = 200 };

struct frame {
    struct activation activation;
    unsigned scope_count; /* how many of the scopes at the pc are this frame's, or around it */
    const char *function; /* null unless the compiler described it */
    const char *file;     /* null if the line is unknown */
    uint32_t line;
    bool is_inlined;    /* into the next frame */
    bool holds_inlined; /* the previous frame */
};

/* Innermost first. Its texts last as long as the image and the reader. Free `items`. */
typedef ARRAY(struct frame) backtrace;

/* Appends the frames of one activation. False when memory runs out. */
bool backtrace_add(backtrace *frames, const struct tile_program *program,
                   const struct dwarf_reader *reader, const struct activation *activation);
/* Those of a context that is about to issue at `pc`, until there are `most` or more. */
bool backtrace_collect(backtrace *frames, const struct tile_program *program,
                       const struct dwarf_reader *reader, const struct sim_tile *tile,
                       unsigned context, uint32_t pc, size_t most);

/* "main (sum.c:12)", or as describe_place. */
void describe_frame(const struct tile_program *program, const struct frame *frame,
                    struct buffer *text);
/* An indented line for each frame but the first. */
void describe_callers(const struct tile_program *program, const backtrace *frames,
                      struct buffer *text);
/* Null without memory. */
json_t *backtrace_json(const struct tile_program *program, const backtrace *frames);
