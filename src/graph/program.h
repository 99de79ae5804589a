/* Control programs, as lists of nodes. */
#pragma once

#include "src/graph/operation.h"
#include "src/graph/pod.h"

enum { GRAPH_MAX_NESTING = 200, GRAPH_MAX_STEPS = 1000000 };

/* A program as it stood at some moment: programs only grow, so a count is enough. */
struct body {
    const struct program *program; /* null for an empty body */
    size_t count;
};

enum node_kind {
    NODE_SEQUENCE,
    NODE_EXECUTE,
    NODE_COPY,
    NODE_COPY_IN,
    NODE_COPY_OUT,
    NODE_REPEAT,
    NODE_WHILE,
    NODE_IF,
    NODE_SUBROUTINE,
    NODE_SYNC,
    NODE_PRINT,
    NODE_REPLICA_COPY,
    NODE_SIDE_BY_SIDE,
    NODE_ABORT,
    NODE_DISCARD
};

struct sequence_node {
    struct body body;
    bool is_model_node; /* made by program_node */
};

struct copy_node {
    const struct tensor **from, **to;
    size_t count;
};

struct stream_node {
    const struct stream *stream;
    const struct tensor *tensor;
    const struct tensor *index; /* into a remote buffer, or null */
};

struct repeat_node {
    uint32_t times;
    struct body body;
};

/* When a predicate counts as true. Zeros ask that it be not zero. */
struct test {
    enum { TEST_NONZERO, TEST_EQUAL, TEST_LESS } kind;
    int32_t value;
};

struct while_node {
    struct body condition;
    const struct tensor *predicate;
    struct body body;
    struct test test;
};

struct if_node {
    const struct tensor *predicate;
    struct body then_body, else_body;
    struct test test; /* each body of a TEST_LESS is one more test of the same predicate */
};

struct replica_copy_node {
    const struct replica_copy *copies;
    size_t count;
};

struct side_by_side_node {
    const struct stage *stages;
    size_t count;
};

struct node {
    enum node_kind kind;
    const char *name;                  /* may be null */
    const struct operation *operation; /* what it computes, if that is known */
    union {
        struct sequence_node sequence;         /* NODE_SEQUENCE */
        const struct compute_set *executed;    /* NODE_EXECUTE */
        struct copy_node copy;                 /* NODE_COPY */
        struct stream_node host;               /* NODE_COPY_IN and NODE_COPY_OUT */
        struct repeat_node repeat;             /* NODE_REPEAT */
        struct while_node loop;                /* NODE_WHILE */
        struct if_node branch;                 /* NODE_IF */
        struct body subroutine;                /* NODE_SUBROUTINE: all uses share its code */
        ipusim_sync sync;                      /* NODE_SYNC */
        const struct tensor *printed;          /* NODE_PRINT */
        struct replica_copy_node replica_copy; /* NODE_REPLICA_COPY */
        struct side_by_side_node side_by_side; /* NODE_SIDE_BY_SIDE */
        const char *message;                   /* NODE_ABORT */
        const struct tensor *discarded;        /* NODE_DISCARD */
    };
};

struct program {
    struct graph *graph;
    uint32_t id;
    ARRAY(struct node) nodes;
    unsigned nesting;
    uint64_t steps; /* counting each use of a subroutine as one */
};

static inline struct body body_of(const struct program *program) {
    return (struct body){program, program ? program->nodes.count : 0};
}

void program_add_node(struct program *program, struct node node);

/* The bodies directly within a node, other than stages. Those that it lacks are empty. */
struct node_bodies {
    struct body first, second;
};
struct node_bodies node_bodies(const struct node *node);
/* The tensors that the node itself names, one by one; null after the last. */
const struct tensor *node_tensor(const struct node *node, size_t index);
/* The node's name or its compute set's; may be null. */
const char *node_label(const struct node *node);
