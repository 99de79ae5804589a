/* Watches a run for the bugs that hardware does not report (docs/debugging.md). */
#pragma once

#include <jansson.h>

#include "src/runtime/simulation.h"

struct checker;

/* Observes every tile of a simulation that has not started. The checker must outlive the run. */
struct checker *checker_create(struct simulation *simulation, struct error *error);
void checker_destroy(struct checker *checker);

/* Call when the run has ended. Findings fail with IPUSIM_PROGRAM_FAILED and the class "check", or
 * join the message of the program's own failure. */
bool checker_finish(struct checker *checker, struct error *error);

bool checker_found_nothing(const struct checker *checker);
/* The findings, earliest first; null without memory. */
json_t *checker_json(const struct checker *checker);
