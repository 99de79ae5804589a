/* Targets: what is simulated, as named parameters (docs/targets.md). */
#ifndef IPUSIM_TARGET_H
#define IPUSIM_TARGET_H

#include "ipusim/base.h"

typedef struct ipusim_target ipusim_target;

/* Opens a built-in target or a target file (null is "gc200"), and applies `setting_count` settings
 * of the form "KEY=VALUE". A target does not change afterwards. */
IPUSIM_API ipusim_status ipusim_target_open(const char *name_or_path, const char *const *settings,
                                            uint64_t setting_count, ipusim_target **target,
                                            ipusim_error **error);

/* Lives as long as the target. */
IPUSIM_API const char *ipusim_target_name(const ipusim_target *target);

/* Reads a parameter, such as "tiles" or "sync.internal". */
IPUSIM_API ipusim_status ipusim_target_get(const ipusim_target *target, const char *key,
                                           uint64_t *value, ipusim_error **error);

/* The names of the built-in targets and of the parameters, from index 0 until null. */
IPUSIM_API const char *ipusim_built_in_target(uint32_t index);
IPUSIM_API const char *ipusim_target_parameter(uint32_t index);

/* Describes a target's parameters with their provenance, or with null all the built-in targets: as
 * a table, or as JSON if `as_json` is not 0. */
IPUSIM_API ipusim_status ipusim_target_describe(const ipusim_target *target, int32_t as_json,
                                                ipusim_text **text, ipusim_error **error);

#endif
