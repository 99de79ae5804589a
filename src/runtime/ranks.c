#include "src/runtime/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/float_state.h"
#include "src/support/handle.h"

bool ranks_init(struct ranks *ranks, const ipusim_ranks *transport, struct error *error) {
    *ranks = (struct ranks){.count = 1};
    if (transport) {
        if (!options_copy(&ranks->transport, sizeof ranks->transport, transport, error))
            return false;
        if (ranks->transport.rank >= ranks->transport.count || !ranks->transport.all_to_all)
            return fail_argument(error, "the ranks need a rank below their count, and a function");
        ranks->own = ranks->transport.rank;
        ranks->count = ranks->transport.count;
    }
    ranks->outgoing = calloc(ranks->count, sizeof *ranks->outgoing);
    ranks->incoming = calloc(ranks->count, sizeof *ranks->incoming);
    ranks->read = calloc(ranks->count, sizeof *ranks->read);
    return (ranks->outgoing && ranks->incoming && ranks->read) || fail_memory(error);
}

void ranks_free(struct ranks *ranks) {
    for (unsigned rank = 0; ranks->outgoing && ranks->incoming && rank < ranks->count; rank++) {
        buffer_free(&ranks->outgoing[rank]);
        buffer_free(&ranks->incoming[rank]);
    }
    free(ranks->outgoing);
    free(ranks->incoming);
    free(ranks->read);
    buffer_free(&ranks->lines);
}

/* What a rank says to each other one before it sends. */
struct notice {
    uint64_t mail_bytes, line_bytes, has_ended;
};

/* The arguments of one call of the transport. */
struct shipment {
    const void **send;
    void **receive;
    uint64_t *send_bytes, *receive_bytes;
    struct notice *given, *heard;
};

static bool ship(struct ranks *ranks, const struct shipment *shipment, struct error *error) {
    shipment->send_bytes[ranks->own] = shipment->receive_bytes[ranks->own] = 0;
    bool was_inside = float_state_leave();
    int32_t answer =
        ranks->transport.all_to_all(ranks->transport.user, shipment->send, shipment->send_bytes,
                                    shipment->receive, shipment->receive_bytes);
    float_state_return(was_inside);
    if (answer == 0)
        return true;
    ranks->transport.all_to_all = NULL;
    return fail(error, IPUSIM_IO_ERROR, "rank %u has lost the other ranks", ranks->own);
}

static bool ship_notices(struct ranks *ranks, struct shipment *shipment, bool ends,
                         struct error *error) {
    for (unsigned rank = 0; rank < ranks->count; rank++) {
        shipment->given[rank] =
            (struct notice){ranks->outgoing[rank].size, rank == 0 ? ranks->lines.size : 0, ends};
        shipment->send[rank] = &shipment->given[rank];
        shipment->receive[rank] = &shipment->heard[rank];
        shipment->send_bytes[rank] = shipment->receive_bytes[rank] = sizeof(struct notice);
    }
    shipment->heard[ranks->own] = (struct notice){.has_ended = ends};
    return ship(ranks, shipment, error);
}

/* A rank's lines follow its mail. */
static bool ship_mail(struct ranks *ranks, struct shipment *shipment, struct error *error) {
    for (unsigned rank = 0; rank < ranks->count; rank++) {
        if (rank == ranks->own)
            continue;
        size_t bytes = shipment->heard[rank].mail_bytes + shipment->heard[rank].line_bytes;
        shipment->send[rank] = ranks->outgoing[rank].data;
        shipment->send_bytes[rank] =
            shipment->given[rank].mail_bytes + shipment->given[rank].line_bytes;
        shipment->receive[rank] = buffer_extend(&ranks->incoming[rank], bytes);
        shipment->receive_bytes[rank] = bytes;
        if (ranks->incoming[rank].failed) {
            ranks->transport.all_to_all = NULL;
            return fail_memory(error);
        }
    }
    return ship(ranks, shipment, error);
}

static bool take_lines(struct ranks *ranks, const struct shipment *shipment, struct error *error) {
    bool ok = true;
    for (unsigned rank = 1; ranks->own == 0 && rank < ranks->count; rank++) {
        struct buffer *mail = &ranks->incoming[rank];
        size_t at = shipment->heard[rank].mail_bytes;
        for (size_t size; ok && at < mail->size; at += size + 1) {
            size = strlen(mail->data + at);
            ok = !ranks->take_line || ranks->take_line(ranks->user, mail->data + at, size, error);
        }
        mail->size = shipment->heard[rank].mail_bytes;
    }
    return ok;
}

