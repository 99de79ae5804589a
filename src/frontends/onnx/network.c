#include "src/frontends/onnx/network.h"

#include <stdlib.h>

enum { NO_NODE = INT32_MAX }; /* the maker of an input or initializer */

const struct attribute *network_attribute(const struct network_node *node, const char *name) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

static bool note_maker(struct name_table *makers, const char *name, int32_t node) {
    return !*name || names_find(makers, span_of(name)) >= 0 ||
           names_set(makers, span_of(name), node);
}

static bool find_makers(const struct network *network, struct name_table *makers) {
    bool ok = true;
    for (size_t i = 0; ok && i < network->inputs.count; i++)
        ok = note_maker(makers, network->inputs.items[i].name, NO_NODE);
    for (size_t i = 0; ok && i < network->initializers.count; i++)
        ok = note_maker(makers, network->initializers.items[i].name, NO_NODE);
    for (size_t i = 0; ok && i < network->nodes.count; i++)
        for (size_t k = 0; ok && k < network->nodes.items[i].outputs.count; k++)
            ok = note_maker(makers, network->nodes.items[i].outputs.items[k], (int32_t)i);
    return ok;
}

static bool note_use(struct name_table *known, const char *name, capture_list *captures) {
    if (!*name || names_find(known, span_of(name)) >= 0)
        return true;
    const char **added = ARRAY_PUSH(*captures);
    if (added)
        *added = name;
    return added && names_set(known, span_of(name), NO_NODE);
}

bool network_find_captures(const struct network *network, capture_list *captures) {
    struct name_table known = {0};
    bool ok = find_makers(network, &known);
    for (size_t i = 0; ok && i < network->nodes.count; i++)
        for (size_t k = 0; ok && k < network->nodes.items[i].inputs.count; k++)
            ok = note_use(&known, network->nodes.items[i].inputs.items[k], captures);
    for (size_t i = 0; ok && i < network->outputs.count; i++)
        ok = note_use(&known, network->outputs.items[i].name, captures);
    names_free(&known);
    return ok;
}

struct visit {
    enum { UNSEEN, OPEN, PLACED } state;
    size_t next_input;
    int32_t reader; /* the node that waits for this one */
};

struct sorter {
    const struct network_node *nodes;
    struct name_table makers;
    struct visit *visits;
    struct network_node *sorted;
    size_t placed;
};

/* Depth first, without recursion: a chain may be as long as the model. */
static bool place(struct sorter *sorter, int32_t first, struct error *error) {
    sorter->visits[first] = (struct visit){OPEN, .reader = NO_NODE};
    for (int32_t at = first; at != NO_NODE;) {
        const struct network_node *node = &sorter->nodes[at];
        struct visit *visit = &sorter->visits[at];
        if (visit->next_input == node->inputs.count) {
            visit->state = PLACED;
            sorter->sorted[sorter->placed++] = *node;
            at = visit->reader;
            continue;
        }
        const char *name = node->inputs.items[visit->next_input++];
        int32_t maker = names_find(&sorter->makers, span_of(name));
        if (maker < 0 || maker == NO_NODE || sorter->visits[maker].state == PLACED)
            continue;
        if (sorter->visits[maker].state == OPEN)
            return fail_input(error, "the nodes form a cycle: '%s' depends on itself", name);
        sorter->visits[maker] = (struct visit){OPEN, .reader = at};
        at = maker;
    }
    return true;
}

bool network_sort(struct network *network, struct error *error) {
    size_t count = network->nodes.count;
    struct sorter sorter = {.nodes = network->nodes.items,
                            .visits = calloc(count + 1, sizeof *sorter.visits),
                            .sorted = calloc(count + 1, sizeof *sorter.sorted)};
    bool ok = (sorter.visits && sorter.sorted && find_makers(network, &sorter.makers)) ||
              fail_memory(error);
    for (size_t i = 0; ok && i < count; i++)
        if (sorter.visits[i].state == UNSEEN)
            ok = place(&sorter, (int32_t)i, error);
    for (size_t i = 0; ok && i < count; i++)
        network->nodes.items[i] = sorter.sorted[i];
    names_free(&sorter.makers);
    free(sorter.visits);
    free(sorter.sorted);
    return ok;
}
