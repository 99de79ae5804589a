/* The factors of an estimate, and what they do to a tile's time in one superstep. */
#pragma once

#include "src/analysis/barriers.h"

/* The transfers come first, in the order of enum transfer_kind. */
enum scale_key {
    SCALE_EXCHANGE,
    SCALE_LINK,
    SCALE_HOST,
    SCALE_FLIGHT,
    SCALE_SYNC,
    SCALE_COMPUTE,
    SCALE_AMP,
    SCALE_KEYS
};

extern const char *const scale_names[SCALE_KEYS];

struct function_scale {
    char *key;        /* "function:NAME" */
    const char *name; /* within the key */
    double factor;
};

struct scales {
    double factors[SCALE_KEYS];
    bool is_given[SCALE_KEYS];
    ARRAY(struct function_scale) functions;
};

/* Each text is "KEY=FACTOR"; the list ends with null, or is null. Free the scales in any case. */
bool scales_parse(const char *const *texts, struct scales *scales, struct error *error);
void scales_free(struct scales *scales);

/* Each fills in a new time for every tile of the superstep. */
void scale_exchange(const struct scales *scales, const struct trace_reader *reader,
                    const struct trace_superstep *step, double *cycles);
void scale_compute(const struct scales *scales, const struct trace_reader *reader,
                   const struct trace_superstep *step, double *cycles);
