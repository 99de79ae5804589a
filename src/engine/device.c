#include "src/engine/device.h"

#include <stdio.h>
#include <uv.h>

#include "ipusim/pod.h"
#include "src/runtime/machine.h"
#include "src/support/suggest.h"
#include "src/target/target.h"

enum { CACHED_EXECUTABLES = 4 };

struct cached {
    struct digest key;
    ipusim_executable *executable;
};

struct ipusim_device {
    struct handle handle;
    struct sim_target target;
    struct sim_target
        condition; /* the same, but its failures change as they happen and are mended */
    uv_mutex_t lock;
    bool has_lock, is_attached, is_running;
    uint64_t ticket; /* of the loaded engine; it moves on to unload that */
    ipusim_recovery recovery;
    const char *failure;                     /* the class of the error that needs it */
    struct cached cache[CACHED_EXECUTABLES]; /* newest first */
};

static void destroy_device(struct handle *handle) {
    ipusim_device *device = (ipusim_device *)handle;
    for (size_t i = 0; i < CACHED_EXECUTABLES; i++)
        handle_release(device->cache[i].executable);
    if (device->has_lock)
        uv_mutex_destroy(&device->lock);
}

static const struct handle_type device_type = {"device", destroy_device};

bool device_check_handle(const ipusim_device *device, struct error *error) {
    return handle_check(device, &device_type, error);
}

const struct sim_target *device_target(const ipusim_device *device) { return &device->target; }

static bool create(const struct sim_target *target, ipusim_device **out, struct error *error) {
    if (!require_pointer(out, "the pointer that should receive the device", error))
        return false;
    ipusim_device *device = handle_create(&device_type, sizeof *device);
    if (!device || uv_mutex_init(&device->lock) != 0) {
        handle_release(device);
        return fail_memory(error);
    }
    device->has_lock = true;
    device->target = device->condition = *target;
    device->condition.pod_stop_on_failure = 1;
    *out = device;
    return true;
}

bool device_acquire(const char *profile, uint32_t tiles_per_chip, ipusim_device **device,
                    struct error *error) {
    struct sim_target target;
    char setting[32];
    snprintf(setting, sizeof setting, "tiles=%u", tiles_per_chip);
    if (device)
        *device = NULL;
    if (target_open(profile, &target, error) &&
        (!tiles_per_chip || target_set(&target, setting, error)) && target_check(&target, error))
        create(&target, device, error);
    else
        error->class_name = "invalid_machine_model";
    return error->status == IPUSIM_OK;
}

bool device_from_target(const struct ipusim_target *target, ipusim_device **device,
                        struct error *error) {
    const struct sim_target *parameters = target_of(target, error);
    if (device)
        *device = NULL;
    if (parameters)
        create(parameters, device, error);
    return error->status == IPUSIM_OK;
}

static bool check_idle(const ipusim_device *device, struct error *error) {
    return !device->is_running ||
           fail_as(error, "device_busy", "an engine is running on the device");
}

/* Loading resets the chips, so it needs no help with a failure that this mends. */
static bool check_health(const ipusim_device *device, ipusim_recovery mended, struct error *error) {
    if (device->recovery <= mended)
        return true;
    error_set(error, IPUSIM_DEVICE_FAILED,
              "the device has failed (%s): reset it with the action %s", device->failure,
              recovery_name(device->recovery));
    error->class_name = device->failure;
    error->recovery = device->recovery;
    return false;
}

bool device_attach(ipusim_device *device, struct error *error) {
    if (device_check_handle(device, error)) {
        uv_mutex_lock(&device->lock);
        device->is_attached = true;
        uv_mutex_unlock(&device->lock);
    }
    return error->status == IPUSIM_OK;
}

bool device_detach(ipusim_device *device, struct error *error) {
    if (device_check_handle(device, error)) {
        uv_mutex_lock(&device->lock);
        if (check_idle(device, error)) {
            device->is_attached = false;
            device->ticket++;
        }
        uv_mutex_unlock(&device->lock);
    }
    return error->status == IPUSIM_OK;
}

