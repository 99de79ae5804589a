/* The exported functions of devices. */
#include "src/engine/device.h"

#include "ipusim/pod.h"
#include "ipusim/target.h"

const char *ipusim_device_profile(uint32_t index) { return ipusim_built_in_target(index); }

ipusim_status ipusim_device_acquire(const char *profile, uint32_t tiles_per_chip,
                                    ipusim_device **device, ipusim_error **error) {
    struct error failure = {0};
    device_acquire(profile, tiles_per_chip, device, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_from_target(const struct ipusim_target *target, ipusim_device **device,
                                        ipusim_error **error) {
    struct error failure = {0};
    device_from_target(target, device, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_attach(ipusim_device *device, ipusim_error **error) {
    struct error failure = {0};
    device_attach(device, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_detach(ipusim_device *device, ipusim_error **error) {
    struct error failure = {0};
    device_detach(device, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_reset(ipusim_device *device, ipusim_recovery action,
                                  ipusim_error **error) {
    struct error failure = {0};
    device_reset(device, action, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_query(const ipusim_device *device, const char *name, uint64_t *value,
                                  ipusim_error **error) {
    struct error failure = {0};
    device_query(device, name, value, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_check(ipusim_device *device, uint32_t bytes_per_tile,
                                  ipusim_text **report, ipusim_error **error) {
    struct error failure = {0};
    device_check(device, bytes_per_tile, report, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_device_links(const ipusim_device *device, uint32_t *triples, uint64_t capacity,
                                  uint64_t *count, ipusim_error **error) {
    struct error failure = {0};
    device_links(device, triples, capacity, count, &failure);
    return error_publish(&failure, error);
}
