/* Simulated devices. A device holds one loaded engine at a time; acquire as many as you like. */
#ifndef IPUSIM_DEVICE_H
#define IPUSIM_DEVICE_H

#include "ipusim/base.h"

typedef struct ipusim_device ipusim_device;
struct ipusim_target;

/* The names of the built-in profiles, from index 0 until null. */
IPUSIM_API const char *ipusim_device_profile(uint32_t index);

/* `profile` is such a name, a target file, or null for "gc200". `tiles_per_chip` may be 0 for the
 * profile's own count. */
IPUSIM_API ipusim_status ipusim_device_acquire(const char *profile, uint32_t tiles_per_chip,
                                               ipusim_device **device, ipusim_error **error);
/* The same from a target whose parameters you have set. The target is copied. */
IPUSIM_API ipusim_status ipusim_device_from_target(const struct ipusim_target *target,
                                                   ipusim_device **device, ipusim_error **error);

/* An engine loads only on an attached device. Attaching twice is harmless. */
IPUSIM_API ipusim_status ipusim_device_attach(ipusim_device *device, ipusim_error **error);
/* Unloads the device's engine. Refused while that runs. */
IPUSIM_API ipusim_status ipusim_device_detach(ipusim_device *device, ipusim_error **error);
/* Unloads the device's engine, and clears a failure whose recovery action is at most `action`. */
IPUSIM_API ipusim_status ipusim_device_reset(ipusim_device *device, ipusim_recovery action,
                                             ipusim_error **error);

/* `name` is a parameter of the target, such as "clock_hz" or "memory.bytes", or one of
 * "attached", "chips", "tiles_per_chip", "total_tiles" and "workers". */
IPUSIM_API ipusim_status ipusim_device_query(const ipusim_device *device, const char *name,
                                             uint64_t *value, ipusim_error **error);

/* Fails, with the recovery action, if the device has failed. Otherwise every tile writes two
 * patterns over `bytes_per_tile` of its SRAM (0 for 4,096) and reads them back. Leaves a loaded
 * engine alone. `report`, which may be null, receives a JSON object. */
IPUSIM_API ipusim_status ipusim_device_check(ipusim_device *device, uint32_t bytes_per_tile,
                                             ipusim_text **report, ipusim_error **error);

#endif
