/* Ends an indexing operation as operation_finish does, and records how to differentiate it. */
#pragma once

#include "src/ops/indexing/indexing.h"

/* Where an operation's steps go. */
struct finish {
    struct program *program;
    const struct program *steps;
    const char *name;
    const struct tensor *result;
    unsigned axis;
};

const struct tensor *finish_prefix_sum(struct finish finish, const struct tensor *x, bool exclusive,
                                       bool reversed);
/* For any result that holds the table's elements at these indices, as sorted keys do. */
const struct tensor *finish_gather_elements(struct finish finish, const struct tensor *table,
                                            const struct tensor *indices);

struct scattered {
    ipusim_combine combine;
    const struct tensor *table, *indices;
    const struct tensor *updates; /* in the shape that the gather would give */
    bool by_element;
};

const struct tensor *finish_scatter(struct finish finish, struct scattered scattered);
