/* The links of a pod, modelled a message at a time. Messages that are under way together share each
 * link, and each tile's port, equally; a message ends when its slowest share has carried it. */
#pragma once

#include "sim/pod/failures.h"
#include "sim/pod/message.h"

struct sim_message_times {
    uint64_t sent, arrived; /* when the sender and the receiver are through with it */
    bool is_copy;           /* the links carry it as one with another message to the same chip */
};

/* What failures have cost so far. */
struct sim_failure_costs {
    uint64_t paused_cycles; /* by which pauses held back barriers and messages */
    uint64_t detour_cycles; /* by which detours made exchanges longer */
    uint64_t rerouted_messages;
};

/* What messages are waiting for a link or a port, and how many bytes it has finished. */
struct sim_share {
    uint64_t waiting, bytes_done;
};

struct sim_network {
    const struct sim_target *target;
    struct sim_router router;
    struct sim_incidents incidents;
    size_t incidents_applied; /* to the router */
    struct sim_failure_costs costs;
    uint64_t *link_bytes; /* carried by each link in this run */
    sim_parameter_set rules_used;
    struct sim_share *links, *send_ports, *receive_ports;
};

/* `in_use` marks the chips that have programs; the target must outlive the network. False when
 * memory runs out; free the network even then. */
bool sim_network_init(struct sim_network *network, const struct sim_target *target,
                      const bool *in_use);
void sim_network_free(struct sim_network *network);
void sim_network_rewind(struct sim_network *network);

/* When a group of consecutive chips leaves an external barrier that its last chip could leave in
 * `cycle`, were it alone. */
uint64_t sim_network_release(struct sim_network *network, unsigned chips, uint64_t cycle);

/* Times messages that set out in cycle `start`, which must not go back from call to call. Those
 * that a failure catches under way are sent again after its pause. False when memory runs out. */
bool sim_network_send(struct sim_network *network, const sim_link_messages *messages,
                      uint64_t start, struct sim_message_times *times);

/* Brings the router's record of what is down up to this cycle. */
void sim_network_apply_failures(struct sim_network *network, uint64_t cycle);
