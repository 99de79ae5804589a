/* A grid of runs, and its results. The runs themselves are up to its owner. */
#pragma once

#include "ipusim/sweep.h"
#include "src/analysis/table.h"
#include "src/support/ledger.h"
#include "src/trace/format.h"
#include "src/trace/lexicon.h"

enum { SWEEP_MAX_AXES = 4, SWEEP_MAX_POINTS = 4096 };

struct sweep_axis {
    char *key;
    struct lexicon values;
    size_t stride; /* points from one value to the next */
};

struct sweep_point {
    const char *status;
    uint64_t cycles, instructions, clock_hz;
    double shares[TRACE_PHASES];
};

struct sweep {
    const char *program;
    struct ledger files;
    ipusim_sweep_options options;
    struct sweep_axis axes[SWEEP_MAX_AXES];
    size_t axis_count, point_count;
    struct sweep_point *points;
};

/* Makes the grid from the options. Free the sweep even after a failure. */
bool sweep_parse_axes(struct sweep *sweep, struct error *error);
void sweep_free(struct sweep *sweep);

/* The load options of one point. */
struct sweep_variant {
    ipusim_load_options load;
    ARRAY(const char *) settings;
    ARRAY(const char *) defines;
    struct buffer assignments[SWEEP_MAX_AXES];
};

/* The variant starts as {0}. Free it even after a failure. */
bool sweep_make_variant(const struct sweep *sweep, size_t point, struct sweep_variant *variant,
                        struct error *error);
void sweep_free_variant(struct sweep_variant *variant);

static inline const char *sweep_value(const struct sweep *sweep, size_t axis, size_t point) {
    const struct sweep_axis *along = &sweep->axes[axis];
    return lexicon_text(&along->values, point / along->stride % along->values.texts.count);
}

/* Appends "KEY=VALUE" for the axes from `first_axis` on. */
void sweep_name_point(const struct sweep *sweep, size_t first_axis, size_t point,
                      struct buffer *out);

/* As text, or as JSON if the options ask for it. */
void sweep_table(const struct sweep *sweep, struct buffer *out);
void sweep_csv(const struct sweep *sweep, struct buffer *out);
void sweep_plot(const struct sweep *sweep, struct buffer *out);
