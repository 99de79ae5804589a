/* What engines and graphs need of a device. An engine's lock is taken before its device's. */
#pragma once

#include "ipusim/device.h"
#include "src/lowering/compile.h"

struct machine;
struct sim_target;

/* What ipusim/device.h and ipusim/pod.h describe. Each checks the handle. */
bool device_acquire(const char *profile, uint32_t tiles_per_chip, ipusim_device **device,
                    struct error *error);
bool device_from_target(const struct ipusim_target *target, ipusim_device **device,
                        struct error *error);
bool device_attach(ipusim_device *device, struct error *error);
bool device_detach(ipusim_device *device, struct error *error);
bool device_reset(ipusim_device *device, ipusim_recovery action, struct error *error);
bool device_query(const ipusim_device *device, const char *name, uint64_t *value,
                  struct error *error);
bool device_check(ipusim_device *device, uint32_t bytes_per_tile, ipusim_text **report,
                  struct error *error);
bool device_links(const ipusim_device *device, uint32_t *triples, uint64_t capacity,
                  uint64_t *count, struct error *error);

bool device_check_handle(const ipusim_device *device, struct error *error);
const struct sim_target *device_target(const ipusim_device *device);

/* Takes the device from whichever engine had it, and stores the new engine's ticket. */
bool device_load(ipusim_device *device, uint64_t *ticket, struct error *error);
bool device_holds(ipusim_device *device, uint64_t ticket);
/* Fails unless the ticket is still good. Each success needs a device_end_run. */
bool device_begin_run(ipusim_device *device, uint64_t ticket, struct error *error);
void device_end_run(ipusim_device *device, const struct error *result);

/* Tells a machine which parts are down, and which will fail in its next run. */
void device_give_failures(ipusim_device *device, struct machine *machine);

/* The few latest executables compiled for the device. The finder releases what it gets. */
ipusim_executable *device_find_executable(ipusim_device *device, struct digest key);
void device_keep_executable(ipusim_device *device, struct digest key,
                            ipusim_executable *executable);

/* health.c: runs the memory check on a machine of its own, and appends its report. */
bool check_memory(const struct sim_target *target, uint32_t bytes_per_tile, struct buffer *report,
                  struct error *error);

/* Sets an IPUSIM_INVALID_ARGUMENT error of this class. */
#define fail_as(error, class, ...)                                                                 \
    ((error)->class_name = (error)->status ? (error)->class_name : (class),                        \
     fail_argument(error, __VA_ARGS__))

static inline bool require_pointer(const void *pointer, const char *what, struct error *error) {
    return pointer || fail_argument(error, "%s is null", what);
}

struct fact {
    const char *name;
    uint64_t value;
};

/* Stores the value of the named fact, or fails with the nearest name. */
bool find_fact(const struct fact *facts, size_t count, const char *name, uint64_t *value,
               struct error *error);
