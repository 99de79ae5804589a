/* What a host and its protocols share. */
#pragma once

#include "src/runtime/host.h"

struct protocol {
    /* Sets the host's `state`, even if it then runs out of memory, and its `stops`. */
    bool (*create)(struct host *host);
    /* The tiles are at their entries. It may be called more than once before they run. */
    void (*start)(struct host *host, struct simulation *simulation);
    void (*destroy)(void *state);
};

extern const struct protocol graph_protocol, poplar_protocol;

struct host_stream {
    uint8_t *remote;        /* all repeats; made at the first use */
    uint64_t stored_copies; /* read in this run */
};

struct host {
    const ipusim_executable *executable;
    const struct manifest *manifest;
    struct host_ends ends;
    uint32_t program; /* or HOST_DEFAULT_PROGRAMS */
    struct host_stream *streams;
    uint64_t stored_output_bytes; /* of all streams in this run */

    const struct protocol *protocol; /* null for HOST_NONE */
    void *state;
    struct simulation_host stops; /* their `user` is the host */
};

/* The program at this position of a run; false after the last. */
bool host_program_at(const struct host *host, size_t position, uint32_t *program);
bool host_transfer(struct host *host, struct simulation *simulation, const struct stream *stream,
                   void *data, struct error *error);
bool host_print(struct host *host, struct simulation *simulation, const struct action *action,
                const void *data, struct error *error);
/* How many transfers an input's buffer holds. */
uint64_t host_stored_transfers(const struct simulation *simulation, const struct stream *stream);

/* host_spans.c. Every rank calls these together, and only the first one's `data` is used. */
bool spans_read(struct machine *machine, const struct host_span *spans, size_t count,
                size_t element_bytes, uint8_t *data, struct error *error);
/* To the tiles or from them, as the action says. */
bool spans_move(struct machine *machine, const struct action *action, uint8_t *data,
                struct error *error);

/* print.c: appends the title and the elements, nested in brackets. */
void format_tensor(const struct action *action, const void *data, struct buffer *text);
