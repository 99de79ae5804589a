/* The parts of a report that rest on a model: the critical path, energy and area. */
#pragma once

#include "src/analysis/critical_path.h"
#include "src/analysis/energy.h"

/* Starts with only its costs. */
struct estimates {
    struct costs costs;
    struct energy energy;
    struct critical_path path;
};

/* These report failure in the reader's error. */
bool estimates_add(struct estimates *estimates, struct trace_reader *reader,
                   const struct trace_superstep *step);
bool estimates_finish(struct estimates *estimates, struct trace_reader *reader);
void estimates_free(struct estimates *estimates);

/* Adds members to a report and to its steps and functions, in the manner of with_member. */
json_t *with_estimates(json_t *report, const struct estimates *estimates,
                       const struct trace_reader *reader, size_t rows);

/* Parts of a report's text. */
void put_machine_changes(const json_t *report, struct buffer *out);
void put_critical_path(const json_t *report, struct buffer *out);
void put_energy_and_area(const json_t *report, struct buffer *out);