static bool is_down(const struct sim_failure *failure) {
    return failure->is_known || !failure->cycle;
}

static void repair(struct sim_target *condition) {
    size_t kept = 0;
    for (size_t i = 0; i < condition->failure_count; i++)
        if (!is_down(&condition->failures[i]))
            condition->failures[kept++] = condition->failures[i];
    condition->failure_count = kept;
}

bool device_reset(ipusim_device *device, ipusim_recovery action, struct error *error) {
    if (action < IPUSIM_RECOVERY_NONE || action > IPUSIM_RECOVERY_FULL_RESET)
        fail_argument(error, "%d is not a recovery action", action);
    else if (device_check_handle(device, error)) {
        uv_mutex_lock(&device->lock);
        if (check_idle(device, error)) {
            device->ticket++;
            if (check_health(device, action, error))
                device->recovery = IPUSIM_RECOVERY_NONE;
            if (action == IPUSIM_RECOVERY_FULL_RESET)
                repair(&device->condition);
        }
        uv_mutex_unlock(&device->lock);
    }
    return error->status == IPUSIM_OK;
}

bool find_fact(const struct fact *facts, size_t count, const char *name, uint64_t *value,
               struct error *error) {
    if (!require_pointer(name, "the name", error) ||
        !require_pointer(value, "the pointer that should receive the value", error))
        return false;
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(facts[i].name, name) == 0) {
            *value = facts[i].value;
            return true;
        }
        suggestion_offer(&suggestion, facts[i].name);
    }
    return fail_as(error, "invalid_option", "there is nothing named '%s' to query%s", name,
                   suggestion_hint(&suggestion));
}

static bool query(ipusim_device *device, const char *name, uint64_t *value, struct error *error) {
    enum { OWN_FACTS = 4 };
    const struct sim_target *target = &device->target;
    uv_mutex_lock(&device->lock);
    struct fact facts[OWN_FACTS + SIM_PARAMETER_COUNT] = {{"attached", device->is_attached},
                                                          {"chips", sim_pod_chips(target)},
                                                          {"tiles_per_chip", target->tiles},
                                                          {"total_tiles", sim_pod_tiles(target)}};
    uv_mutex_unlock(&device->lock);
    for (size_t i = 0; i < SIM_PARAMETER_COUNT; i++)
        facts[OWN_FACTS + i] = (struct fact){sim_parameters[i].name, target->values[i]};
    return find_fact(facts, COUNT_OF(facts), name, value, error);
}

bool device_query(const ipusim_device *device, const char *name, uint64_t *value,
                  struct error *error) {
    if (device_check_handle(device, error))
        query((ipusim_device *)device, name, value, error);
    return error->status == IPUSIM_OK;
}

static bool list_links(const struct sim_target *condition, uint32_t *triples, uint64_t capacity,
                       uint64_t *count, struct error *error) {
    struct sim_router router;
    bool ok = sim_router_init(&router, condition) || fail_memory(error);
    uint64_t spares = condition->pod_spare_cubes;
    for (const struct sim_failure *failure = condition->failures;
         ok && failure < condition->failures + condition->failure_count; failure++) {
        if (is_down(failure) && failure->kind != SIM_FAILED_LINK && spares)
            spares--;
        else if (is_down(failure))
            sim_router_break(&router, failure);
    }
    *count = 0;
    for (uint32_t link = 0; ok && link < sim_link_count(condition); link += 2) {
        uint32_t triple[] = {sim_link_of(condition, link).from, sim_link_of(condition, link).to,
                             router.link_is_down[link]};
        if (triple[1] != SIM_NO_CHIP && (*count)++ < capacity)
            memcpy(triples + 3 * (*count - 1), triple, sizeof triple);
    }
    sim_router_free(&router);
    return ok;
}

