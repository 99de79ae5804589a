/* A grid of runs, and its results. The runs themselves are up to its owner. */
#pragma once

#include <string.h>

#include "ipusim/sweep.h"
#include "src/analysis/costs.h"
#include "src/analysis/table.h"
#include "src/support/ledger.h"
#include "src/trace/format.h"
#include "src/trace/lexicon.h"
#include "src/trace/text.h"

enum { SWEEP_MAX_AXES = 4, SWEEP_MAX_POINTS = 4096 };

struct sweep_axis {
    char *key;
    struct lexicon values;
    size_t stride; /* points from one value to the next */
};

struct sweep_point {
    const char *status;
    uint64_t cycles, instructions, clock_hz; /* the clock is 0 if nothing ran */
    uint64_t tiles;                          /* of a chip */
    double shares[TRACE_PHASES];
    double joules, mm2;
    bool is_on_front; /* no other point is as good in time, energy and area, and better in one */
    json_t *details;  /* energy and area by part, and the steps */
};

static inline double sweep_seconds(const struct sweep_point *point) {
    return ratio((double)point->cycles, (double)point->clock_hz);
}

static inline bool sweep_succeeded(const struct sweep_point *point) {
    return strcmp(point->status, "ok") == 0;
}

struct sweep {
    const char *program;
    struct ledger files;
    ipusim_sweep_options options;
    struct costs costs;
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
    struct buffer assignments[SWEEP_MAX_AXES + 1]; /* the last is for the tiles that an area buys */
};

/* The variant starts as {0}. Free it even after a failure. */
bool sweep_make_variant(const struct sweep *sweep, size_t point, struct sweep_variant *variant,
                        struct error *error);
void sweep_free_variant(struct sweep_variant *variant);

/* Gives the variant as many tiles as fit the options' area, or else the point a status. */
bool sweep_spend_area(const struct sweep *sweep, const struct sim_target *target,
                      struct sweep_point *point, struct sweep_variant *variant,
                      struct error *error);

/* Takes a point's figures from its trace, and its status too if it has none. */
bool sweep_record(const struct sweep *sweep, struct sweep_point *point, const char *trace,
                  struct error *error);

/* Follows the last run. */
void sweep_mark_front(struct sweep *sweep);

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
void sweep_pareto_plot(const struct sweep *sweep, struct buffer *out);
