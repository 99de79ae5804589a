/* An engine's connections, remote buffers and printer. */
#include <inttypes.h>

#include "src/engine/engine.h"
#include "src/engine/replay.h"
#include "src/support/float_state.h"
#include "src/support/suggest.h"

/* An interrupt cannot wake a wait, so each wait is cut into pieces. */
enum { RETRY_MS = 1, INTERRUPT_MS = 20 };

static const struct stream *find_stream(const ipusim_engine *engine, const char *name,
                                        bool is_remote, struct error *error) {
    if (!require_pointer(name, "the stream's name", error))
        return NULL;
    const struct stream *streams = engine->manifest->streams.items;
    int32_t index = names_find(&engine->stream_names, span_of(name));
    if (index >= 0 && (streams[index].kind == STREAM_REMOTE) == is_remote)
        return &streams[index];
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < engine->manifest->streams.count; i++)
        if ((streams[i].kind == STREAM_REMOTE) == is_remote)
            suggestion_offer(&suggestion, streams[i].name);
    fail_as(error, "stream_connection_error", "the engine has no %s '%s'%s",
            is_remote ? "remote buffer" : "FIFO", name, suggestion_hint(&suggestion));
    return NULL;
}

/* Names are looked up among the streams, then the inputs, then the outputs. `blank` receives the
 * connection as it is when nothing is connected. */
static struct attachment *find_connection(const ipusim_engine *engine, const char *name,
                                          struct attachment *blank, struct error *error) {
    const ipusim_executable *executable = engine->executable;
    bool may_be_tensor =
        name && !engine->is_on_demand && names_find(&engine->stream_names, span_of(name)) < 0;
    for (size_t side = 0; may_be_tensor && side < COUNT_OF(executable->directories); side++) {
        int32_t index = names_find(&executable->directories[side].indices, span_of(name));
        const struct host_tensor *tensor = index < 0 ? NULL : &executable->tensors.items[index];
        if (!tensor || tensor->is_stream)
            continue;
        *blank = (struct attachment){.name = tensor->name,
                                     .bytes = npy_bytes(&tensor->type),
                                     .is_input = !tensor->is_output};
        return engine_tensor_connection(engine, tensor);
    }
    if (may_be_tensor && engine->manifest->streams.count == 0) {
        fail_as(error, "stream_connection_error", "the engine has no input or output '%s'", name);
        return NULL;
    }
    const struct stream *stream = find_stream(engine, name, false, error);
    if (!stream)
        return NULL;
    *blank = (struct attachment){.name = stream->name,
                                 .bytes = stream_bytes(stream),
                                 .is_input = stream->kind == STREAM_TO_DEVICE};
    return &engine->connections[stream->id];
}

/* Whether the host, or else the device, may use its next slot. */
static bool has_slot(const struct attachment *ring, bool for_host) {
    uint64_t own = for_host ? ring->host_copies : ring->device_copies;
    uint64_t other = for_host ? ring->device_copies : ring->host_copies;
    bool fills = for_host == ring->is_input;
    return fills ? own - other < ring->slots : own < other;
}

/* With the lock. Waits for a change, for `milliseconds` at most; false if the run must end. */
static bool stall(ipusim_engine *engine, const struct attachment *connection, uint64_t deadline,
                  uint32_t milliseconds, struct error *error) {
    if (simulation_is_cancelled(engine->simulation))
        return fail(error, IPUSIM_CANCELLED, "the run was cancelled");
    uint64_t retry = deadline_after(milliseconds);
    if (wait_until(&engine->changed, &engine->lock, min_u64(deadline, retry)) || retry < deadline)
        return true;
    error_set(error, IPUSIM_TIMED_OUT, "the device waited %u ms for the host on the stream '%s'",
              engine->options.host_timeout_ms, connection->name);
    return fail_with_code(IPUSIM_FAULT_HOST_SYNC_TIMEOUT, error);
}

