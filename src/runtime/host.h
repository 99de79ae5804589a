/* The host's side of a compiled graph: it serves the external barriers, at which data moves between
 * the tiles and FIFOs, remote buffers or the printer. */
#pragma once

#include "src/executable/manifest.h"
#include "src/runtime/simulation.h"

/* The far ends of the FIFOs, and the printer. */
struct host_ends {
    void *user;
    /* Fills or drains one copy. */
    bool (*transfer)(void *user, struct simulation *simulation, const struct stream *stream,
                     void *data, struct error *error);
    void (*print)(void *user, struct simulation *simulation, const char *text);
    void (*destroy)(void *user); /* may be null */
};

struct host;

/* Null if memory runs out. The executable must outlive it. */
struct host *host_create(const ipusim_executable *executable, const struct host_ends *ends);
void host_destroy(struct host *host);
/* The simulation destroys the host if it is to own it. */
void host_attach(struct host *host, struct simulation *simulation, bool give_away);
/* For a simulation whose tiles are at their entries. */
void host_select_program(struct host *host, struct simulation *simulation, uint32_t program);
/* The bytes of one repeat of a remote buffer; null on failure. */
void *host_remote(struct host *host, const struct stream *stream, uint64_t repeat,
                  ipusim_status blame, struct error *error);

/* print.c: appends the title and the elements, nested in brackets. */
void format_tensor(const struct action *action, const void *data, struct buffer *text);
