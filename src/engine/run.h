/* The public ipusim_simulation: a simulation with its files. */
#pragma once

#include "src/runtime/simulation.h"

struct run_tensor {
    struct output file;    /* of an output, if it is open */
    struct buffer written; /* of an input that the caller gave, if `data` is not null */
};

struct ipusim_simulation {
    struct handle handle;
    struct simulation *simulation;
    struct run_tensor *tensors; /* one for each of the executable's */
    struct checker *checker;    /* may be null */
    size_t opened_outputs;
    bool is_traced, is_debugged;
    uint64_t nanoseconds; /* that the host has spent on it */
};

extern const struct handle_type simulation_type;

/* Fails unless every input has its contents. */
bool run_check_inputs(const ipusim_simulation *run, struct error *error);
/* Back to cycle 0, with the inputs that it had then. */
bool run_restart(ipusim_simulation *run, struct error *error);
