/* What walks over programs ask of a node of any kind. */
#include "src/graph/model.h"

struct node_bodies node_bodies(const struct node *node) {
    switch (node->kind) {
    case NODE_SEQUENCE: return (struct node_bodies){.first = node->sequence.body};
    case NODE_REPEAT: return (struct node_bodies){.first = node->repeat.body};
    case NODE_SUBROUTINE: return (struct node_bodies){.first = node->subroutine};
    case NODE_WHILE: return (struct node_bodies){node->loop.body, node->loop.condition};
    case NODE_IF: return (struct node_bodies){node->branch.then_body, node->branch.else_body};
    default: return (struct node_bodies){0};
    }
}

static const struct tensor *of_two(size_t index, const struct tensor *first,
                                   const struct tensor *second) {
    if (index > 1)
        return NULL;
    return index == 0 ? first : second;
}

const struct tensor *node_tensor(const struct node *node, size_t index) {
    size_t pair = index / 2;
    switch (node->kind) {
    case NODE_COPY_IN:
    case NODE_COPY_OUT: return of_two(index, node->host.tensor, node->host.index);
    case NODE_WHILE: return of_two(index, node->loop.predicate, NULL);
    case NODE_IF: return of_two(index, node->branch.predicate, NULL);
    case NODE_PRINT: return of_two(index, node->printed, NULL);
    case NODE_DISCARD: return of_two(index, node->discarded, NULL);
    case NODE_COPY:
        if (pair >= node->copy.count)
            return NULL;
        return of_two(index % 2, node->copy.from[pair], node->copy.to[pair]);
    case NODE_REPLICA_COPY:
        if (pair >= node->replica_copy.count)
            return NULL;
        return of_two(index % 2, node->replica_copy.copies[pair].from,
                      node->replica_copy.copies[pair].to);
    default: return NULL;
    }
}

const char *node_label(const struct node *node) {
    return node->kind == NODE_EXECUTE ? node->executed->name : node->name;
}
