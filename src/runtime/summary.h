/* A run's summary, for people and as JSON. */
#pragma once

#include <jansson.h>

#include "src/runtime/simulation.h"

/* `seconds` is the host's time, for the simulation's speed. */
void summary_print(const struct simulation *simulation, double seconds, struct buffer *text);
/* Null without memory. */
json_t *summary_json(const struct simulation *simulation);
/* One of the numbers in that JSON. */
bool summary_total(const struct simulation *simulation, const char *name, uint64_t *value,
                   struct error *error);
