/* Targets as data: the built-in ones, target files and settings. */
#pragma once

#include <jansson.h>

#include "ipusim/target.h"
#include "sim/target.h"
#include "src/support/error.h"

/* A built-in name or the path of a target file; null is gc200. */
bool target_open(const char *name_or_path, struct sim_target *target, struct error *error);
bool target_is_built_in(const char *name);
/* A target file's text. `name` is for messages, and names the target if the text does not. */
bool target_parse(const char *name, const char *text, size_t size, struct sim_target *target,
                  struct error *error);
/* Applies an object of parameters, whose keys are dotted or nested. */
bool target_apply(struct sim_target *target, json_t *parameters, struct error *error);
/* Applies "KEY=VALUE". After the last change, call target_check. */
bool target_set(struct sim_target *target, const char *setting, struct error *error);
bool target_check(const struct sim_target *target, struct error *error);

/* The parameters behind a public handle, or null with the error set. */
const struct sim_target *target_of(const ipusim_target *handle, struct error *error);
bool target_publish(const struct sim_target *target, ipusim_target **handle, struct error *error);
