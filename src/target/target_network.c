#include "src/target/target_network.h"

#include <inttypes.h>
#include <stdio.h>

#include "sim/pod/topology.h"
#include "src/support/document.h"

enum { MOST_LANES = 1024, KEY_BYTES = 32 };

static bool read_count(json_t *object, const char *key, uint64_t least, uint64_t most,
                       uint64_t *count, struct error *error) {
    const json_t *value = json_object_get(object, key);
    if (value && !document_within(key, document_number(value, count, error), error))
        return false;
    return (*count >= least && *count <= most) ||
           fail_input(error, "%s: expected a number from %" PRIu64 " to %" PRIu64, key, least,
                      most);
}

/* A chip is its number, and a switch is "s0", "s1" and so on. */
static bool read_end(const struct sim_target *target, const json_t *value, uint16_t *end,
                     struct error *error) {
    const char *text = json_string_value(value);
    bool is_switch = text && text[0] == 's';
    uint64_t number = 0, count = is_switch ? target->wiring.switches : target->pod_x;
    if (!value)
        return fail_input(error, "it is missing");
    if (is_switch ? !number_parse(text + 1, &number) : !json_is_integer(value))
        return document_refuse(value, "a chip's number, or a switch such as \"s0\"", error);
    if (!is_switch && !document_number(value, &number, error))
        return false;
    if (number >= count)
        return fail_input(error, "there is no %s%" PRIu64 ": \"%s\" is %" PRIu64,
                          is_switch ? "switch s" : "chip ", number,
                          is_switch ? "switches" : "chips", count);
    *end = (uint16_t)(is_switch ? SIM_SWITCH_END | number : number);
    return true;
}

static bool read_cable(const struct sim_target *target, json_t *link, struct sim_cable *cable,
                       struct error *error) {
    static const char *const keys[] = {"from", "to", "lanes", "latency_ns", NULL};
    uint64_t lanes = 1, latency = 0;
    if (json_array_size(link) != 2 && !json_is_object(link))
        return document_refuse(link, "a pair of ends, or an object", error);
    if (json_is_object(link) && (!document_check_keys(link, keys, error) ||
                                 !read_count(link, "lanes", 1, MOST_LANES, &lanes, error) ||
                                 !read_count(link, "latency_ns", 0, UINT16_MAX, &latency, error)))
        return false;
    *cable = (struct sim_cable){.lanes = (uint16_t)lanes, .latency_ns = (uint16_t)latency};
    for (size_t side = 0; side < 2; side++) {
        json_t *end =
            json_is_object(link) ? json_object_get(link, keys[side]) : json_array_get(link, side);
        if (!document_within(keys[side], read_end(target, end, &cable->ends[side], error), error))
            return false;
    }
    return true;
}

static bool read_links(struct sim_target *target, json_t *links, struct error *error) {
    if (!json_array_size(links) || json_array_size(links) > SIM_MAX_CABLES)
        return fail_input(error, "links: expected a list of 1 to %d links", SIM_MAX_CABLES);
    for (size_t at = 0; at < json_array_size(links); at++) {
        char key[KEY_BYTES];
        snprintf(key, sizeof key, "links[%zu]", at);
        struct sim_cable *cable = &target->wiring.cables[at];
        if (!document_within(key, read_cable(target, json_array_get(links, at), cable, error),
                             error))
            return false;
    }
    target->wiring.cable_count = (uint32_t)json_array_size(links);
    return true;
}

bool target_read_network(struct sim_target *target, json_t *network, struct error *error) {
    static const char *const keys[] = {"chips", "switches", "links", NULL};
    uint64_t chips = 0, switches = 0;
    if (!document_check_keys(network, keys, error) ||
        !read_count(network, "chips", 2, SIM_MAX_CABLES, &chips, error) ||
        !read_count(network, "switches", 0, SIM_MAX_CABLES, &switches, error))
        return false;
    target->pod_x = chips;
    target->pod_y = target->pod_z = 1;
    target->wiring.switches = (uint32_t)switches;
    return read_links(target, json_object_get(network, "links"), error);
}

bool target_check_network(const struct sim_target *target, struct error *error) {
    struct sim_wiring_fault fault = sim_wiring_check(target);
    unsigned chips = sim_pod_chips(target);
    if (!fault.reason)
        return true;
    if (fault.cable != SIM_NO_LINK)
        return fail_input(error, "network: links[%u]: %s", fault.cable, fault.reason);
    if (fault.node != SIM_NO_CHIP)
        return fail_input(error, "network: links: %s %s%u", fault.reason,
                          fault.node < chips ? "chip " : "switch s",
                          fault.node < chips ? fault.node : fault.node - chips);
    return fail_input(error, "network: %s", fault.reason);
}

static json_t *end_json(uint16_t end) {
    return end & SIM_SWITCH_END ? json_sprintf("s%d", end ^ SIM_SWITCH_END) : json_integer(end);
}

json_t *target_network_json(const struct sim_target *target) {
    json_t *links = json_array();
    for (uint32_t at = 0; links && at < target->wiring.cable_count; at++) {
        const struct sim_cable *cable = &target->wiring.cables[at];
        json_t *link = json_pack("{so so si si}", "from", end_json(cable->ends[0]), "to",
                                 end_json(cable->ends[1]), "lanes", cable->lanes, "latency_ns",
                                 cable->latency_ns);
        if (json_array_append_new(links, link) != 0) {
            json_decref(links);
            links = NULL;
        }
    }
    return json_pack("{si si so}", "chips", (int)sim_pod_chips(target), "switches",
                     (int)target->wiring.switches, "links", links);
}