static bool exchange_with_others(struct ranks *ranks, bool ends, unsigned *ended,
                                 struct error *error) {
    size_t count = ranks->count;
    struct shipment shipment = {
        calloc(count, sizeof(void *)),        calloc(count, sizeof(void *)),
        calloc(count, sizeof(uint64_t)),      calloc(count, sizeof(uint64_t)),
        calloc(count, sizeof(struct notice)), calloc(count, sizeof(struct notice))};
    bool ok = shipment.send && shipment.receive && shipment.send_bytes && shipment.receive_bytes &&
              shipment.given && shipment.heard && !ranks->lines.failed;
    if (ok && ranks->lines.size) {
        buffer_append(&ranks->outgoing[0], ranks->lines.data, ranks->lines.size);
        ok = !ranks->outgoing[0].failed;
        ranks->outgoing[0].size -= ok ? ranks->lines.size : 0;
    }
    ok = (ok || fail_memory(error)) && ship_notices(ranks, &shipment, ends, error) &&
         ship_mail(ranks, &shipment, error);
    for (unsigned rank = 0; ok && rank < count; rank++)
        *ended += shipment.heard[rank].has_ended != 0;
    ok = ok && take_lines(ranks, &shipment, error);
    buffer_free(&ranks->lines);
    free((void *)shipment.send);
    free((void *)shipment.receive);
    free(shipment.send_bytes);
    free(shipment.receive_bytes);
    free(shipment.given);
    free(shipment.heard);
    return ok;
}

static bool exchange(struct ranks *ranks, bool ends, unsigned *ended, struct error *error) {
    bool ok = true;
    for (unsigned rank = 0; rank < ranks->count; rank++) {
        ranks->incoming[rank].size = ranks->read[rank] = 0;
        ok &= !ranks->outgoing[rank].failed;
    }
    *ended = 0;
    if (!ok)
        fail_memory(error);
    else if (ranks->count > 1)
        ok = ranks->transport.all_to_all
                 ? exchange_with_others(ranks, ends, ended, error)
                 : fail(error, IPUSIM_IO_ERROR, "rank %u has lost the other ranks", ranks->own);
    struct buffer own = ranks->outgoing[ranks->own];
    ranks->outgoing[ranks->own] = ranks->incoming[ranks->own];
    ranks->incoming[ranks->own] = own;
    for (unsigned rank = 0; rank < ranks->count; rank++)
        ranks->outgoing[rank].size = 0;
    return ok;
}

bool ranks_exchange(struct ranks *ranks, struct error *error) {
    unsigned ended;
    if (!exchange(ranks, false, &ended, error))
        return false;
    ranks->some_have_ended = ended > 0;
    return !ended || fail(error, IPUSIM_CANCELLED, "another rank has ended the run");
}

bool ranks_end(struct ranks *ranks, struct error *error) {
    for (unsigned rank = 0; rank < ranks->count; rank++) {
        buffer_free(&ranks->outgoing[rank]);
        buffer_free(&ranks->incoming[rank]);
    }
    for (unsigned ended = ranks->count == 1; ended < ranks->count;)
        if (!exchange(ranks, true, &ended, error))
            return false;
    return true;
}

bool ranks_has_mail(const struct ranks *ranks, unsigned sender) {
    return ranks->read[sender] < ranks->incoming[sender].size;
}

bool ranks_read(struct ranks *ranks, unsigned sender, void *data, size_t size,
                struct error *error) {
    if (size > ranks->incoming[sender].size - ranks->read[sender])
        return fail_input(error, "rank %u sent too little: the ranks run different programs",
                          sender);
    if (size)
        memcpy(data, ranks->incoming[sender].data + ranks->read[sender], size);
    ranks->read[sender] += size;
    return true;
}

bool ranks_broadcast(struct ranks *ranks, unsigned sender, void *data, size_t size,
                     struct error *error) {
    for (unsigned rank = 0; ranks->own == sender && rank < ranks->count; rank++)
        buffer_append(&ranks->outgoing[rank], data, size);
    return ranks_exchange(ranks, error) && ranks_read(ranks, sender, data, size, error);
}

void ranks_post_line(struct ranks *ranks, const char *line, size_t size) {
    buffer_append(&ranks->lines, line, size);
    buffer_extend(&ranks->lines, 1);
}