static bool transfer_with_ring(ipusim_engine *engine, struct attachment *ring, void *data,
                               uint64_t deadline, struct error *error) {
    bool ok = true;
    uv_mutex_lock(&engine->lock);
    while (ok && ring->is_flowing && !has_slot(ring, false))
        ok = stall(engine, ring, deadline, INTERRUPT_MS, error);
    if (ok) {
        uint8_t *slot = ring->ring + ring->device_copies++ % ring->slots * ring->bytes;
        memcpy(ring->is_input ? data : slot, ring->is_input ? slot : data, ring->bytes);
        uv_cond_broadcast(&engine->changed);
    }
    engine_unlock(engine);
    return ok;
}

static bool transfer_with_callback(ipusim_engine *engine, const struct attachment *connection,
                                   void *data, uint64_t deadline, struct error *error) {
    for (bool ok = true; ok;) {
        bool was_inside = float_state_leave();
        int32_t answer = connection->callback(connection->user, data, connection->bytes);
        float_state_return(was_inside);
        if (answer == IPUSIM_STREAM_DONE)
            return true;
        if (answer != IPUSIM_STREAM_NOT_READY)
            return fail_as(error, "stream_callback_error", "the callback of the stream '%s' failed",
                           connection->name);
        uv_mutex_lock(&engine->lock);
        ok = stall(engine, connection, deadline, RETRY_MS, error);
        engine_unlock(engine);
    }
    return false;
}

bool connection_transfer(ipusim_engine *engine, struct attachment *connection, void *data,
                         struct error *error) {
    if (engine->replay && replay_repeat_copy(engine, connection, data))
        return true;
    uint64_t deadline = deadline_after(engine->options.host_timeout_ms);
    bool ok = connection->callback
                  ? transfer_with_callback(engine, connection, data, deadline, error)
                  : transfer_with_ring(engine, connection, data, deadline, error);
    return ok && (!engine->replay || replay_note_copy(engine, connection, data, error));
}

static bool transfer(void *user, struct simulation *simulation, const struct stream *stream,
                     void *data, struct error *error) {
    ipusim_engine *engine = user;
    struct attachment *connection = &engine->connections[stream->id];
    if (is_connected(connection))
        return connection_transfer(engine, connection, data, error);
    if (!engine->is_on_demand)
        return host_transfer_stored(engine->host, simulation, stream, data, error);
    return !stream->elements || fail_as(error, "stream_connection_error",
                                        "the stream '%s' is not connected", stream->name);
}

void engine_print(void *user, const char *text) {
    const ipusim_engine *engine = user;
    bool is_new = !engine->replay || replay_note_print(engine->replay);
    bool was_inside = float_state_leave();
    if (is_new && engine->printer)
        engine->printer(engine->printer_user, text);
    float_state_return(was_inside);
}

struct host_ends engine_ends(ipusim_engine *engine) {
    return (struct host_ends){.user = engine, .transfer = transfer};
}

static bool connect_ring(ipusim_engine *engine, const char *name, void *ring, uint64_t bytes,
                         ipusim_ring_mode mode, struct error *error) {
    struct attachment fresh, *connection = find_connection(engine, name, &fresh, error);
    if (!connection)
        return false;
    if (mode != IPUSIM_RING_FREE && mode != IPUSIM_RING_FLOWING)
        return fail_argument(error, "%d is not a mode of ring", mode);
    if (fresh.bytes && (!bytes || bytes % fresh.bytes))
        return fail_as(error, "stream_connection_error",
                       "a ring for '%s' must be a multiple of %" PRIu64 " bytes, not %" PRIu64,
                       name, fresh.bytes, bytes);
    if (fresh.bytes && !require_pointer(ring, "the ring", error))
        return false;
    fresh.ring = ring;
    fresh.slots = fresh.bytes ? bytes / fresh.bytes : 1;
    fresh.is_flowing = mode == IPUSIM_RING_FLOWING;
    *connection = fresh;
    return true;
}

bool engine_connect_ring(ipusim_engine *engine, const char *name, void *ring, uint64_t bytes,
                         ipusim_ring_mode mode, struct error *error) {
    if (!engine_lock_undebugged(engine, error))
        return false;
    bool ok = connect_ring(engine, name, ring, bytes, mode, error);
    engine_unlock(engine);
    return ok;
}

