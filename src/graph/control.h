/* What include/ipusim/control.h and regions.h add to graph.h, for builders inside the library. */
#pragma once

#include "ipusim/regions.h"
#include "src/graph/graph.h"

/* regions.c. The tensor must not be null. */
const struct tensor *tensor_select(const struct tensor *tensor, const ipusim_run *runs,
                                   size_t count);
/* As tensor_strided for any rank, and flattened. */
const struct tensor *tensor_strided_flat(const struct tensor *tensor, uint64_t first, unsigned rank,
                                         const uint64_t *shape, const int64_t *strides);
void tensor_get_initial_value(const struct tensor *tensor, void *data);

/* program.c */
void program_repeat_until(struct program *program, const struct program *condition,
                          const struct tensor *predicate, const struct program *body);

/* control.c. No argument may be null, except a name and `otherwise`. */
struct switch_case {
    int32_t value;
    const struct program *body;
};
/* Sorts the cases. */
void program_switch(struct program *program, const struct tensor *control,
                    struct switch_case *cases, size_t count, const struct program *otherwise);
void program_abort(struct program *program, const char *message);
void program_discard(struct program *program, const struct tensor *tensor);
void program_copy_in_order(struct program *program, const struct tensor *const *from,
                           const struct tensor *const *to, size_t count, const char *name);
void program_call_host(struct program *program, const char *function,
                       const struct tensor *const *inputs, size_t input_count,
                       const struct tensor *const *outputs, size_t output_count);

/* replicas.c */
void program_copy_across_replicas(struct program *program, const struct tensor *from,
                                  const struct tensor *to, const uint32_t *senders,
                                  const uint32_t *receivers, uint32_t count);
