/* Steps that read and write the tiles' registers, as include/ipusim/control.h describes them. The
 * program and a tensor that is read must not be null. */
#pragma once

#include "src/graph/graph.h"

const struct tensor *op_cycle_stamp(struct program *program, unsigned tile,
                                    const struct tensor *since, const char *name);
/* Gives null unless it `saves`. */
const struct tensor *op_change_float_control(struct program *program, uint32_t clear, uint32_t set,
                                             bool saves, const char *name);
void op_restore_float_control(struct program *program, const struct tensor *before,
                              const char *name);
const struct tensor *op_read_generators(struct program *program, const char *name);
void op_write_generators(struct program *program, const struct tensor *state, const char *name);