bool device_links(const ipusim_device *device, uint32_t *triples, uint64_t capacity,
                  uint64_t *count, struct error *error) {
    if (device_check_handle(device, error) &&
        require_pointer(count, "the pointer that should receive the count", error) &&
        (!capacity || require_pointer(triples, "the list", error))) {
        uv_mutex_lock((uv_mutex_t *)&device->lock);
        list_links(&device->condition, triples, capacity, count, error);
        uv_mutex_unlock((uv_mutex_t *)&device->lock);
    }
    return error->status == IPUSIM_OK;
}

bool device_check(ipusim_device *device, uint32_t bytes_per_tile, ipusim_text **report,
                  struct error *error) {
    struct buffer text = {0};
    if (device_check_handle(device, error)) {
        uv_mutex_lock(&device->lock);
        bool is_healthy = check_health(device, IPUSIM_RECOVERY_NONE, error);
        uv_mutex_unlock(&device->lock);
        if (is_healthy && check_memory(&device->target, bytes_per_tile, &text, error) && report)
            text_publish(&text, report, error);
    }
    buffer_free(&text);
    return error->status == IPUSIM_OK;
}

bool device_load(ipusim_device *device, uint64_t *ticket, struct error *error) {
    uv_mutex_lock(&device->lock);
    bool ok = (device->is_attached || fail_as(error, "device_not_attached",
                                              "attach the device before loading an engine")) &&
              check_idle(device, error) && check_health(device, IPUSIM_RECOVERY_IPU_RESET, error);
    if (ok) {
        device->recovery = IPUSIM_RECOVERY_NONE;
        *ticket = ++device->ticket;
    }
    uv_mutex_unlock(&device->lock);
    return ok;
}

bool device_holds(ipusim_device *device, uint64_t ticket) {
    uv_mutex_lock(&device->lock);
    bool holds = device->ticket == ticket;
    uv_mutex_unlock(&device->lock);
    return holds;
}

bool device_begin_run(ipusim_device *device, uint64_t ticket, struct error *error) {
    uv_mutex_lock(&device->lock);
    bool holds = device->ticket == ticket;
    device->is_running |= holds;
    uv_mutex_unlock(&device->lock);
    return holds || fail_as(error, "engine_not_loaded", "the device no longer holds the engine");
}

void device_give_failures(ipusim_device *device, struct machine *machine) {
    uv_mutex_lock(&device->lock);
    machine_set_failures(machine, &device->condition);
    uv_mutex_unlock(&device->lock);
}

static void note_failures(struct sim_target *condition, const struct error *result) {
    for (size_t i = 0; i < condition->failure_count; i++)
        condition->failures[i].is_known = is_down(&condition->failures[i]);
    for (unsigned i = 0; result->status == IPUSIM_DEVICE_FAILED && i < result->field_count; i++)
        if (strcmp(result->fields[i].name, "failure") == 0)
            condition->failures[result->fields[i].value].is_known = true;
}

void device_end_run(ipusim_device *device, const struct error *result) {
    uv_mutex_lock(&device->lock);
    device->is_running = false;
    note_failures(&device->condition, result);
    if (result->recovery > device->recovery) {
        device->recovery = result->recovery;
        device->failure = result->class_name ? result->class_name : status_name(result->status);
    }
    uv_mutex_unlock(&device->lock);
}

ipusim_executable *device_find_executable(ipusim_device *device, struct digest key) {
    ipusim_executable *found = NULL;
    uv_mutex_lock(&device->lock);
    for (size_t i = 0; !found && i < CACHED_EXECUTABLES; i++)
        if (digest_equal(device->cache[i].key, key))
            found = handle_retain(device->cache[i].executable);
    uv_mutex_unlock(&device->lock);
    return found;
}

void device_keep_executable(ipusim_device *device, struct digest key,
                            ipusim_executable *executable) {
    uv_mutex_lock(&device->lock);
    ipusim_executable *oldest = device->cache[CACHED_EXECUTABLES - 1].executable;
    memmove(device->cache + 1, device->cache, sizeof device->cache - sizeof *device->cache);
    device->cache[0] = (struct cached){key, handle_retain(executable)};
    uv_mutex_unlock(&device->lock);
    handle_release(oldest);
}
