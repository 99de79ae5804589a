/* One attempt to compile a graph. */
#pragma once

#include "src/lowering/compile.h"

struct compilation {
    struct graph *graph;
    const struct program *const *programs;
    size_t program_count;
    struct compile_options options;
    bool has_replaced_steps;
    bool may_fit_leaner; /* a result: it was refused, but not for what is always live */
};

/* One attempt, with the plans that the operations have. leaner.c makes several. */
ipusim_executable *compile_as_planned(struct compilation *compilation);