bool engine_connect_callback(ipusim_engine *engine, const char *name,
                             ipusim_stream_callback callback, void *user, struct error *error) {
    if (!engine_lock_undebugged(engine, error))
        return false;
    struct attachment fresh, *connection = find_connection(engine, name, &fresh, error);
    bool ok = connection && (callback || fail_argument(error, "the callback is null"));
    if (ok) {
        fresh.callback = callback;
        fresh.user = user;
        *connection = fresh;
    }
    engine_unlock(engine);
    return ok;
}

/* With the lock. Null unless the host has a slot of the ring in time. */
static struct attachment *await_slot(ipusim_engine *engine, const char *name, uint32_t timeout_ms,
                                     struct error *error) {
    struct attachment blank, *ring = find_connection(engine, name, &blank, error);
    uint64_t deadline = deadline_after(timeout_ms);
    while (ring && !error->status) {
        if (!ring->is_flowing) {
            fail_as(error, "stream_connection_error", "'%s' is not connected to a flowing ring",
                    name);
        } else if (has_slot(ring, true)) {
            return ring;
        } else if (engine->state == ENGINE_STOPPED) {
            engine_check_loaded(engine, false, error);
        } else if (!wait_until(&engine->changed, &engine->lock, deadline)) {
            error_set(error, IPUSIM_TIMED_OUT, "the ring of '%s' has no slot for the host", name);
            error->class_name = "wait_timeout";
        }
    }
    return NULL;
}

bool engine_ring_wait(ipusim_engine *engine, const char *name, uint32_t timeout_ms, uint64_t *slot,
                      struct error *error) {
    if (engine_lock(engine, error)) {
        const struct attachment *ring = await_slot(engine, name, timeout_ms, error);
        if (ring && slot)
            *slot = ring->host_copies % ring->slots;
        engine_unlock(engine);
    }
    return error->status == IPUSIM_OK;
}

bool engine_ring_advance(ipusim_engine *engine, const char *name, struct error *error) {
    if (engine_lock(engine, error)) {
        struct attachment *ring = await_slot(engine, name, 0, error);
        if (ring)
            ring->host_copies++;
        uv_cond_broadcast(&engine->changed);
        engine_unlock(engine);
    }
    return error->status == IPUSIM_OK;
}

bool engine_set_printer(ipusim_engine *engine, ipusim_printer printer, void *user,
                        struct error *error) {
    if (engine_lock_idle(engine, error)) {
        engine->printer = printer;
        engine->printer_user = user;
        engine_unlock(engine);
    }
    return error->status == IPUSIM_OK;
}

static void *find_remote(ipusim_engine *engine, const char *name, uint64_t repeat, const void *data,
                         uint64_t bytes, bool for_reading, struct error *error) {
    const struct stream *stream = find_stream(engine, name, true, error);
    if (!stream || !require_pointer(data, "the data", error) ||
        !engine_check_loaded(engine, for_reading, error))
        return NULL;
    if (bytes == stream_bytes(stream))
        return host_remote(engine->host, stream, repeat, IPUSIM_INVALID_ARGUMENT, error);
    fail_as(error, "size_mismatch", "a repeat of '%s' has %" PRIu64 " bytes, not %" PRIu64, name,
            stream_bytes(stream), bytes);
    return NULL;
}

bool engine_write_remote(ipusim_engine *engine, const char *name, uint64_t repeat, const void *data,
                         uint64_t bytes, struct error *error) {
    if (engine_lock_undebugged(engine, error)) {
        void *remote = find_remote(engine, name, repeat, data, bytes, false, error);
        if (remote)
            memcpy(remote, data, bytes);
        engine->has_loaded_memory = false;
        engine_unlock(engine);
    }
    return error->status == IPUSIM_OK;
}

bool engine_read_remote(ipusim_engine *engine, const char *name, uint64_t repeat, void *data,
                        uint64_t bytes, struct error *error) {
    if (engine_lock_idle(engine, error)) {
        const void *remote = find_remote(engine, name, repeat, data, bytes, true, error);
        if (remote)
            memcpy(data, remote, bytes);
        engine_unlock(engine);
    }
    return error->status == IPUSIM_OK;
}
