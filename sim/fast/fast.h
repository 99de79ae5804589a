/* The fast engine. It leaves a tile in the state that stepping cycle by cycle would. */
#pragma once

#include "sim/chip.h"
#include "sim/stepper.h"

/* A host thread's own state. */
struct fast_thread;

struct fast_thread *fast_thread_create(const struct sim_target *target,
                                       const struct sim_engine_options *options);
void fast_thread_destroy(struct fast_thread *thread);
struct sim_stepper *fast_stepper(struct fast_thread *thread);

void fast_advance(struct fast_thread *thread, struct sim_tile *tile);

/* Stores the received words that were put off. False while a sender has yet to publish some. */
bool fast_store_deferred(struct sim_tile *tile);

const struct sim_engine_statistics *fast_statistics(const struct fast_thread *thread);
