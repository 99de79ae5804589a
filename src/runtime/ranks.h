/* The processes that share a simulation, as mailboxes that all of them empty together. A simulation
 * without ipusim_ranks has one rank, whose mail goes to itself. */
#pragma once

#include "ipusim/run.h"
#include "src/support/buffer.h"
#include "src/support/error.h"

struct ranks {
    unsigned own, count;
    ipusim_ranks transport;
    struct buffer *outgoing, *incoming; /* for each rank */
    size_t *read;                       /* of each one's incoming mail */
    bool some_have_ended;               /* and wait in ranks_end for the rest */

    /* The lines of the trace that this rank has yet to give the first, and what the first does. */
    struct buffer lines;
    bool (*take_line)(void *user, const char *line, size_t size, struct error *error);
    void *user;
};

/* `transport` may be null. Free the ranks even after a failure. */
bool ranks_init(struct ranks *ranks, const ipusim_ranks *transport, struct error *error);
void ranks_free(struct ranks *ranks);

/* Delivers all the outgoing mail, and drops what was incoming. Fails with IPUSIM_CANCELLED, and
 * sets `some_have_ended`, if another rank has called ranks_end instead. */
bool ranks_exchange(struct ranks *ranks, struct error *error);
bool ranks_read(struct ranks *ranks, unsigned sender, void *data, size_t size, struct error *error);
bool ranks_has_mail(const struct ranks *ranks, unsigned sender);
/* An exchange that gives every rank the sender's `data`. */
bool ranks_broadcast(struct ranks *ranks, unsigned sender, void *data, size_t size,
                     struct error *error);

/* Waits until every rank has called it, whatever they were doing. They then go on in step. */
bool ranks_end(struct ranks *ranks, struct error *error);

/* Lines reach the first rank, in order of rank, with the next exchange. */
void ranks_post_line(struct ranks *ranks, const char *line, size_t size);
