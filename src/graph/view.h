/* Making views. Null means that the graph has failed. */
#pragma once

#include "src/graph/model.h"

/* The caller has checked that every index lies within the source. */
const struct view *view_strided(struct graph *graph, const struct view *source, uint64_t offset,
                                size_t rank, const struct view_dimension *dimensions);
/* Each of `rows` rows holds a row of every part in turn. */
const struct view *view_concat(struct graph *graph, const struct tensor *const *parts, size_t count,
                               uint64_t rows);
