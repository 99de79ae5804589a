/* Counts what each instruction of a run costs, and shows the counts beside the source. */
#pragma once

#include <jansson.h>

#include "src/runtime/simulation.h"

struct profile;

/* Observes every tile of a simulation that has not started. The profile must outlive the run. */
struct profile *profile_create(struct simulation *simulation, struct error *error);
void profile_destroy(struct profile *profile);
/* Forgets the counts. */
void profile_begin_run(struct profile *profile);

enum profile_form {
    PROFILE_OF_CALL, /* code without source by instruction */
    PROFILE_OF_RUN   /* that by symbol; the text starts with the busiest functions and lines */
};

void profile_text(const struct profile *profile, enum profile_form form, struct buffer *text);
/* Null without memory. */
json_t *profile_json(const struct profile *profile, enum profile_form form);
